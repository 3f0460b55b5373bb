"""The saved-model format: one zip of JSON, arrays, tables, LightGBM text and skops. No pickles.

`model.json` holds the format version and the model as a tree of tagged values. Reading takes three
steps: the file becomes plain records, migrations bring those up to date, and each record becomes
an object of the class that declares its schema. No other class is ever built.
"""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.core.limits import check_unpacked, check_zip
from phenotree.storage.atomic import replacing
from phenotree.storage.estimators import dump_estimator, load_estimator
from phenotree.storage.migrations import migrate
from phenotree.storage.records import Record, is_from_sklearn, rewrite
from phenotree.storage.schema import SCHEMAS, schema_of, storable

__all__ = ["FORMAT_VERSION", "read_archive", "read_records", "storable", "write_archive"]

FORMAT_VERSION = 2

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, AttributeError, LookupError,
    RuntimeError, TypeError, ValueError,
)  # fmt: skip


def write_archive(path: str | Path, model: object) -> None:
    """Save a model as one file, atomically.

    Parameters
    ----------
    path
        The file to write. Its folder is made if need be.
    model
        An object of a `storable` class, whose attributes match its schema.

    Examples
    --------
    >>> write_archive("imputer.phenotree", pt.SVDImputer().fit(table))  # doctest: +SKIP
    """
    members: dict[str, bytes] = {}
    document = {
        "format_version": FORMAT_VERSION,
        "written_by": f"phenotree {version('phenotree')}",
        "model": _pack(model, members),
    }
    members["model.json"] = json.dumps(document).encode()
    check_unpacked(sum(map(len, members.values())))  # It could not be opened again.
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # ZipInfo carries no clock time, so the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_archive(path: str | Path, kind: type = object, what: str = "") -> Any:
    """Open a file that `write_archive` wrote, in this format version or any earlier one.

    Parameters
    ----------
    path
        The file. The classes in it must have been imported, which `phenotree.load` sees to.
    kind
        The class that it must hold.
    what
        That class in words, for the message if it holds another.

    Examples
    --------
    >>> read_archive("a.opinions", Opinions, "a repository's opinions")  # doctest: +SKIP
    """
    tree, format_version = read_records(path)
    with _undamaged(path):
        tree = migrate(tree, format_version, FORMAT_VERSION)
        # Before building, since another study's classes may not have been imported.
        if not issubclass(SCHEMAS[tree.type].cls if tree.type in SCHEMAS else object, kind):
            raise InputError(f"It is not {what}. It holds a {tree.type}.")
        return rewrite(tree, _build)


def read_records(path: str | Path) -> tuple[Record, int]:
    """Return what a file holds as plain records, without migrating them, and its format version.

    Parameters
    ----------
    path
        A file that `write_archive` wrote.

    Examples
    --------
    >>> record, format_version = read_records("model.phenotree")  # doctest: +SKIP
    """
    if not Path(path).is_file():
        raise InputError(f"There is no saved model at {path}.")
    with _undamaged(path):
        check_zip(path)
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read("model.json"))
            format_version = document["format_version"]
            if type(format_version) is not int or format_version < 1:
                raise ValueError(f"its format version is {format_version!r}")
            if format_version > FORMAT_VERSION:
                raise InputError(
                    f"It is in model format {format_version}, which is newer than "
                    f"this phenotree's {FORMAT_VERSION}. Upgrade phenotree to open it."
                )
            if not isinstance(tree := _unpack(document["model"], archive), Record):
                raise ValueError("it holds no model")
            return tree, format_version


def _build(value: Any) -> Any:
    if not isinstance(value, Record):
        return value
    if value.type not in SCHEMAS:
        raise ValueError(f"it holds the unknown type {value.type!r}")
    return SCHEMAS[value.type].build(value.fields)


@contextmanager
def _undamaged(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot open {path}. {error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not a phenotree model ({error}).") from error


def _pack(value: Any, members: dict[str, bytes]) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_pack(item, members) for item in value]
        case set() | frozenset() | range() | pd.Index():
            return _pack(list(value), members)
        case np.ndarray() if value.dtype.hasobject:
            return _pack(value.tolist(), members)
        case pd.Interval():
            return {"interval": _pack([value.left, value.right, value.closed], members)}
        case _ if type(value) is tuple:  # A named tuple would lose its names.
            return {"tuple": _pack(list(value), members)}
        case Mapping():
            return {"dict": [_pack(list(pair), members) for pair in value.items()]}
        case np.ndarray():
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": _add(members, "npy", buffer.getvalue())}
        case pd.DataFrame():
            return {"table": _add(members, "parquet", value.to_parquet())}
        case _ if schema := schema_of(value):
            fields = schema.record_of(value).fields
            state = {name: _pack(item, members) for name, item in fields.items()}
            return {"object": schema.name, "state": state}
        case _ if type(value).__module__ == "lightgbm.basic":
            return {"lightgbm": _add(members, "txt", value.model_to_string().encode())}
        case _ if is_from_sklearn(value):
            return {"skops": _add(members, "skops", dump_estimator(value))}
    raise InputError(f"A model that holds a {type(value).__name__} cannot be saved.")


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_unpack(item, archive) for item in value]
        case {"tuple": items}:
            return tuple(_unpack(items, archive))
        case {"interval": bounds}:
            return pd.Interval(*bounds)
        case {"dict": pairs}:
            return dict(_unpack(pairs, archive))
        case {"array": name}:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case {"table": name}:
            return pd.read_parquet(io.BytesIO(archive.read(name)))
        case {"object": str(name), "state": dict(state)}:
            return Record(name, {key: _unpack(item, archive) for key, item in state.items()})
        case {"lightgbm": name}:
            return _booster(archive.read(name).decode())
        case {"skops": name}:
            return load_estimator(archive.read(name))
        case dict():
            raise ValueError("unknown entry")
    return value


def _booster(text: str) -> Any:
    import lightgbm

    try:
        return lightgbm.Booster(model_str=text)
    except lightgbm.basic.LightGBMError as error:
        raise ValueError(str(error)) from error


def _add(members: dict[str, bytes], suffix: str, content: bytes) -> str:
    name = f"{len(members)}.{suffix}"
    members[name] = content
    return name
