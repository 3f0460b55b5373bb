"""Look variants up in sources too large to load: by allele, or by position along a track."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.variants.io.alleles import changed_span, split_alleles, trim_alleles, usable
from phenotree.variants.io.builds import other_build_hint, plain_chrom
from phenotree.variants.io.columns import (
    EFFECT,
    GNOMAD,
    KEY,
    by_distinct,
    pairs_within,
    variant_name,
)
from phenotree.variants.io.effects import one_effect_each
from phenotree.variants.io.scanning import TabFile, info_fields, whole_numbers
from phenotree.variants.io.scores import numbers
from phenotree.variants.io.tables import TableReader
from phenotree.variants.io.vcf import VCF_COLUMNS, VCF_KEY, VcfReader

#: gnomAD holds a variant every few bases wherever it has data. With none this near, a file says
#: nothing of a site: it is an excerpt, another chromosome's, or an exome's far from any exon.
COVERED_WITHIN = 100
#: A bigWig block holds thousands of bases, so sites this close are read together.
_SAME_READ = 5_000
_COUNTS = {"gnomad_ac": "AC", "gnomad_an": "AN", "gnomad_nhomalt": "nhomalt"}
# A few sites differ between a lifted source and the reference. Between builds, three in four do.
_MOST_OTHER_REFS = 0.3


class Sites:
    """The variants to look up, with chromosome and position as one sortable number."""

    def __init__(self, variants: pd.DataFrame, build: str | None) -> None:
        self.keys, self.build = variants[KEY], build
        self._chroms = {name: code for code, name in enumerate(variants["chrom"].unique(), start=1)}
        self.numbers = self.number(variants["chrom"], variants["pos"])
        self.sorted = np.unique(self.numbers)

    def number(self, chroms: pd.Series, positions: pd.Series | np.ndarray) -> np.ndarray:
        codes = by_distinct(chroms, lambda name: self._chroms.get(plain_chrom(name), 0), "int64")
        return (codes.to_numpy() << 33) + np.asarray(positions)

    def among(
        self, piece: pd.DataFrame, key: list[str], path: Path
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the records whose REF covers a site, and the places of all the records."""
        places = self.number(piece[key[0]], whole_numbers(piece, key[1], path))
        ends = places + piece[key[2]].str.len().to_numpy()
        is_hit = np.searchsorted(self.sorted, ends) > np.searchsorted(self.sorted, places)
        return piece[is_hit].reset_index(drop=True), places

    def match(self, parts: list[pd.DataFrame], path: Path) -> pd.DataFrame:
        """Return a source's values for each variant, after checking that they agree on REF."""
        if not parts:
            return pd.DataFrame(index=self.keys.index)
        found = trim_alleles(pd.concat(parts, ignore_index=True))
        if "alphamissense" in found:  # Its table of isoforms has a row for each.
            found = found.sort_values("alphamissense", ascending=False, kind="stable")
        if "is_canonical" in found:
            found = one_effect_each(found, KEY, "canonical")
        shared = self.keys.merge(
            found[KEY[:3]].drop_duplicates(KEY[:2]), on=KEY[:2], suffixes=("", "_")
        )
        differs = shared["ref"].str[0] != shared["ref_"].str[0]
        if differs.sum() > _MOST_OTHER_REFS * len(shared):
            first = shared[differs].iloc[0]
            raise InputError(
                f"{path} has REF {first['ref_'][:20]} at {variant_name(first)}, and disagrees at "
                f"{differs.sum():,} of {len(shared):,} shared sites. {other_build_hint(self.build)}"
            )
        if "spliceai_transcripts" in found:  # The precomputed files have a record a gene.
            by_variant = found.drop(columns="record").drop_duplicates().groupby(KEY, as_index=False)
            counts = by_variant["spliceai_transcripts"].sum(min_count=1)["spliceai_transcripts"]
            found = by_variant.max(numeric_only=True).assign(spliceai_transcripts=counts)
        merged = self.keys.merge(found.drop_duplicates(KEY), how="left", on=KEY)
        return merged.drop(columns=KEY).set_axis(self.keys.index)


def join_scores(sites: Sites, file: TabFile) -> pd.DataFrame:
    """Return the scores that a table, or a SpliceAI VCF, has for each variant."""
    reader: VcfReader | TableReader
    pieces: Iterable[pd.DataFrame]
    if file.is_vcf:
        reader, key = VcfReader(file), VCF_KEY
        pieces = file.pieces_near(sites.keys, VCF_COLUMNS, 0)
    else:
        reader = TableReader(file, sites.build)
        key, wanted = reader.key, reader.wanted
        # An index is by the file's first columns, so it cannot find the other build's places.
        pieces = (
            file.pieces(wanted) if reader.is_lifted else file.pieces_near(sites.keys, wanted, 0)
        )
        pieces = map(reader.located, pieces)
    hits = (sites.among(piece, key, file.path)[0] for piece in pieces)
    found = sites.match([usable(reader.read(piece)) for piece in hits if len(piece)], file.path)
    unwanted = [*EFFECT, *GNOMAD, "label", "stars", "record"]  # These come from elsewhere.
    return found.drop(columns=unwanted, errors="ignore").select_dtypes("number").astype("float32")


