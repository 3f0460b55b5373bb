"""INFO fields that list an entry for each allele and transcript: CSQ, ANN, BCSQ and SpliceAI."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.variants.io.builds import plain_chrom
from phenotree.variants.io.columns import SPLICEAI, variant_name
from phenotree.variants.io.scanning import TabFile, info_fields

_LAYOUTS = {
    "BCSQ": [
        "Consequence", "gene", "transcript", "biotype", "strand", "amino_acid_change", "dna_change",
    ],
    "SpliceAI": ["Allele", "SYMBOL", *SPLICEAI],
}  # fmt: skip
_OWNERS = {"Allele", "ALLELE_NUM", "dna_change"}


class EntryField:
    """One such field of a file. `names` are the parts of each of its entries."""

    def __init__(self, file: TabFile, key: str, declaration: str = "") -> None:
        self.file, self.key = file, key
        if key in _LAYOUTS:
            self.names = _LAYOUTS[key]
        elif layout := re.search(r"(?:Format: |: ')([^\"']+)", declaration):
            self.names = [name.strip() for name in layout[1].split("|")]
        else:
            raise InputError(f"{file.path} does not list the fields of {key}.")

    def own_entries(
        self, cells: pd.Series, alleles: pd.DataFrame, wanted: Collection[str]
    ) -> pd.DataFrame:
        """Split `a|b,c|d` into a row an entry, with the `row` of the allele that it describes."""
        if self.key == "BCSQ":
            cells = self._with_pointers_followed(cells, alleles)
        lists = pc.split_pattern(pa.array(cells.mask(cells == ".")), ",")
        rows, entries = pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)
        short = pc.count_substring(entries, "|").to_numpy() < len(self.names) - 1
        if self.key == "BCSQ":  # Only bcftools leaves out trailing fields.
            entries = pa.array(pd.Series(entries, dtype="str") + "|" * len(self.names))
        elif short.any():
            raise InputError(
                f"{self.file.path}: the {self.key} entry of "
                f"{variant_name(alleles.iloc[rows[short][0]])} has too few fields. It is "
                "malformed, or does not match the header."
            )
        parts = pc.split_pattern(entries, "|")
        fields = pd.DataFrame(
            {
                name: pd.array(pc.list_element(parts, place), dtype="str")
                for place, name in enumerate(self.names)
                if name in wanted or name in _OWNERS
            }
        ).assign(row=rows)
        owners = alleles.iloc[rows].set_axis(fields.index)
        return fields[
            _is_bcftools_own(fields, owners)
            if self.key == "BCSQ"
            else _is_own(fields, owners, is_vep=self.key == "CSQ")
        ]

    def _with_pointers_followed(self, cells: pd.Series, alleles: pd.DataFrame) -> pd.Series:
        """`@110` points to the record that holds the joint effect of several changes."""
        if not (points := cells.str.contains(r"(?:^|,)@\d")).any():
            return cells
        followed = [
            ",".join([cell, *self._joint_effects[chrom, str(pos)]])
            for cell, chrom, pos in zip(
                cells[points], alleles["chrom"][points], alleles["pos"][points], strict=True
            )
        ]
        return cells.mask(points, pd.Series(followed, cells.index[points], dtype="str"))

    @cached_property
    def _joint_effects(self) -> dict[tuple[str, str], list[str]]:
        """By each place that they involve. A pointer may lead to any piece of the file."""
        effects = defaultdict(list)
        for piece in self.file.pieces(["CHROM", "INFO"]):
            cells = info_fields(piece["INFO"], ["BCSQ"], np.arange(len(piece)))["BCSQ"]
            is_joint = cells.str.contains(r"[A-Za-z]\+\d")
            for chrom, cell in zip(piece["CHROM"][is_joint], cells[is_joint], strict=True):
                for entry in cell.split(","):
                    if len(places := re.findall(r"(\d+)[A-Za-z]+>", entry.split("|")[-1])) > 1:
                        for pos in places:
                            effects[plain_chrom(chrom), pos].append(entry)
        return effects


def _is_bcftools_own(fields: pd.DataFrame, alleles: pd.DataFrame) -> pd.Series:
    is_own = ~alleles["alts"].str.contains(",", regex=False)
    if is_own.all():
        return is_own
    several, changes = alleles[~is_own], fields["dna_change"][~is_own].str.upper()
    own = several["pos"].astype("str") + several["ref"] + ">" + several["alt"]
    is_named = [change in text.split("+") for change, text in zip(own, changes, strict=True)]
    # An entry that names no allele holds for all, if all change the same single base.
    same_base = (several["ref"] + "," + several["alts"]).str.fullmatch(".(,.)+")
    is_own[several.index] = np.array(is_named) | ((changes == "") & same_base)
    return is_own


def _is_own(fields: pd.DataFrame, alleles: pd.DataFrame, *, is_vep: bool) -> pd.Series:
    """Mark the entries that describe the allele they are listed with, not one of its siblings."""
    named, is_alone = fields["Allele"].str.upper(), ~alleles["alts"].str.contains(",", regex=False)
    is_snv = alleles["ref"].str.len() + alleles["alt"].str.len() == 2
    expected = alleles["alt"].to_numpy(object, copy=True)
    if is_vep:
        hard = np.flatnonzero(~(is_alone & is_snv))
        records = alleles[["ref", "alts", "number"]].iloc[hard].to_numpy().tolist()
        texts = named.iloc[hard].to_numpy(object)
        for places in pd.Series(hard).groupby(fields["row"].to_numpy()[hard]).indices.values():
            ref, alts, number = records[places[0]]
            expected[hard[places]] = _vep_name(ref, alts, number, set(texts[places]))
    is_own = named == expected
    if "ALLELE_NUM" in fields:
        numbered = fields["ALLELE_NUM"] == (alleles["number"] + 1).astype("str")
        is_own = is_own.where(is_alone, numbered)
    # A record that was trimmed after annotation names its one indel in another way.
    is_only = named.groupby(fields["row"]).transform("nunique") == 1
    return is_own | (is_alone & is_only & ~is_snv)


def _vep_name(ref: str, alts: str, number: int, listed: set[str]) -> str | None:
    """Return VEP's name for an allele, or None if its entries cannot be told from a sibling's.

    VEP drops the first base of an indel's alleles if all have it. With --minimal it trims each
    allele fully. The names that the entries list show which it did.
    """
    alleles = alts.split(",")
    real = [alt for alt in alleles if alt != "*"]
    is_cut = all(alt[:1] == ref[0] for alt in real) and any(len(alt) != len(ref) for alt in real)
    usual = [(alt[1:] or "-") if is_cut and alt != "*" else alt for alt in alleles]
    schemes = [usual, [_minimal(ref, alt) for alt in alleles]]
    possible = (
        [names for names in schemes if set(names) - {"*"} == listed - {"*"}][:1]
        or [names for names in schemes if listed <= set(names)]
        or [usual]
    )
    found = {names[number] if names.count(names[number]) == 1 else None for names in possible}
    return found.pop() if len(found) == 1 else None


def _minimal(ref: str, alt: str) -> str:
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return alt or "-"
