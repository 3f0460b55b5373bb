"""The variant store: one Parquet file, sorted by position, that says how it was made."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from phenotree.core.errors import InputError
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import existing
from phenotree.variants.io.columns import KEY, pairs_within

STORE_VERSION = 2
_ABOUT = "phenotree.variants"
# A lookup decodes one group of rows, so they are small.
_GROUP_ROWS, _KEPT_GROUPS = 8192, 32


def write_store(
    path: Path,
    variants: pd.DataFrame,
    sources: dict[str, list[Path]],
    attachments: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """`attachments` are small tables that go in the file's footer."""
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
    table = table.replace_schema_metadata({_ABOUT: json.dumps(about)})
    with replacing(path) as draft, pq.ParquetWriter(draft, table.schema) as writer:
        writer.write_table(table, _GROUP_ROWS)
        for name, attached in (attachments or {}).items():
            content = attached.to_parquet(index=False, compression="zstd")
            writer.add_key_value_metadata({f"{_ABOUT}.{name}": base64.b64encode(content)})


class Store:
    """An open store. It answers as the file was when opened, even if that is then built again.

    A question decodes only the groups of rows that can hold its answer.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = existing(path)
        try:
            self._file = pq.ParquetFile(self.path)
            self._footer = self._file.metadata.metadata or {}
            self.about = json.loads(self._footer[_ABOUT.encode()])
        except (pa.ArrowInvalid, OSError, KeyError) as error:
            raise InputError(
                f"{path} is damaged, or is not a variant store. Make one with: "
                "phenotree variants build"
            ) from error
        if self.about["format_version"] > STORE_VERSION:
            raise InputError(
                f"{path} is in store format {self.about['format_version']}, which is newer than "
                f"this phenotree's {STORE_VERSION}. Upgrade phenotree to open it."
            )
        self.build, self.columns = self.about["build"], self._file.schema_arrow.names
        self._ids: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        # An answer asks about the same place several times.
        self._group = lru_cache(_KEPT_GROUPS)(self._read_group)

    def read(self) -> pd.DataFrame:
        with self._undamaged():
            return self._file.read().replace_schema_metadata().to_pandas()

    def attachment(self, name: str) -> pd.DataFrame | None:
        if not (content := self._footer.get(f"{_ABOUT}.{name}".encode())):
            return None
        with self._undamaged():
            return pq.read_table(pa.BufferReader(base64.b64decode(content))).to_pandas()

    def sources(self) -> dict[str, list[Path]]:
        """Return the files that the store was built from, if they are as they were then."""
        sources: dict[str, list[Path]] = {}
        for name, entries in self.about["sources"].items():
            for entry in entries:
                file = self.path.resolve().parent / entry["path"]
                if not file.is_file() or file.stat().st_size != entry["bytes"]:
                    raise InputError(
                        f"{self.path} was built with {file} as its {name}, and that file has "
                        f"{'changed' if file.is_file() else 'gone'}. Restore it, or build again."
                    )
                sources.setdefault(name, []).append(file)
        return sources

    def has_chromosome(self, chrom: str) -> bool:
        return any(
            start <= chrom <= end and chrom in self._group(number)["chrom"].unique().to_pylist()
            for number, (start, end, *_) in enumerate(self._bounds)
        )

    def middle(self) -> dict:
        """Return a record from the middle of the store, as an example."""
        rows = self._group(len(self._bounds) // 2)
        return rows.slice(len(rows) // 2, 1).to_pylist()[0]

    def between(self, chrom: str, first: int, last: int) -> pa.Table:
        """Return the records whose position lies in a span."""
        return self._within(chrom, np.array([first]), np.array([last]))

    def find(self, chrom: str, pos: int, ref: str, alt: str) -> pa.Table:
        rows = self.between(chrom, pos, pos)
        return rows.filter(pc.and_(pc.equal(rows["ref"], ref), pc.equal(rows["alt"], alt)))

    def near(
        self, variants: pd.DataFrame, reach: int | np.ndarray = 0, having: str = "pos"
    ) -> pd.DataFrame:
        """Return the records within `reach` of a variant, if `having` is not missing."""
        first, last = variants["pos"].to_numpy() - reach, variants["pos"].to_numpy() + reach
        parts = [
            self._within(str(chrom), first[rows], last[rows], having)
            for chrom, rows in variants.groupby("chrom").indices.items()
        ]
        return pa.concat_tables(parts or [self._file.schema_arrow.empty_table()]).to_pandas()

    def with_id(self, name: str, number: int) -> pa.Table:
        """Return the records whose `rsid` or `clinvar_id` has this number."""
        if name not in self._ids:
            with self._undamaged():
                lists = pc.split_pattern(self._file.read([name])[name], ";").combine_chunks()
            digits = pc.ascii_ltrim(pc.list_flatten(lists), "rs")
            digits = pc.if_else(pc.ascii_is_decimal(digits), digits, "-1")
            self._ids[name] = (
                digits.cast(pa.int64()).to_numpy(),
                pc.list_parent_indices(lists).to_numpy(),
            )
        numbers, rows = self._ids[name]
        starts = np.cumsum([0, *(count for *_, count in self._bounds)])
        parts = [self._file.schema_arrow.empty_table()]
        for row in np.unique(rows[numbers == number]):
            group = int(np.searchsorted(starts, row, side="right")) - 1
            parts.append(self._group(group).slice(row - starts[group], 1))
        return pa.concat_tables(parts)

    @cached_property
    def _bounds(self) -> list[tuple[str, str, int, int, int]]:
        """The first and last chromosome, the lowest and highest position, and the size of each."""
        places, bounds = [self.columns.index(name) for name in KEY[:2]], []
        for group in map(self._file.metadata.row_group, range(self._file.num_row_groups)):
            chrom, pos = (group.column(place).statistics for place in places)
            bounds.append((chrom.min, chrom.max, pos.min, pos.max, group.num_rows))
        return bounds

    def _within(
        self, chrom: str, first: np.ndarray, last: np.ndarray, having: str = "pos"
    ) -> pa.Table:
        parts = [self._file.schema_arrow.empty_table()]
        for number, (start, end, low, high, _) in enumerate(self._bounds):
            if start <= chrom <= end and (is_near := (first <= high) & (last >= low)).any():
                rows = self._group(number)
                if start != end:
                    own = np.flatnonzero(pc.equal(rows["chrom"], chrom))
                    rows = rows.slice(own[0] if len(own) else 0, len(own))
                hits = pairs_within(rows["pos"].to_numpy(), first[is_near], last[is_near])[1]
                is_hit = np.bincount(hits, minlength=len(rows)) > 0
                parts.append(rows.filter(is_hit & rows[having].is_valid().to_numpy(False)))
        return pa.concat_tables(parts)

    def _read_group(self, number: int) -> pa.Table:
        with self._undamaged():
            return self._file.read_row_group(number, use_threads=False)

    @contextmanager
    def _undamaged(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{self.path} is damaged ({error}). Build it again.") from error


def _portable(file: Path, folder: Path) -> str:
    """A source in the store's own folder can move with it."""
    file = file.parent.resolve() / file.name
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