def join_gnomad(sites: Sites, files: list[TabFile]) -> pd.DataFrame:
    """Add up exomes and genomes. A variant absent from a covered region has a frequency of 0."""
    total = pd.DataFrame(np.nan, sites.keys.index, list(_COUNTS))
    is_covered, has_failed = np.zeros((2, len(total)), dtype=bool)
    for file in files:
        parts, near = [], np.zeros(len(sites.sorted), dtype=bool)
        for piece in file.pieces_near(sites.keys, VCF_COLUMNS, COVERED_WITHIN):
            hits, places = sites.among(piece, VCF_KEY, file.path)
            near[
                pairs_within(sites.sorted, places - COVERED_WITHIN, places + COVERED_WITHIN)[1]
            ] = True
            parts += [_gnomad_counts(hits, file)] if len(hits) else []
        counts = sites.match(parts, file.path).reindex(columns=[*_COUNTS, "failed"])
        is_covered |= near[np.searchsorted(sites.sorted, sites.numbers)]
        has_failed |= (counts["failed"] == 1).to_numpy()
        total = total.add(counts[list(_COUNTS)].mask(counts["failed"] == 1), fill_value=0)
    total["gnomad_af"] = total["gnomad_ac"] / total["gnomad_an"]
    # A call that failed gnomAD's filters shows neither that the variant is there nor that it isn't.
    is_absent = is_covered & ~has_failed & total["gnomad_af"].isna()
    total.loc[is_absent, ["gnomad_af", "gnomad_ac", "gnomad_nhomalt"]] = 0
    return total[GNOMAD].astype("float32")


def join_track(sites: Sites, path: Path) -> pd.Series:
    """Return the value of a BED, bedGraph or bigWig track at each variant's first changed base."""
    bases = changed_span(sites.keys)[0]
    if is_bigwig(path):
        return pd.Series(_bigwig_values(path, sites.keys["chrom"], bases), sites.keys.index)
    wanted, order = np.unique(sites.number(sites.keys["chrom"], bases), return_inverse=True)
    values = np.full(len(wanted), np.nan, "float32")
    for piece in TabFile.open(path, has_names=False).pieces_near(sites.keys, list("0123"), 1):
        # BED counts from 0, and leaves out its end.
        first, last = (sites.number(piece["0"], whole_numbers(piece, n, path)) for n in "12")
        rows, hits = pairs_within(wanted, first + 1, last)
        np.fmax.at(values, hits, numbers(piece["3"].iloc[rows].rename("column 4"), path).to_numpy())
    return pd.Series(values[order], sites.keys.index)


def is_bigwig(path: Path) -> bool:
    return path.suffix.lower() in (".bw", ".bigwig")


def _bigwig_values(path: Path, chroms: pd.Series, bases: np.ndarray) -> np.ndarray:
    values = np.full(len(bases), np.nan, "float32")
    library = require("pyBigWig")
    as_array = {"numpy": True} if library.numpy else {}
    try:
        with library.open(str(path.resolve())) as track:
            known = {plain_chrom(name): (name, length) for name, length in track.chroms().items()}
            for chrom, rows in chroms.groupby(chroms).indices.items():
                name, length = known.get(str(chrom), ("", 0))
                rows = rows[(bases[rows] >= 1) & (bases[rows] <= length)]
                rows = rows[np.argsort(bases[rows])]
                breaks = (np.diff(bases[rows]) > _SAME_READ) | (np.diff(bases[rows] >> 20) > 0)
                for run in np.split(rows, np.flatnonzero(breaks) + 1) if len(rows) else []:
                    low, high = int(bases[run[0]]), int(bases[run[-1]])
                    found = track.values(name, low - 1, high, **as_array)
                    values[run] = np.asarray(found, "float32")[bases[run] - low]
    except RuntimeError as error:
        raise InputError(f"{path} is damaged, or is not a bigWig file.") from error
    return values


def gnomad_keys(file: TabFile) -> dict[str, str]:
    """Return a file's names for the counts. Those of version 4.1's joint files have a suffix."""
    declared = VcfReader(file).declared
    suffix = "_joint" * ("AC_joint" in declared and "AC" not in declared)
    return {ours: key + suffix for ours, key in _COUNTS.items()}


def _gnomad_counts(piece: pd.DataFrame, file: TabFile) -> pd.DataFrame:
    alleles = usable(split_alleles(piece, VCF_KEY, file.path)).reset_index(drop=True)
    record, reader = alleles["record"].to_numpy(), VcfReader(file)
    filters = piece["FILTER"].iloc[record].set_axis(alleles.index)

    def counts_in(keys: dict[str, str]) -> pd.DataFrame:
        info = info_fields(piece["INFO"], keys.values(), record)
        own = {
            ours: reader.own_value(info[key], alleles, is_number=True) for ours, key in keys.items()
        }
        return pd.DataFrame({ours: numbers(cells, file.path) for ours, cells in own.items()})

    counts = counts_in(gnomad_keys(file))
    # AC0 only says that no sound genotype carries the allele, which its count of 0 says too.
    failed = ~filters.isin(["PASS", ".", "AC0"])
    for name, sound in {"EXOMES_FILTERED": "genomes", "GENOMES_FILTERED": "exomes"}.items():
        if (is_half := filters == name).any():  # In a joint file, the other half still counts.
            counts[is_half] = counts_in({ours: f"{key}_{sound}" for ours, key in _COUNTS.items()})
            failed[is_half] = False
    failed |= counts[["gnomad_ac", "gnomad_an"]].isna().any(axis=1)
    return alleles[KEY].assign(**counts, failed=failed.astype(float))
