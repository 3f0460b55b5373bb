"""The records of a VCF, with each allele's own annotations."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.variants.io.alleles import split_alleles
from phenotree.variants.io.clinvar import CLINVAR_KEYS, read_clinvar
from phenotree.variants.io.columns import EFFECT, KEY, SPLICEAI, column, extract, variant_name
from phenotree.variants.io.effects import EFFECT_FIELDS, one_effect_each, read_effects
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.scores import numbers, read_scores, score_names

VCF_KEY = ["CHROM", "POS", "REF", "ALT"]
VCF_COLUMNS = [*VCF_KEY, "ID", "FILTER", "INFO"]
_BCSQ = [
    "Consequence",
    "gene",
    "transcript",
    "biotype",
    "strand",
    "amino_acid_change",
    "dna_change",
]
_SPLICEAI = ["ALLELE", "SYMBOL", *SPLICEAI]


class VcfReader:
    """Knows from a VCF's header which annotations it carries."""

    def __init__(self, file: TabFile, transcript: str = "canonical") -> None:
        self.file, self.transcript = file, transcript
        lines = (re.match("##INFO=<ID=([^,]+),(.*)", line) for line in file.header)
        self.declared = {line[1]: line[2] for line in lines if line}
        self.effect_key = next((k for k in ("CSQ", "ANN", "BCSQ") if k in self.declared), None)
        self.scores = list(score_names(self.declared))
        self.keys = [
            *self.scores,
            *(key for key in (self.effect_key, "SpliceAI") if key and key in self.declared),
            *(CLINVAR_KEYS if "CLNSIG" in self.declared else []),
        ]

    def read(self, piece: pd.DataFrame, skipped: dict[str, int]) -> pd.DataFrame:
        alleles = split_alleles(piece, VCF_KEY, self.file.path, skipped)
        record = alleles["record"].to_numpy()
        info = info_fields(piece["INFO"], self.keys, record)
        table = alleles[KEY]
        if "CLNSIG" in info:
            table = table.join(read_clinvar(piece["ID"].iloc[record].set_axis(table.index), info))
        if self.scores:
            own = {key: own_value(info[key], alleles) for key in self.scores}
            table = table.join(read_scores(pd.DataFrame(own), self.file.path))
        if self.effect_key:
            effects = self._effects(info[self.effect_key], alleles).reindex(table.index)
            table = overlay(table, effects)
        if "SpliceAI" in info:
            table = overlay(table, self._spliceai(info["SpliceAI"], alleles))
        return table

    def _effects(self, cells: pd.Series, alleles: pd.DataFrame) -> pd.DataFrame:
        names = _BCSQ
        if self.effect_key != "BCSQ":
            layout = re.search(r"(?:Format: |: ')([^\"']+)", self.declared[str(self.effect_key)])
            if not layout:
                raise InputError(f"{self.file.path} does not list the fields of {self.effect_key}.")
            names = [name.strip() for name in layout[1].split("|")]
        wanted = {*EFFECT_FIELDS, *score_names(names), "Allele", "ALLELE_NUM", "dna_change"}
        fields = self._entries(cells, names, wanted, alleles)
        fields = fields[_is_own(fields, alleles.loc[fields["row"]], str(self.effect_key))]
        effects = read_effects(fields).assign(row=fields["row"])
        best = one_effect_each(effects, ["row"], self.transcript)
        return best.join(read_scores(fields.loc[best.index], self.file.path)).set_index("row")

    def _spliceai(self, cells: pd.Series, alleles: pd.DataFrame) -> pd.DataFrame:
        fields = self._entries(cells, _SPLICEAI, _SPLICEAI, alleles)
        fields = fields[_is_own(fields, alleles.loc[fields["row"]], "SpliceAI")]
        scores = pd.DataFrame({name: numbers(fields[name], self.file.path) for name in SPLICEAI})
        by_row = scores.dropna(how="all").groupby(fields["row"])
        best = by_row.max().assign(spliceai_transcripts=by_row.size())
        return best.reindex(alleles.index).astype("float32")

    def _entries(
        self, cells: pd.Series, names: list[str], wanted: Collection[str], alleles: pd.DataFrame
    ) -> pd.DataFrame:
        """Split `a|b,c|d` into a row an entry, with the `row` of the allele that it came with."""
        lists = pc.split_pattern(pa.array(cells.mask(cells == ".")), ",")
        rows, entries = pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)
        short = pc.count_substring(entries, "|").to_numpy() < len(names) - 1
        if names is not _BCSQ and short.any():  # Only bcftools leaves out trailing fields.
            raise InputError(
                f"{self.file.path}: the {cells.name} entry of "
                f"{variant_name(alleles.iloc[rows[short][0]])} has too few fields. It is "
                "malformed, or does not match the header."
            )
        padded = pd.Series(entries, dtype="str") + "|" * len(_BCSQ)
        parts = pc.split_pattern(pa.array(padded), "|")
        fields = {
            name: pd.array(pc.list_element(parts, place), dtype="str")
            for place, name in enumerate(names)
            if name in wanted
        }
        return pd.DataFrame(fields).assign(row=rows)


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


