"""The variant store: one Parquet file, sorted by position, that says how it was made."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from phenotree.core.errors import InputError
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import existing
from phenotree.variants.io.columns import KEY

STORE_VERSION = 1
_ABOUT = b"phenotree.variants"
# A lookup decodes one group of rows, so they are small.
_GROUP_ROWS = 8192


def write_store(path: Path, variants: pd.DataFrame, sources: dict[str, list[Path]]) -> None:
    folder = path.resolve().parent
    about = {
        "format_version": STORE_VERSION,
        "build": variants.attrs["build"],
        "skipped": variants.attrs["skipped"],
        "sources": {
            name: [
                {"path": _portable(file, folder), "bytes": file.stat().st_size} for file in files
            ]
            for name, files in sources.items()
        },
    }
    table = pa.Table.from_pandas(variants, preserve_index=False)
    table = table.sort_by([(name, "ascending") for name in KEY])
    with replacing(path) as draft:
        table = table.replace_schema_metadata({_ABOUT: json.dumps(about)})
        pq.write_table(table, draft, row_group_size=_GROUP_ROWS)


def read_about(path: str | Path) -> dict[str, Any]:
    """Return a store's format version, genome build, skipped records and sources."""
    try:
        about = json.loads((pq.read_schema(existing(path)).metadata or {})[_ABOUT])
    except (pa.ArrowInvalid, OSError, KeyError) as error:
        raise InputError(
            f"{path} is damaged, or is not a variant store. Make one with: phenotree variants build"
        ) from error
    if about["format_version"] > STORE_VERSION:
        raise InputError(
            f"{path} is in store format {about['format_version']}, which is newer than this "
            f"phenotree's {STORE_VERSION}. Upgrade phenotree to open it."
        )
    return about


def read_store(path: str | Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    about = read_about(path)
    try:
        return pq.read_table(path).to_pandas(), about
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"{path} is damaged ({error}). Build it again.") from error


def store_sources(path: Path) -> dict[str, list[Path]]:
    """Return the files that a store was built from, if they are as they were then."""
    sources: dict[str, list[Path]] = {}
    for name, entries in read_about(path)["sources"].items():
        for entry in entries:
            file = path.resolve().parent / entry["path"]
            if not file.is_file() or file.stat().st_size != entry["bytes"]:
                raise InputError(
                    f"{path} was built with {file} as its {name}, and that file has "
                    f"{'changed' if file.is_file() else 'gone'}. Restore it, or build again."
                )
            sources.setdefault(name, []).append(file)
    return sources


class StoreIndex:
    """Finds one variant by decoding only the group of rows that can hold it.

    A DuckDB query goes through the statistics of every group each time, which takes longer.
    """

    def __init__(self, path: Path) -> None:
        self._file = pq.ParquetFile(path)
        metadata, names = self._file.metadata, self._file.schema_arrow.names
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        ranges = ([g.column(names.index(name)).statistics for name in KEY[:2]] for g in groups)
        self._bounds = [(chrom.min, chrom.max, pos.min, pos.max) for chrom, pos in ranges]

    def find(self, chrom: str, pos: int, ref: str, alt: str) -> pa.Table:
        groups = [
            number
            for number, (first, last, low, high) in enumerate(self._bounds)
            if first <= chrom <= last and low <= pos <= high
        ]
        rows = self._file.read_row_groups(groups, use_threads=False)
        for name, value in {"pos": pos, "chrom": chrom, "ref": ref, "alt": alt}.items():
            rows = rows.filter(pc.equal(rows[name], value))
        return rows


def _portable(file: Path, folder: Path) -> str:
    """A source in the store's own folder can move with it."""
    file = file.parent.resolve() / file.name
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
