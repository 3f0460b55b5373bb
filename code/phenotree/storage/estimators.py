"""Store a user's scikit-learn estimator with skops, which builds only types that are known safe.

One of our own objects inside it, such as an imputer in a pipeline, goes as a dict of its stored
fields. So skops never needs to know, or to trust, a class of ours.
"""

import io
import json
import warnings
import zipfile
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from phenotree.core.errors import InputError, listing
from phenotree.core.limits import check_unpacked
from phenotree.storage.older_sklearn import Node, upgrade_estimator, upgrade_node
from phenotree.storage.records import Record, rewrite
from phenotree.storage.schema import schema_of

# What scikit-learn's forests hold beyond the types that skops trusts itself.
_TRUSTED = ["numpy.dtype", "sklearn.tree._tree.Tree"]
#: The key under which such a dict has its stored type. No field can be called this.
_TYPE = "phenotree type"
_VERSION = "_sklearn_version"


def dump_estimator(estimator: object) -> bytes:
    """Return an estimator as a skops file, or refuse one that could not be loaded again."""
    import skops.io  # Slow to import, and seldom needed.

    content: bytes = skops.io.dumps(rewrite(estimator, _as_dict))
    if strange := set(skops.io.get_untrusted_types(data=content)) - set(_TRUSTED):
        raise InputError(
            f"This model cannot be saved, since its {type(estimator).__name__} holds "
            f"{listing(sorted(strange))}, which could not be loaded safely."
        )
    return content


def load_estimator(content: bytes) -> Any:
    """Return the estimator in a skops file, with our own objects in it as records."""
    import sklearn

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        members = {name: archive.read(name) for name in archive.namelist()}
    nodes: list[Node] = []
    schema = json.loads(members["schema.json"], object_hook=partial(_read_node, nodes))
    versions = (json.loads(node[_VERSION]["content"]) for node in nodes if _VERSION in node)
    if (written_by := next(versions, sklearn.__version__)) == sklearn.__version__:
        return rewrite(_load(schema, members), _as_record)
    try:
        for node in nodes:
            upgrade_node(node, members)
        estimator = rewrite(_load(schema, members), upgrade_estimator)
        if (with_records := rewrite(estimator, _as_record)) is estimator:
            _try_to_predict(estimator)
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        raise InputError(
            f"It holds a {schema['__class__']} of scikit-learn {written_by}, which does not work "
            f"in the installed {sklearn.__version__}. Fit the model again, or open it with "
            f"scikit-learn=={written_by}. ({error})"
        ) from error
    return with_records


def _load(schema: Node, members: dict[str, bytes]) -> Any:
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in (members | {"schema.json": json.dumps(schema).encode()}).items():
            archive.writestr(name, content)
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return skops.io.loads(buffer.getvalue(), trusted=_TRUSTED)


def _try_to_predict(estimator: Any) -> None:
    """Fail now, and not at the first prediction, if state that the class needs is missing."""
    if n_features := getattr(estimator, "n_features_in_", 0):
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
        # A row of zeros may be no valid input, which says nothing against the estimator.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            getattr(estimator, method)(np.zeros((1, n_features)))


def _as_dict(value: Any) -> Any:
    if schema := schema_of(value):
        return {_TYPE: schema.name, **rewrite(schema.record_of(value).fields, _as_dict)}
    return value


def _as_record(value: Any) -> Any:
    if isinstance(value, dict) and _TYPE in value:
        return Record(value[_TYPE], {name: v for name, v in value.items() if name != _TYPE})
    return value


def _read_node(nodes: list[Node], node: Node) -> Node:
    """Add a node to `nodes`. One of our objects, which format 1 named by module, becomes a dict."""
    if node.get("__loader__") == "ObjectNode" and node["__module__"].startswith("phenotree."):
        text = {"__class__": "str", "__module__": "builtins"}
        name = {"__loader__": "JsonNode", "content": json.dumps(node["__class__"]), "is_json": True}
        node = node["content"]
        node["content"][_TYPE] = text | name
        node["key_types"]["content"].append(text | {"__loader__": "TypeNode"})
    nodes.append(node)
    return node