def own_value(cells: pd.Series, alleles: pd.DataFrame) -> pd.Series:
    """Pick each allele's entry from a field that has one entry an ALT."""
    if not (commas := alleles["alts"].str.count(",")).any():
        return cells
    listed = (commas > 0) & (cells.str.count(",") == commas)
    pairs = zip(cells[listed], alleles.loc[listed, "number"], strict=True)
    own = [cell.split(",")[number] for cell, number in pairs]
    return cells.mask(listed, pd.Series(own, cells.index[listed], dtype="str"))


def info_fields(info: pd.Series, keys: Collection[str], rows: np.ndarray) -> pd.DataFrame:
    """Return the values of `KEY=value;…` pairs in the given rows.

    The text is searched once, for semicolons. A regular expression a key is several times slower.
    """
    fields = pd.DataFrame(index=pd.RangeIndex(len(rows)))
    if not keys or info.empty:
        return fields.assign(**{key: column(fields, key, "str") for key in keys})
    text = pa.array(";" + info)
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    _, offset_buffer, buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[: len(text) + 1]
    letters = np.frombuffer(buffer, np.uint8)[: offsets[-1]]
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


def _is_own(fields: pd.DataFrame, alleles: pd.DataFrame, key: str) -> pd.Series:
    """Mark the entries that describe the allele they are listed with, not one of its siblings."""
    alleles = alleles.set_axis(fields.index)
    alt, is_alone = alleles["alt"], ~alleles["alts"].str.contains(",", regex=False)
    if key == "BCSQ":
        named = extract(fields["dna_change"], ">(?P<x>[A-Za-z]+)$").str.upper()
        # An entry that names no allele holds for all, if all change the same single base.
        same_base = (alleles["ref"] + "," + alleles["alts"]).str.fullmatch(".(,.)+")
        return (named == alt) | (named.isna() & same_base) | is_alone
    named = fields["ALLELE" if key == "SpliceAI" else "Allele"].str.upper()
    is_own = named == alt
    if key == "CSQ":
        # VEP drops the first base of an indel's alleles if all of them share it.
        records = zip(alleles["ref"].tolist(), alleles["alts"].tolist(), strict=True)
        is_cut = np.array([_is_anchored(*record) for record in records], dtype=bool)
        is_own = named == alt.mask(is_cut, alt.str[1:].replace("", "-"))
        if "ALLELE_NUM" in fields:
            numbered = fields["ALLELE_NUM"] == (alleles["number"] + 1).astype("str")
            is_own = is_own.where(is_alone, numbered)
    # A record that was trimmed after annotation names its one indel in another way.
    is_only = named.groupby(fields["row"]).transform("nunique") == 1
    return is_own | (is_alone & is_only & (alleles["ref"].str.len() + alt.str.len() > 2))


def _is_anchored(ref: str, alts: str) -> bool:
    others = [alt for alt in alts.split(",") if alt != "*"]
    return all(alt[:1] == ref[0] for alt in others) and any(len(alt) != len(ref) for alt in others)
