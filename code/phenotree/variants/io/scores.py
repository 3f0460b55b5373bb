"""Scores, under the names that different tools give them, as one number a variant."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.variants.io.columns import GNOMAD, SPLICEAI, column, has_any
from phenotree.variants.io.terms import MISSENSE, RANK, severity

_GNOMAD = r"gnomad[\d.]*_?(e|g|exomes?|genomes?|joint)?_"
# CADD's own phyloP and phastCons columns come from other alignments, and are not mixed in.
_PATTERNS = {
    "sift": "sift(_score|val)?",
    "polyphen": "polyphen(val|2_hvar_score)?",
    "revel": "revel(_score)?",
    "mpc": "mpc(_score)?",
    "cadd_raw": "cadd_raw|rawscore",
    "cadd_phred": "cadd_phred|phred|cadd_scaled",
    "phylop": "phylop(100(way(_vertebrate)?)?)?",
    "phastcons": "phastcons(100(way(_vertebrate)?)?)?",
    "gerp": r"gerp(s|(\+\+)?_rs)?",  # CADD's GerpRS is of a whole element, and GerpS of the base.
    "alphamissense": "alphamissense(_score)?|am_pathogenicity",
    "ccr_pct": "ccr_pct",
    "gnomad_af": f"{_GNOMAD}(af|all)",
    "gnomad_ac": f"{_GNOMAD}ac",
    "gnomad_an": f"{_GNOMAD}an",
    "gnomad_nhomalt": f"{_GNOMAD}(nhomalt|hn)",
    **{name: f"spliceai_(pred_ds_)?{name[-2:]}" for name in SPLICEAI},
}
#: The same on every transcript, though an annotator may give them with only some.
OF_THE_ALLELE = [*GNOMAD, "cadd_raw", "cadd_phred", "phylop", "phastcons", "gerp"]
_IN_DBNSFP = [
    MISSENSE, "stop_gained", "stop_lost", "start_lost", "splice_donor_variant",
    "splice_acceptor_variant",
]  # fmt: skip
# VEP ends a list that it has cut short with "...".
_MISSING = ["", ".", "...", "-", "NA", "N/A", "n/a", "nan", "NaN"]
_MISSING_ARRAY = pa.array(_MISSING, pa.large_string())
_SEPARATOR = re.compile("[&;,]")


def score_names(names: Iterable[str]) -> dict[str, str]:
    """Map each of a file's names that is a known score to our name for it."""
    return {
        name: ours
        for name in names
        for ours, pattern in _PATTERNS.items()
        if re.fullmatch(f"(dbnsfp_)?({pattern})", name, re.IGNORECASE)
    }


def with_missing(cells: pd.Series) -> pd.Series:
    text = pa.array(cells.astype("str"))
    kept = pc.if_else(pc.is_in(text, _MISSING_ARRAY), None, text)
    return pd.Series(kept, cells.index, dtype="str", name=cells.name)


