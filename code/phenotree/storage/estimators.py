"""Store a user's scikit-learn estimator with skops, which builds only types that are known safe.

One of our own objects inside it, such as an imputer in a pipeline, goes as a dict of its stored
fields. So skops never needs to know, or to trust, a class of ours.
"""

import io
import json
import warnings
import zipfile
from typing import Any

from phenotree.core.errors import InputError, listing
from phenotree.core.limits import check_unpacked
from phenotree.storage.records import Record, rewrite
from phenotree.storage.schema import schema_of

# What scikit-learn's forests hold beyond the types that skops trusts itself.
_TRUSTED = ["numpy.dtype", "sklearn.tree._tree.Tree"]
#: The key under which such a dict has its stored type. No field can be called this.
_TYPE = "phenotree type"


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
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    content, written_by = _without_our_classes(content)
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return rewrite(skops.io.loads(content, trusted=_TRUSTED), _as_record)
    except Exception as error:
        if written_by in (None, sklearn.__version__):
            raise
        raise _incompatible(written_by, error) from error


def _incompatible(written_by: str, error: Exception) -> InputError:
    import sklearn

    return InputError(
        f"It holds a classifier of scikit-learn {written_by}, which does not work in the installed "
        f"{sklearn.__version__} ({error}). Fit the model again, or open it with "
        f"scikit-learn=={written_by}."
    )


def _as_dict(value: Any) -> Any:
    if schema := schema_of(value):
        return {_TYPE: schema.name, **rewrite(schema.record_of(value).fields, _as_dict)}
    return value


def _as_record(value: Any) -> Any:
    if isinstance(value, dict) and _TYPE in value:
        return Record(value[_TYPE], {name: v for name, v in value.items() if name != _TYPE})
    return value


def _without_our_classes(content: bytes) -> tuple[bytes, str | None]:
    """Turn our objects, which format 1 named by module, into dicts. Find scikit-learn's version."""
    versions = []

    def edit(node: dict[str, Any]) -> dict[str, Any]:
        if "_sklearn_version" in node:
            versions.append(json.loads(node["_sklearn_version"]["content"]))
        if node.get("__module__") == "_loss":  # As scikit-learn 1.7 misnamed it.
            node["__module__"] = "sklearn._loss._loss"
        if node.get("__loader__") != "ObjectNode" or not node["__module__"].startswith("phenotree"):
            return node
        state: dict[str, Any] = node["content"]
        text = {"__class__": "str", "__module__": "builtins"}
        name = {"__loader__": "JsonNode", "content": json.dumps(node["__class__"]), "is_json": True}
        state["content"][_TYPE] = text | name
        state["key_types"]["content"].append(text | {"__loader__": "TypeNode"})
        return state

    edited = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(edited, "w") as target:
        check_unpacked(sum(member.file_size for member in source.infolist()))
        for member in source.namelist():
            data = source.read(member)
            if member == "schema.json":
                data = json.dumps(json.loads(data, object_hook=edit)).encode()
            target.writestr(member, data)
    return edited.getvalue(), versions[0] if versions else None
