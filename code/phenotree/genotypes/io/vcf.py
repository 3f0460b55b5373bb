"""A VCF or BCF, read once into a temporary copy, since the analyses go over it many times."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from phenotree.core.compression import check_bgzip_end
from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.pgen import unrelated_people
from phenotree.genotypes.io.plink import MAGIC, BedFile
from phenotree.genotypes.io.snps import counted_alleles, snps_of_sites
from phenotree.genotypes.io.text import as_column
from phenotree.storage.paths import existing

_MISSING = -1
#: In htslib's array of alleles, this pads a haploid call.
_NO_SECOND_ALLELE = -2
#: Dosages are rounded when they are written, so those of a site's ALTs may sum to over 2.
_ROUNDING = 0.011
#: As in PLINK 2: the steps in one copy, and how near to a whole copy a hard call must be.
_STEPS, _CALL_STEPS = 1 << 14, 1638
_LEVELS = np.arange(1 << 16)
_DOSAGES = np.where(_LEVELS <= 2 * _STEPS, _LEVELS / _STEPS, np.nan).astype(np.float32)
_CALLS = np.where(
    np.abs(_DOSAGES - _DOSAGES.round()) <= _CALL_STEPS / _STEPS, _DOSAGES.round(), _MISSING
).astype(np.int8)


@dataclass(frozen=True)
class DosageFile:
    """A matrix of (SNPs, people), with each dosage as 16 bits."""

    path: Path
    n_people: int
    n_snps: int
    has_dosages = True

    def dosages(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        out = np.empty((len(snps), len(people)), dtype=np.float32)
        for row, levels in zip(out, self._rows(snps), strict=True):
            row[:] = _DOSAGES.take(levels.take(people))
        return out

    def packed(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        out = np.empty((len(snps), -(-self.n_people // 4)), dtype=np.uint8)
        for row, levels in zip(out, self._rows(snps), strict=True):
            row[:] = _packed(_CALLS.take(levels))
        return kernels.masked_rows(out, np.arange(len(snps)), people)

    def _rows(self, snps: np.ndarray) -> Iterator[np.ndarray]:
        with self.path.open("rb", buffering=0) as file:
            for snp in snps.tolist():
                file.seek(2 * self.n_people * snp)
                yield np.frombuffer(file.read(2 * self.n_people), np.uint16)


def open_vcf(path: Path) -> tuple[BedFile | DosageFile, pd.DataFrame, pd.DataFrame]:
    """Take each genotype from DS, or else from GT. The copy is deleted with the returned file."""
    with closing(_open(existing(path))) as vcf:
        if not vcf.samples:
            raise InputError(f"{path} lists sites, but has no columns of genotypes.")
        people = unrelated_people(as_column(vcf.samples))
        has_dosages = "##FORMAT=<ID=DS," in vcf.raw_header
        copy = Path(tempfile.mkdtemp(prefix="phenotree-"), "genotypes")
        try:
            with copy.open("wb") as out:
                snps = _convert(vcf, path, out, has_dosages)
        except BaseException:
            shutil.rmtree(copy.parent)
            raise
    file = (DosageFile if has_dosages else BedFile)(copy, len(people), len(snps))
    weakref.finalize(file, _remove, copy.parent, os.getpid())
    return file, people, snps


def _open(path: Path) -> Any:
    cyvcf2 = require("cyvcf2")
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        check_bgzip_end(path)
        return cyvcf2.VCF(str(path.absolute()))
    except Exception as error:  # cyvcf2 raises nothing narrower.
        raise InputError(f"{path} is cut short, or is no VCF or BCF: {error}") from error


def _convert(vcf: Any, path: Path, out: BinaryIO, has_dosages: bool) -> pd.DataFrame:
    """Write the genotypes as a `DosageFile` or a .bed, and return their SNPs."""
    sites = []
    out.write(b"" if has_dosages else MAGIC)
    for record in _records(vcf, path):
        try:
            rows = _copies(record, has_dosages)
        except InputError as error:
            raise InputError(f"In {path}, {record.CHROM}:{record.POS} {error}") from error
        for row in rows:
            out.write((_levels(row) if has_dosages else _packed(row)).data)
        sites.append((record.CHROM, record.ID, record.POS, record.REF, ",".join(record.ALT)))
    if not sites:
        raise InputError(f"{path} lists no variants.")
    chrom, id, pos, ref, alt = zip(*sites, strict=True)
    columns = as_column(chrom), as_column(id), np.array(pos), as_column(ref), as_column(alt)
    return snps_of_sites(*columns)[0]


def _levels(dosages: np.ndarray) -> np.ndarray:
    """A missing dosage is negative, and wraps to a level above that of two copies."""
    return (dosages * np.float32(_STEPS) + 0.5).astype(np.int32).astype(np.uint16)


def _packed(calls: np.ndarray) -> np.ndarray:
    padded = np.zeros((1, 4 * -(-len(calls) // 4)), dtype=np.int8)
    padded[0, : len(calls)] = calls
    return kernels.pack(padded)[0]


def _records(vcf: Any, path: Path) -> Iterator[Any]:
    count = 0
    try:
        for record in vcf:
            count += 1
            yield record
    except Exception as error:
        raise InputError(
            f"Cannot read record {count + 1:,} of {path}. It is damaged or cut short."
        ) from error


def _copies(record: Any, has_dosages: bool) -> list[np.ndarray]:
    """Return a row for each allele that the site's SNPs count, negative where it is missing."""
    fields, alleles = record.FORMAT, [own for own, _ in counted_alleles(len(record.ALT))]
    if "DS" not in fields:
        if "GT" not in fields:
            raise InputError(f"has neither GT nor DS, but {':'.join(fields) or 'nothing'}.")
        return _called(record, alleles)
    if not has_dosages or (dosages := record.format("DS")).dtype.kind not in "fi":
        raise InputError("has DS, but the header has no line ##FORMAT=<ID=DS,...,Type=Float,...>.")
    if dosages.dtype.kind == "i":
        dosages = np.where(dosages < -(2**30), np.nan, dosages)  # htslib's missing integer.
    if dosages.shape[1] < len(record.ALT) and np.isnan(dosages).all():
        dosages = np.full((len(dosages), len(record.ALT)), np.nan)
    if dosages.shape[1] != max(len(record.ALT), 1):
        raise InputError(f"has {len(record.ALT)} ALT alleles, but DS for {dosages.shape[1]}.")
    total = dosages.sum(axis=1)
    if (is_wrong := (total > 2 + _ROUNDING) | (total < -_ROUNDING)).any():
        raise InputError(f"has a dosage of {total[is_wrong][0]:g}. DS must be from 0 to 2.")
    rows = [np.clip(dosages[:, own - 1] if own else 2 - total, 0, 2) for own in alleles]
    if (is_missing := np.isnan(total)).any():
        others = _called(record, alleles) if "GT" in fields else [np.array(_MISSING)] * len(rows)
        rows = [np.where(is_missing, other, row) for row, other in zip(rows, others, strict=True)]
    return rows


def _called(record: Any, alleles: list[int]) -> list[np.ndarray]:
    """As in PLINK, a haploid call counts twice. A call that lacks one allele is missing."""
    calls = record.genotype.array()[:, :-1]  # The last column says whether it is phased.
    if calls.shape[1] > 2 or calls.max() > len(record.ALT):
        raise InputError("has a call of more than two alleles, or of an allele that it lacks.")
    first, second = calls[:, 0], calls[:, -1]
    second = np.where(second == _NO_SECOND_ALLELE, first, second)
    is_missing = (first | second) < 0
    rows = [np.add(first == allele, second == allele, dtype=np.int8) for allele in alleles]
    for row in rows:
        row[is_missing] = _MISSING
    return rows


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's copy alone.
        shutil.rmtree(folder, ignore_errors=True)
