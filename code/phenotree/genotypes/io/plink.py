"""A PLINK 1 file set: its two lists, and the genotypes in the .bed."""

import csv
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import existing, plink_set
from phenotree.tables.cells import distinct

_MAGIC = b"\x6c\x1b\x01"
_FAM = ["fid", "iid", "father", "mother", "sex", "phenotype"]
_BIM = ["chrom", "id", "cm", "pos", "a1", "a2"]
_CHROMOSOMES = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT"}
_NO_ALLELE = ["0", ".", "N", "NA", "?"]
#: Four missing genotypes, which take two bits each.
_MISSING = 0b01010101


@dataclass(frozen=True)
class BedFile:
    path: Path
    n_people: int
    n_snps: int

    @classmethod
    def checked(cls, path: Path, n_people: int, n_snps: int) -> Self:
        with existing(path).open("rb") as file:
            magic = file.read(3)
        if magic == _MAGIC[:2] + b"\0":
            raise InputError(f"{path} is in PLINK's old order, by person. Run plink --make-bed.")
        if magic != _MAGIC:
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

    @property
    def row_words(self) -> int:
        return -(-self.n_people // 32)

    def dosages(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        """Return copies of each SNP's first allele, as (people, SNPs), with NaN where missing."""
        with require("bed_reader").open_bed(
            self.path, self.n_people, self.n_snps, num_threads=1
        ) as bed:
            return bed.read(np.s_[people, snps], dtype="float32")

    def packed(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        """Return SNPs as the file has them, in 64-bit words, with other people set to missing."""
        bits = np.zeros((32 * self.row_words, 2), dtype=bool)
        bits[people] = True
        kept = np.packbits(bits, bitorder="little")
        rows = np.empty((len(snps), 8 * self.row_words), dtype=np.uint8)
        # Mapped anew for each call, so that pages which have been read do not count as memory.
        file = np.memmap(self.path, np.uint8, "r", len(_MAGIC), (self.n_snps, self.row_bytes))
        rows[:, : self.row_bytes] = file[snps]
        rows &= kept
        rows |= ~kept & _MISSING
        return rows.view(np.uint64)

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
        for table, path in ((people[_FAM], fam), (snps[_BIM], bim)):
            table.to_csv(path, sep="\t", header=False, index=False, quoting=csv.QUOTE_NONE)


def read_fam(path: Path) -> pd.DataFrame:
    return _read_list(path, _FAM)


def read_bim(path: Path) -> pd.DataFrame:
    snps = _read_list(path, _BIM)
    is_whole = snps["pos"].str.fullmatch(r"-?\d{1,12}(\.\d+)?([eE]\+?0?\d)?")  # R writes 1e+05.
    if not is_whole.all():
        row = int(is_whole.argmin())
        raise InputError(f"Row {row + 1} of {path} has {snps['pos'][row]!r} for a position.")
    return tidy_snps(snps.assign(pos=snps["pos"].astype("float64[pyarrow]")).drop(columns="cm"))


def tidy_snps(snps: pd.DataFrame) -> pd.DataFrame:
    """Spell chromosomes and alleles one way. An unknown id or allele is "", and position 0."""
    return snps.assign(
        chrom=_respelled(snps["chrom"], _chromosome),
        id=snps["id"].mask(snps["id"].isna() | (snps["id"] == "."), ""),
        pos=snps["pos"].fillna(0).to_numpy(dtype=np.int64),
        a1=_respelled(snps["a1"], _allele),
        a2=_respelled(snps["a2"], _allele),
    )


def _respelled(column: pd.Series, spell: Callable[[str], str]) -> Any:
    codes, values = distinct(column)
    return pd.array([spell(value or "") for value in values], dtype="str").take(codes)


def _chromosome(name: str) -> str:
    bare = name.upper().removeprefix("CHR").removesuffix(".0").lstrip("0.") or "0"
    return _CHROMOSOMES.get(bare, bare)


def _allele(name: str) -> str:
    return "" if name.upper() in _NO_ALLELE else name.upper()


def _read_list(path: Path, names: list[str]) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            existing(path), sep=r"\s+", header=None, dtype="str", na_filter=False,
            quoting=csv.QUOTE_NONE,
        )  # fmt: skip
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    is_short = (table.iloc[:, -1] == "").to_numpy() | (table.shape[1] != len(names))
    if is_short.any():
        row = int(is_short.argmax())
        raise InputError(
            f"Row {row + 1} of {path} has {(table.iloc[row] != '').sum()} fields, where PLINK "
            f"has {len(names)}, between blanks: {', '.join(names)}."
        )
    return table.set_axis(names, axis="columns")
