"""A PLINK 1 file set: its two lists, and the genotypes in the .bed."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.snps import tidy_snps
from phenotree.genotypes.io.text import (
    TEXT,
    Column,
    as_frame,
    delimiter_of,
    read_bytes,
    read_columns,
)
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import existing, plink_set

FAM = ["fid", "iid", "father", "mother", "sex", "phenotype"]
BIM = ["chrom", "id", "cm", "pos", "a1", "a2"]
MAGIC = b"\x6c\x1b\x01"
_MOST_READ_BYTES = 1 << 23


@dataclass(frozen=True)
class BedFile:
    path: Path
    n_people: int
    n_snps: int
    has_dosages = False

    @classmethod
    def checked(cls, path: Path, n_people: int, n_snps: int) -> Self:
        with existing(path).open("rb") as file:
            magic = file.read(3)
        if magic == MAGIC[:2] + b"\0":
            raise InputError(f"{path} is in PLINK's old order, by person. Run plink --make-bed.")
        if magic != MAGIC:
            raise InputError(f"{path} is not a PLINK 1 .bed file. Make one with plink --make-bed.")
        bed = cls(path.absolute(), n_people, n_snps)
        if (size := path.stat().st_size - 3) != n_snps * bed.row_bytes:
            raise InputError(
                f"{path} holds {size:,} bytes of genotypes, but the {n_people:,} people of its "
                f".fam and the {n_snps:,} SNPs of its .bim need {n_snps * bed.row_bytes:,}. "
                + bed._likely_cause(size)
            )
        return bed

    @property
    def row_bytes(self) -> int:
        return -(-self.n_people // 4)

    def dosages(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        with require("bed_reader").open_bed(
            self.path, self.n_people, self.n_snps, num_threads=1
        ) as bed:
            return bed.read(np.s_[people, snps], dtype="float32").T

    def packed(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        if len(snps) and (count := np.ptp(snps) + 1) <= _MOST_READ_BYTES // self.row_bytes:
            # One read is quicker than a fault for each page, above all from a cold disk.
            start = len(MAGIC) + int(first := snps.min()) * self.row_bytes
            rows = np.fromfile(self.path, np.uint8, count * self.row_bytes, offset=start)
            return kernels.masked_rows(rows.reshape(count, self.row_bytes), snps - first, people)
        # Mapped anew for each call, so that pages which have been read do not count as memory.
        file = np.memmap(self.path, np.uint8, "r", len(MAGIC), (self.n_snps, self.row_bytes))
        return kernels.masked_rows(np.asarray(file), snps, people)

    def _likely_cause(self, size: int) -> str:
        causes = []
        if size and size % self.n_snps == 0:
            causes.append(f"about {4 * size // self.n_snps:,} people, if the .fam is not its own")
        if size and size % self.row_bytes == 0:
            causes.append(f"{size // self.row_bytes:,} SNPs, if the .bim is not its own")
        if size < self.n_snps * self.row_bytes and not causes:
            return "It was probably cut short by a failed copy or download."
        if not causes:
            return "The three files are probably not of one set."
        return f"It would fit {', or '.join(causes)}. It may also have been cut short."


def write_set(
    prefix: str | Path, people: pd.DataFrame, snps: pd.DataFrame, blocks: Iterable[np.ndarray]
) -> None:
    """Write the three files from `blocks` of dosages, each as (people, some SNPs)."""
    snps = snps.assign(cm=0).replace({"id": {"": "."}, "a1": {"": "0"}, "a2": {"": "0"}})
    with ExitStack() as files:
        bed, bim, fam = (files.enter_context(replacing(path)) for path in plink_set(prefix))
        with require("bed_reader").create_bed(
            bed, len(people), len(snps), fam_location=fam, bim_location=bim
        ) as writer:
            for block in blocks:
                for snp in block.T:
                    writer.write(snp)
        for table, path in ((people[FAM], fam), (snps[BIM], bim)):
            table.to_csv(path, sep="\t", header=False, index=False, quoting=csv.QUOTE_NONE)


def open_bed(bed: Path, bim: Path, fam: Path) -> tuple[BedFile, pd.DataFrame, pd.DataFrame]:
    people = as_frame(read_list(fam, read_bytes(fam), FAM, FAM))
    columns = read_list(bim, read_bytes(bim), BIM, ["chrom", "id", "pos", "a1", "a2"])
    snps = as_frame(tidy_snps(**columns | {"pos": positions(columns["pos"], bim)}))
    return BedFile.checked(bed, len(people), len(snps)), people, snps


def read_list(
    path: Path, text: bytes, names: Sequence[str], wanted: Sequence[str]
) -> dict[str, Column]:
    """Return the `wanted` columns of one of PLINK's lists, whose fields lie between any blanks."""
    types, delimiter = dict.fromkeys(wanted, TEXT), delimiter_of(text[:1000], "\t ")
    with suppress(pa.ArrowInvalid):  # As PLINK writes it, and much the quicker.
        columns = read_columns(memoryview(text), names, types, delimiter)
        if all(pc.min(pc.binary_length(column)).as_py() for column in columns.values()):
            return columns
    rows = [line.split() for line in text.splitlines() if line.strip()]
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(
                f"Row {number} of {path} has {len(row)} fields, where PLINK has {len(names)}, "
                f"between blanks: {', '.join(names)}."
            )
    try:
        return read_columns(
            memoryview(b"\n".join(map(b"\t".join, rows)) + b"\n"), names, types, "\t"
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"Cannot read {path}. {error}") from error


def positions(column: Column, path: Path) -> np.ndarray:
    if not len(column):
        raise InputError(f"{path} lists no variants.")
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.int64()).to_numpy()
    for number, text in enumerate(column.to_pylist(), 1):
        if not re.fullmatch(r"-?\d{1,12}(\.\d+)?([eE]\+?0?\d)?", text, re.ASCII):  # R writes 1e+05.
            raise InputError(f"Row {number} of {path} has {text!r} for a position.")
    return column.cast(pa.float64()).to_numpy().astype(np.int64)
