"""A PLINK 2 file set: its two lists, and the calls and dosages in the .pgen, through pgenlib."""

import csv
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.plink import FAM, positions, read_list
from phenotree.genotypes.io.snps import snps_of_sites
from phenotree.genotypes.io.text import Column, as_column, as_frame, read_bytes
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import existing

_MAGIC = b"\x6c\x1b"
_PSAM = dict(zip(["FID", "IID", "PAT", "MAT", "SEX"], FAM, strict=False))
_SITE = ["CHROM", "ID", "POS", "REF", "ALT"]
_HEADER = re.compile(rb"(?:#.*\n)*")
_CHUNK_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class PgenFile:
    path: Path
    n_people: int
    #: Each SNP's record in the file, and which of that record's alleles it counts.
    sites: np.ndarray
    counted: np.ndarray
    has_dosages: bool
    #: Opening reads the whole index, so each thread of each process keeps its reader.
    _readers: dict[tuple[int, int], Any] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_readers": {}}

    @property
    def n_snps(self) -> int:
        return len(self.sites)

    def dosages(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        out = np.empty((len(snps), len(people)), dtype=np.float32)
        is_everyone = np.array_equal(people, np.arange(self.n_people))
        for rows, chunk in self._chunks(snps, "read_dosages_list", np.float32, self.n_people):
            out[rows] = chunk if is_everyone else chunk.take(people, axis=1)
        out[out < 0] = np.nan
        return out

    def packed(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        out = np.empty((len(snps), -(-self.n_people // 4)), dtype=np.uint8)
        for rows, chunk in self._chunks(snps, "read_list", np.int8, 4 * out.shape[1]):
            out[rows] = kernels.pack(chunk)
        return kernels.masked_rows(out, np.arange(len(snps)), people)

    def _chunks(
        self, snps: np.ndarray, method: str, dtype: type, width: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Read everyone at a few SNPs at a time, and say which of `snps` those are."""
        buffer: np.ndarray = np.empty((-(-_CHUNK_CELLS // width), width), dtype=dtype)
        counted = self.counted[snps]
        for allele in np.unique(counted):
            alike = np.flatnonzero(counted == allele)
            for start in range(0, len(alike), len(buffer)):
                rows = alike[start : start + len(buffer)]
                sites, chunk = self.sites[snps[rows]].astype(np.uint32), buffer[: len(rows)]
                with _naming(self.path):
                    getattr(self._reader(), method)(sites, chunk, allele_idx=allele)
                yield rows, chunk

    def _reader(self) -> Any:
        if (user := (os.getpid(), threading.get_ident())) not in self._readers:
            n_alleles = np.maximum(np.bincount(self.sites) // 2 + 1, 2)
            offsets = np.r_[0, n_alleles.cumsum()].astype(np.uintp)
            self._readers[user] = require("pgenlib").PgenReader(
                os.fsencode(self.path), self.n_people, len(n_alleles),
                allele_idx_offsets=offsets if n_alleles.max() > 2 else None,
            )  # fmt: skip
        return self._readers[user]


def open_pgen(pgen: Path, pvar: Path, psam: Path) -> tuple[PgenFile, pd.DataFrame, pd.DataFrame]:
    people = _read_psam(psam)
    chrom, id, pos, ref, alt = _read_pvar(pvar)
    snps, sites, counted = snps_of_sites(chrom, id, positions(pos, pvar), ref, alt)
    with existing(pgen).open("rb") as stream:
        head = stream.read(12)
    if head[:2] != _MAGIC or len(head) < 12:
        raise InputError(f"{pgen} is not a PLINK 2 .pgen file. Make one with plink2 --make-pgen.")
    mode, layout = head[2], head[11] & 15
    for count, listed, what, path in (
        (int.from_bytes(head[3:7], "little"), len(pos), "variants", pvar),
        (int.from_bytes(head[7:11], "little"), len(people), "people", psam),
    ):
        if mode > 1 and count != listed:  # Mode 1 is a .bed, which states no counts.
            raise InputError(
                f"{pgen} holds {count:,} {what}, but {path} lists {listed:,}. The files are not "
                "of one set, or one was cut short."
            )
    # Records whose type takes four bits, not eight, can hold neither dosages nor phase.
    has_dosages = mode > 2 and not (mode >= 0x10 and layout < 4)
    file = PgenFile(pgen.absolute(), len(people), sites, counted, has_dosages)
    file.dosages(np.arange(1), np.array([len(sites) - 1]))  # A file that was cut short fails here.
    return file, people, snps


def write_pgen_set(
    prefix: str | Path, people: pd.DataFrame, snps: pd.DataFrame, blocks: Iterable[np.ndarray]
) -> None:
    """Write the three files from `blocks` of dosages, each as (people, some SNPs)."""
    lists = {
        ".psam": people[FAM].set_axis(["#FID", *list(_PSAM)[1:], "PHENO1"], axis="columns"),
        ".pvar": snps[["chrom", "pos", "id", "a2", "a1"]]
        .set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis="columns")
        .replace("", "."),
    }
    with ExitStack() as files:
        pgen = os.fsencode(files.enter_context(replacing(Path(f"{prefix}.pgen"))))
        writer = require("pgenlib").PgenWriter(pgen, len(people), len(snps), dosage_present=True)
        for block in blocks:
            writer.append_dosages_batch(np.ascontiguousarray(np.nan_to_num(block.T, nan=-9)))
        writer.close()
        for suffix, table in lists.items():
            draft = files.enter_context(replacing(Path(f"{prefix}{suffix}")))
            table.to_csv(draft, sep="\t", index=False, quoting=csv.QUOTE_NONE)


def unrelated_people(ids: Column, **known: Column) -> pd.DataFrame:
    """Return a .fam's columns for people of whom little but the id may be known."""
    zeros, unknown = (as_column([text] * len(ids)) for text in ("0", "-9"))
    blank = dict(zip(FAM, [ids, ids, zeros, zeros, zeros, unknown], strict=True))
    return as_frame(blank | known)


def _read_psam(path: Path) -> pd.DataFrame:
    """The first phenotype stands in for the .fam's."""
    names, body = _split_header(path, [*_PSAM, "PHENO1"])
    if "IID" not in names:
        raise InputError(f"The header of {path} has no column IID.")
    phenotypes = [name for name in names if name not in (*_PSAM, "SID")]
    roles = {name: role for name, role in _PSAM.items() if name in names}
    roles |= dict.fromkeys(phenotypes[:1], "phenotype")
    columns = read_list(path, body, names, list(roles))
    return unrelated_people(columns["IID"], **{roles[name]: columns[name] for name in roles})


def _read_pvar(path: Path) -> list[Column]:
    names, body = _split_header(path, ["CHROM", "ID", "CM", "POS", "ALT", "REF"])
    if lacking := [name for name in _SITE if name not in names]:
        raise InputError(f"The header of {path} has no column {lacking[0]}.")
    return list(read_list(path, body, names, _SITE).values())


def _split_header(path: Path, usual: list[str]) -> tuple[list[str], bytes]:
    """Return a list's column names and its rows. Without a header, it is in PLINK 1's form."""
    text = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
    header = _HEADER.match(text)
    assert header
    names = re.findall(rb"(?m)^#((?:CHROM|FID|IID)\b.*)", header[0])
    return names[-1].decode(errors="replace").split() if names else usual, text[header.end() :]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().removeprefix("b'").removesuffix(r"\n'")
        raise InputError(f"Cannot read {path}. It is damaged or cut short: {cause}") from error