def read_scores(fields: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the scores among columns of text."""
    scores = pd.DataFrame(index=fields.index)
    names = score_names(fields.columns)
    names |= {name: name for name in fields if name.endswith("_rankscore")}
    choice = canonical_places(fields)
    for name, ours in names.items():
        values = numbers(fields[name], path, choice, lowest=ours == "sift")
        # Of exomes and genomes, the one that saw more of the variant speaks.
        scores[ours] = np.fmax(scores[ours], values) if ours in scores else values
    if SPLICEAI[0] in scores:
        scores["spliceai_transcripts"] = np.where(has_any(scores, SPLICEAI), 1, np.nan)
    return scores.astype("float32")


def with_gnomad_absence(
    table: pd.DataFrame, names: Collection[str], header: Iterable[str]
) -> pd.DataFrame:
    """Read a blank frequency as 0 where the annotator's copy of gnomAD could have held the variant.

    `names` are the fields of the file. Exomes say nothing far from coding sequence, and dbNSFP
    lists only non-synonymous and splice-site SNVs.
    """
    if not (fields := [name for name, ours in score_names(names).items() if ours == "gnomad_af"]):
        return table
    consequence = column(table, "consequence", "str")
    is_snv = (table["ref"].str.len() + table["alt"].str.len() == 2).to_numpy()
    is_in_dbnsfp = is_snv & (
        consequence.isin(_IN_DBNSFP).to_numpy() | has_any(table, ["revel", "mpc", "alphamissense"])
    )
    is_in_exome = consequence.isna().to_numpy() | (
        severity(consequence) <= RANK["coding_sequence_variant"]
    )
    credited = " ".join(line for line in header if "dbnsfp" in line.lower())
    has_dbnsfp = any(re.search("_(score|rankscore|pred)$|^aaref$", name) for name in names)
    is_covered = np.zeros(len(table), dtype=bool)
    for name in fields:
        if (
            re.search(rf"(##|## |ID=){re.escape(name)}\b", credited)
            or name.lower().startswith("dbnsfp_")
            or (has_dbnsfp and re.search("_(exomes|genomes|joint)_AF$", name))
        ):
            is_covered |= is_in_dbnsfp
        else:
            is_covered |= is_in_exome if re.match(r"(?i)gnomad[\d.]*_?e", name) else True
    is_absent = is_covered & column(table, "gnomad_af").isna()
    counts = table.columns.intersection(["gnomad_af", "gnomad_ac", "gnomad_nhomalt"])
    return table.assign(**{name: table[name].mask(is_absent, 0) for name in counts})


def canonical_places(fields: pd.DataFrame) -> np.ndarray:
    """Return the place of the transcript in dbNSFP's lists, or -1, and the lists' length."""
    places = np.full((len(fields), 2), -1)
    if {"Ensembl_transcriptid", "VEP_canonical"} & set(fields):
        names = ("Feature", "Ensembl_transcriptid", "VEP_canonical")
        cells = (column(fields, name, "str").fillna("").tolist() for name in names)
        for row, (feature, transcripts, flags) in enumerate(zip(*cells, strict=True)):
            for wanted, listed in ((feature.partition(".")[0], transcripts), ("YES", flags)):
                if wanted and wanted in (parts := _SEPARATOR.split(listed)):
                    places[row] = parts.index(wanted), len(parts)
                    break
    return places


def listed_value(cell: str, place: int, length: int) -> list[str]:
    """Return the transcript's entry of a list or, if it has none, all the entries."""
    parts = _SEPARATOR.split(cell)
    if len(parts) == length and parts[place] not in _MISSING:
        return [parts[place]]
    return [part for part in parts if part not in _MISSING]


def numbers(
    cells: pd.Series, path: Path, places: np.ndarray | None = None, *, lowest: bool = False
) -> pd.Series:
    """Read `0.02`, `deleterious(0.02)`, or a list: the transcript's entry, or else the worst."""
    cells = with_missing(cells)
    try:
        return pd.Series(pa.array(cells).cast(pa.float32()).to_numpy(False), cells.index)
    except pa.ArrowInvalid:
        values = np.full(len(cells), np.nan, "float32")
    present = cells.notna().to_numpy()
    for row, cell in zip(np.flatnonzero(present), cells[present].tolist(), strict=True):
        parts = listed_value(cell, *((-1, -1) if places is None else places[row]))
        try:
            found = [
                float(re.sub(r"^\w+\((.*)\)$", r"\1", part))
                for part in parts
                if not re.fullmatch(
                    "(tolerated|deleterious|benign|unknown|.*damaging)[a-z_]*", part
                )
            ]
        except ValueError as error:
            raise InputError(
                f"{path}: {cells.name} holds {cell[:40]!r}, which is not a number."
            ) from error
        values[row] = (min if lowest else max)(found, default=np.nan)
    return pd.Series(values, cells.index)
