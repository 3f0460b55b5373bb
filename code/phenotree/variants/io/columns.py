"""The columns of a variant table, and operations on them that several readers share.

A missing value always means "not known". A variant that gnomAD was asked about and does not hold
has a frequency of 0, which is not missing.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

KEY = ["chrom", "pos", "ref", "alt"]
PLACE = ["protein_pos", "protein_length", "exon", "exon_count", "splice_distance"]
HGVS = ["hgvs_c", "hgvs_p"]
#: What a variant does to one transcript. `terms` holds every term, `consequence` the most severe.
EFFECT = ["gene", "transcript", "consequence", "terms", "aa_ref", "aa_alt", *PLACE, *HGVS]
SPLICEAI = [f"spliceai_{site}" for site in ("ag", "al", "dg", "dl")]
GNOMAD = ["gnomad_af", "gnomad_ac", "gnomad_an", "gnomad_nhomalt"]

#: What follows from position and alleles, given reference tracks.
SEQUENCE_SOURCES = {
    "conservation": ["phylop", "phastcons", "gerp"],
    "spliceai": [*SPLICEAI, "spliceai_transcripts"],
    "constraint": ["loeuf", "pli", "mis_z", "syn_z"],
    "ccr": ["ccr_pct"],
    "protein": ["aa_ref", "aa_alt", *PLACE],
}
#: Cohort data, and scores that exist only for the variants that someone has scored.
COHORT_SOURCES = {
    "gnomad": GNOMAD,
    "cadd": ["cadd_raw", "cadd_phred"],
    "missense scores": ["sift", "polyphen", "revel", "mpc"],
    "alphamissense": ["alphamissense"],
}
SOURCES = SEQUENCE_SOURCES | COHORT_SOURCES


def by_distinct(cells: pd.Series, function: Callable[[Any], Any], dtype: str = "str") -> pd.Series:
    """Apply a function once to each distinct value. Missing values stay missing."""
    codes, values = pd.factorize(cells)
    results = pd.array([function(value) for value in values.tolist()], dtype=dtype)
    return pd.Series(results.take(codes, allow_fill=True), cells.index, dtype=dtype)


def arrow(cells: Any) -> pa.Array:
    """Return text as one contiguous Arrow array."""
    text = pa.array(cells).cast(pa.large_string())
    if isinstance(text, pa.ChunkedArray):
        return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text


def letters_of(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of all the cells in a row, and where each cell ends among them."""
    text = arrow(cells)
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds[1:] - bounds[0]


def extract(cells: pd.Series, pattern: str) -> pd.Series:
    """Return what the pattern's group named `x` matches, or a missing value."""
    found = pc.struct_field(pc.extract_regex(pa.array(cells.astype("str")), pattern), "x")
    text = pd.Series(found, cells.index, dtype="str")
    return text.mask(text == "")


def column(table: pd.DataFrame, name: str, dtype: str = "float32") -> pd.Series:
    """Return a column, or missing values if the table lacks it."""
    if name in table:
        return table[name].astype(dtype)
    if dtype == "str":
        return pd.Series(pa.nulls(len(table), pa.large_string()), table.index, dtype=dtype)
    return pd.Series(np.nan, table.index, dtype=dtype)


def overlay(table: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    """Put newer values over a table's. An effect is replaced whole, so transcripts never mix."""
    has_effect = column(newer, "consequence", "str").notna()
    merged = {
        name: values.where(has_effect if name in EFFECT else values.notna(), table[name])
        if name in table
        else values
        for name, values in newer.items()
    }
    return table.assign(**merged)


def has_any(table: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    """Mark the rows that have a value in any of these columns."""
    found = np.zeros(len(table), dtype=bool)
    for name in names:
        if name in table:
            found |= table[name].notna().to_numpy()
    return found


def pairs_within(
    points: np.ndarray, first: np.ndarray, last: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return every pair of an interval and a sorted point in it, as two arrays of positions."""
    low = np.searchsorted(points, first)
    counts = (np.searchsorted(points, last, side="right") - low).clip(0)
    return np.repeat(np.arange(len(first)), counts), ranges(low, counts)


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Join the runs of `counts` whole numbers from each of `starts`."""
    return np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())


def variant_name(row: Any) -> str:
    return f"{row['chrom']}:{row['pos']} {row['ref'][:20]}>{row['alt'][:20]}"


def count_skipped(skipped: dict[str, int], reason: str, count: Any) -> None:
    if count:
        skipped[reason] = skipped.get(reason, 0) + int(count)
