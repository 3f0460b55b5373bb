"""Read large tab-separated files a piece at a time, whole or through a tabix index."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.core.limits import check_unpacked
from phenotree.storage.paths import existing
from phenotree.variants.io.builds import build_of_file, plain_chrom
from phenotree.variants.io.columns import column, letters_of

_PIECE_BYTES, _PIECE_LINES = 1 << 23, 10_000
#: Sites closer than this are fetched together, since an index cannot seek more finely anyway.
_SAME_FETCH = 16_000
_ANNOVAR_INPUT = re.compile(r"(?i)[\w.]+\t\d+\t\d+\t([ACGTN]+|[-0])\t([ACGTN]+|[-0])(\t|$)")
_BGZF_START, _BGZF_END = b"BC\x02\x00", b"\x1b\x00\x03\x00" + bytes(8)


@dataclass(frozen=True)
class TabFile:
    path: Path
    #: The lines above the records.
    header: list[str]
    columns: list[str]
    #: The cells of the first record, if there is one.
    first: Sequence[str] = ()

    @classmethod
    def open(cls, path: str | Path, *, has_names: bool = True) -> Self:
        """Read the header. Without names, as in BED and GFF3, columns are "0", "1" and so on."""
        path, header, line = existing(path), [], ""
        with _stream(path) as stream:
            for raw in stream:
                line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
                if line.strip() and not line.startswith(("#", "track ", "browser ")):
                    break
                header.append(line)
            following = stream.readline().decode(errors="replace").rstrip("\r\n")
        if "\r" in line and "\t" in line:
            raise InputError(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
        cells = line.split("\t")
        if not has_names:
            return cls(path, header, [str(place) for place in range(len(cells))], cells)
        if named := [text for text in header if re.match("#[^#].*\t.*\\S", text)]:
            names = named[-1].lstrip("#").split("\t")
        elif _ANNOVAR_INPUT.match(line):
            names = ["Chr", "Start", "End", "Ref", "Alt", "Otherinfo1"][: len(cells)]
        else:
            header, names, cells = [*header, line], cells, following.split("\t")
        names = [name.strip().strip('"') for name in names]
        if names[-1] in ("Otherinfo", "Otherinfo1"):  # ANNOVAR names only the first of these.
            names += [f"Otherinfo{place + 2}" for place in range(len(cells) - len(names))]
        return cls(path, header, names, cells)

    @property
    def build(self) -> str | None:
        return build_of_file(self.path, self.header, *self.first[:1])

    @property
    def is_vcf(self) -> bool:
        return self.columns[:8] == ["CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]

    def pieces(self, wanted: Collection[str], *, must_end: bool = False) -> Iterator[pd.DataFrame]:
        """Yield columns as text. With `must_end`, a last line with no line break counts as cut."""
        with _stream(self.path) as stream:
            for _ in self.header:
                stream.readline()
            first_line = len(self.header) + 1
            while text := stream.read(_PIECE_BYTES) + stream.readline():
                piece = self._parse(text, wanted, first_line)
                if must_end and not text.endswith(b"\n"):
                    last = _opening(text.rpartition(b"\n")[2])
                    raise InputError(
                        f"{self.path} seems truncated: its last record ({last}) has no line "
                        "break. Fetch the file again or, if it is whole, end it with one."
                    )
                first_line += len(piece)
                yield piece

    def pieces_near(
        self, sites: pd.DataFrame, wanted: Collection[str], margin: int
    ) -> Iterator[pd.DataFrame]:
        """Yield at least the records within `margin` of the sites: all, if there is no index."""
        indexes = [Path(f"{self.path}.{kind}") for kind in ("tbi", "csi")]
        if not (index := next(filter(Path.is_file, indexes), None)):
            yield from self.pieces(wanted)
            return
        try:
            with require("pysam").TabixFile(
                str(self.path), index=str(index), encoding="utf-8"
            ) as tabix:
                spelling = {plain_chrom(name): name for name in tabix.contigs}
                lines = (
                    line
                    for chrom, start, end in _regions(sites, margin)
                    if chrom in spelling
                    for line in tabix.fetch(spelling[chrom], start, end)
                )
                while text := "\n".join(islice(lines, _PIECE_LINES)):
                    yield self._parse(text.encode(), wanted, None)
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {self.path} through {index.name}: {error}") from error

    def _parse(self, text: bytes, wanted: Collection[str], first_line: int | None) -> pd.DataFrame:
        places = {str(self.columns.index(name)): name for name in wanted}
        records = re.sub(rb"(?m)^#.*", b"", text) if self.columns[0] == "0" else text
        # R quotes a table's names and text. Elsewhere, as in a VCF, a quote is just a character.
        is_quoted = any(line.startswith('"') for line in self.header[-1:])
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(records),
                pyarrow.csv.ReadOptions(
                    column_names=[str(place) for place in range(len(self.columns))],
                    block_size=len(records) + 1,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(delimiter="\t", quote_char=is_quoted and '"'),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(places, pa.large_string()),
                    include_columns=list(places),
                ),
            )
        except pa.ArrowInvalid as error:
            if (tidied := re.sub(rb"(?m)^[ \t]+\r?$", b"", text)) != text:
                return self._parse(tidied, wanted, first_line)
            raise self._malformed(records, first_line, error) from error
        piece = table.rename_columns(list(places.values())).to_pandas(use_threads=False)
        if (piece.iloc[:, 0] == "").any():  # A spreadsheet writes an empty row as tabs.
            piece = piece[(piece != "").any(axis=1)].reset_index(drop=True)
        return piece

    def _malformed(self, text: bytes, first_line: int | None, error: Exception) -> InputError:
        for offset, line in enumerate(text.splitlines()):
            if line and (count := line.count(b"\t") + 1) != len(self.columns):
                where = f"line {first_line + offset:,}" if first_line else "a record"
                return InputError(
                    f"{self.path}, {where} ({_opening(line)}), has {count} tab-separated fields, "
                    f"not {len(self.columns)}. The line is malformed, or the file is truncated."
                )
        return InputError(f"{self.path} is not UTF-8 text ({error}).")


def count_lines(path: Path) -> int:
    """Refuse a file that unpacks to more than the limit, as it streams past."""
    size = lines = 0
    with _stream(path) as stream:
        while block := stream.read(_PIECE_BYTES):
            check_unpacked(size := size + len(block))
            lines += block.count(b"\n")
    return lines


def whole_numbers(piece: pd.DataFrame, name: str, path: Path) -> pd.Series:
    """Return a column of positions, or name the first record that has none."""
    try:
        return pd.Series(pa.array(piece[name]).cast(pa.uint32()), piece.index).astype("int64")
    except pa.ArrowInvalid as error:
        record = piece[~piece[name].str.fullmatch("[0-9]{1,9}")].iloc[0]
        raise InputError(
            f"{path}: the record {' '.join(map(str, record.iloc[:4]))[:60]!r} has the position "
            f"{record[name]!r}, which is not a whole number within a chromosome."
        ) from error


def info_fields(info: pd.Series, keys: Collection[str], rows: np.ndarray) -> pd.DataFrame:
    """Return the values of `KEY=value;…` pairs in the given rows.

    The text is searched once, for semicolons. A regular expression a key is several times slower.
    """
    fields = pd.DataFrame(index=pd.RangeIndex(len(rows)))
    if not keys or info.empty:
        return fields.assign(**{key: column(fields, key, "str") for key in keys})
    text = ";" + info
    letters, ends = letters_of(text)
    offsets, buffer = np.append(0, ends), pa.py_buffer(letters)
    marks = np.append(np.flatnonzero(letters == ord(";")), len(letters))
    initials = letters.take(marks[:-1] + 1, mode="clip")
    for key in keys:
        prefix = f";{key}=".encode()
        found = np.flatnonzero(initials == prefix[1])
        found = found[letters.take(marks[found] + len(prefix) - 1, mode="clip") == ord("=")]
        starts, is_key = marks[found], np.ones(len(found), dtype=bool)
        for place in range(2, len(prefix) - 1):
            is_key &= letters.take(starts + place, mode="clip") == prefix[place]
        found = found[is_key]
        # Every second string between these bounds is a value.
        bounds = np.append(
            np.column_stack([marks[found] + len(prefix), marks[found + 1]]), marks[-1]
        )
        spans = pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), buffer)
        span = np.full(len(text), -1)
        span[np.searchsorted(offsets, marks[found], side="right") - 1] = 2 * np.arange(len(found))
        fields[key] = pd.array(spans.take(pa.array(span[rows], mask=span[rows] < 0)), dtype="str")
    return fields


@contextmanager
def _stream(path: Path) -> Iterator[io.BufferedReader]:
    try:
        is_gzip = _is_whole_gzip(path)
        with io.BufferedReader(pa.input_stream(path, "gzip" if is_gzip else None)) as stream:
            yield stream
    except PermissionError as error:
        raise InputError(f"There is no permission to read {path}.") from error
    except OSError as error:
        raise InputError(f"{path} is truncated or damaged. Fetch it again.") from error


def _is_whole_gzip(path: Path) -> bool:
    """A bgzip file that is cut between two blocks is still valid gzip, but lacks its end mark."""
    with path.open("rb") as file:
        start = file.read(16)
        if start[12:] == _BGZF_START:
            file.seek(-len(_BGZF_END), io.SEEK_END)
            if file.read() != _BGZF_END:
                raise OSError("it lacks bgzip's end mark")
    return start.startswith(b"\x1f\x8b")


def _regions(sites: pd.DataFrame, margin: int) -> Iterator[tuple[str, int, int]]:
    for chrom, group in sites.groupby("chrom")["pos"]:
        positions = np.unique(group)
        for run in np.split(positions, np.flatnonzero(np.diff(positions) > _SAME_FETCH) + 1):
            yield str(chrom), max(int(run[0]) - margin - 1, 0), int(run[-1]) + margin


def _opening(line: bytes) -> str:
    return repr(" ".join(line.decode(errors="replace").split()[:5])[:60])
