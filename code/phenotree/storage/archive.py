"""The saved-model format: one zip of JSON, arrays, tables, LightGBM text and skops. No pickles.

`model.json` holds the format version and the object as a tree of tagged values. An object is
stored as its class's name and its attributes, and only classes marked `storable` are ever built.
Renaming such a class or attribute changes the format, and needs a new version and a migration.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.core.limits import check_unpacked, check_zip
from phenotree.storage.atomic import replacing

FORMAT_VERSION = 1

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, OSError, EOFError, AttributeError, KeyError, RuntimeError,
    TypeError, ValueError,
)  # fmt: skip
_STORABLE: dict[str, type] = {}
# What scikit-learn's forests hold beyond the types that skops trusts itself.
_TRUSTED_BY_SKOPS = ["numpy.dtype", "sklearn.tree._tree.Tree"]


def storable[Class: type](cls: Class) -> Class:
    """Allow a class's instances to be saved and loaded."""
    _STORABLE[cls.__name__] = cls
    return cls


def write_archive(path: str | Path, model: object) -> None:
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
    """Read what `write_archive` wrote. If it must be of some `kind`, `what` puts that in words."""
    if not Path(path).is_file():
        raise InputError(f"There is no saved model at {path}.")
    with _undamaged(path):
        check_zip(path)
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read("model.json"))
            if document["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"It is in model format {document['format_version']}, which is newer than "
                    f"this phenotree's {FORMAT_VERSION}. Upgrade phenotree to open it."
                )
            # Before unpacking, since another study's classes may not have been imported.
            held = document["model"].get("object")
            if not issubclass(_STORABLE.get(held, object), kind):
                raise InputError(f"It is not {what}. It holds a {held}.")
            return _unpack(document["model"], archive)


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
        case tuple():
            return {"tuple": _pack(list(value), members)}
        case Mapping():
            return {"dict": [_pack(list(pair), members) for pair in value.items()]}
        case np.ndarray():
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": _add(members, "npy", buffer.getvalue())}
        case pd.DataFrame():
            return {"table": _add(members, "parquet", value.to_parquet())}
        case _ if _STORABLE.get(type(value).__name__) is type(value):
            state = {name: _pack(item, members) for name, item in vars(value).items()}
            return {"object": type(value).__name__, "state": state}
        case _ if type(value).__module__ == "lightgbm.basic":
            return {"lightgbm": _add(members, "txt", value.model_to_string().encode())}
        case _ if type(value).__module__.startswith("sklearn."):
            import skops.io  # Slow to import, and seldom needed.

            content = skops.io.dumps(value)
            if strange := set(skops.io.get_untrusted_types(data=content)) - set(_trusted()):
                raise InputError(
                    f"This model cannot be saved, since its {type(value).__name__} holds "
                    f"{listing(sorted(strange))}, which could not be loaded safely."
                )
            return {"skops": _add(members, "skops", content)}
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
        case {"object": name, "state": dict(state)}:
            instance: object = object.__new__(_STORABLE[name])
            vars(instance).update({key: _unpack(item, archive) for key, item in state.items()})
            return instance
        case {"lightgbm": name}:
            import lightgbm

            return lightgbm.Booster(model_str=archive.read(name).decode())
        case {"skops": name}:
            import skops.io

            return skops.io.loads(archive.read(name), trusted=_trusted())
        case dict():
            raise ValueError("unknown entry")
    return value


def _trusted() -> list[str]:
    return [*_TRUSTED_BY_SKOPS, *(f"{cls.__module__}.{name}" for name, cls in _STORABLE.items())]


def _add(members: dict[str, bytes], suffix: str, content: bytes) -> str:
    name = f"{len(members)}.{suffix}"
    members[name] = content
    return name
