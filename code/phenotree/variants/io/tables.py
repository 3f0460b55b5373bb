"""The rows of a VEP, CADD or dbNSFP table, or of a plain table of variants."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.variants.io.alleles import split_alleles
from phenotree.variants.io.clinvar import label_of
from phenotree.variants.io.columns import KEY, by_distinct, column, extract, variant_name
from phenotree.variants.io.effects import EFFECT_FIELDS, GENE_FIELDS, read_effects
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.scores import numbers, read_scores, score_names, with_missing
from phenotree.variants.io.vcf import info_fields

_KEY_NAMES = {
    "chrom": ["chrom", "chr", "chromosome", "hg19_chr"],
    "pos": ["pos", "position", "pos(1-based)", "pos(1-coor)", "hg19_pos(1-based)"],
    "ref": ["ref"],
    "alt": ["alt"],
}
_HG19 = ["hg19_chr", "hg19_pos(1-based)"]
_VEP_KEY = ["Uploaded_variation", "Location", "Allele"]
_LABELS, _STARS = ["label", "binarized_label", "pathogenic"], ["stars", "review_stars"]
# VEP's names for what people also type by hand, in another case or with spaces.
_OFTEN_TYPED = [
    "SYMBOL", "Amino_acids", "Protein_position", "EXON", "INTRON", "HGVSc", "PolyPhen", "phyloP",
    "phastCons", "GERP_RS", "CADD_RAW", "CADD_PHRED", "gnomAD_AF", "gnomAD_AC", "gnomAD_AN",
    "gnomAD_HN", "gnomAD_nhomalt",
    *(f"SpliceAI_pred_DS_{kind}" for kind in ("AG", "AL", "DG", "DL")),
]  # fmt: skip


class TableReader:
    """Knows from a table's header where its variants are, and on which build."""

    def __init__(self, file: TabFile, build: str | None = None) -> None:
        self.path, self.build = file.path, file.build
        names = {name.lower(): name for name in reversed(file.columns)}
        self.is_vep_output = set(_VEP_KEY) <= set(file.columns)
        self.key = KEY if self.is_vep_output else [self._find(role, names) for role in KEY]
        # dbNSFP 2 is on GRCh37. Later ones are on GRCh38, and give GRCh37's places beside.
        self.is_lifted = False
        if self.key[1] in ("pos(1-coor)", _HG19[1]):
            self.build = self.build or "GRCh37"
        elif self.key[1] == "pos(1-based)" and _HG19[1] in names:
            self.build = self.build or "GRCh38"
            if build == "GRCh37" != self.build:
                self.key, self.build, self.is_lifted = [*_HG19, *self.key[2:]], build, True
        typed = {_letters(name): name for name in reversed(file.columns)}
        self.label, self.stars = (
            next((typed[key] for key in map(_letters, role) if key in typed), None)
            for role in (_LABELS, _STARS)
        )
        described = [found[1] for line in file.header if (found := re.match(r"## (\S+) : ", line))]
        known = {*EFFECT_FIELDS, *score_names([*file.columns, *described]), "REF_ALLELE"}
        self.extras = [n for n in described if n in known and n not in file.columns]
        # "Gene" and "GENE" are symbols too, unless a field for symbols makes them identifiers.
        plain = {"gene": GENE_FIELDS, "consequence": ["Consequence", "consequence"]}
        self.respelled = {
            names[ours]: ours
            for ours, fields in plain.items()
            if ours in names and not self.is_vep_output and set(fields).isdisjoint(file.columns)
        }
        self.respelled |= {
            typed[key]: name
            for name in _OFTEN_TYPED
            if (key := _letters(name)) in typed
            and typed[key] not in known
            and name not in file.columns
        }
        known |= {*self.respelled, *self.key, *_VEP_KEY, "Extra", str(self.label), str(self.stars)}
        self.wanted = [
            name
            for name in dict.fromkeys(file.columns)
            if name in known or name.endswith("_rankscore")
        ]

    def located(self, piece: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that have a place, with the columns of `key`."""
        if not self.is_vep_output:
            return piece[piece[self.key[1]] != "."] if self.key[1] == _HG19[1] else piece
        if "Extra" in piece:
            extras = info_fields(piece["Extra"], self.extras, np.arange(len(piece)))
            piece = piece.join(extras.fillna("").set_axis(piece.index))
        ref = with_missing(column(piece, "REF_ALLELE", "str").replace("-", "_")).replace("_", "-")
        ref = ref.fillna(extract(piece["Uploaded_variation"], r"_\d+_(?P<x>[ACGT]+|-)/"))
        if ref.isna().any():
            raise InputError(
                f"{self.path} does not give the REF of {piece['Location'][ref.isna()].iloc[0]}. "
                "Run VEP with --vcf, or with --show_ref_allele."
            )
        return piece.assign(
            chrom=extract(piece["Location"], "^(?P<x>[^:]+)"),
            pos=extract(piece["Location"], r":(?P<x>[^-]+)").fillna(""),
            ref=ref,
            alt=piece["Allele"],
        )

    def read(self, piece: pd.DataFrame, skipped: dict[str, int]) -> pd.DataFrame:
        """Return a row for each transcript of each variant, given rows from `located`."""
        alleles = split_alleles(piece, self.key, self.path, skipped)
        fields = piece.iloc[alleles["record"]].reset_index(drop=True)
        fields = fields.rename(columns=self.respelled)
        for name in score_names(fields):
            if (odd := fields[name][fields[name].str.fullmatch(r"-?\d+,\d+")]).size:
                raise InputError(
                    f"{self.path}: {name} holds {odd.iloc[0]!r}, which may be one number or two. "
                    "Write decimals with a point."
                )
        table = alleles[KEY].join([read_effects(fields), read_scores(fields, self.path)])
        if self.label:
            table["label"] = _labels(fields[self.label], table, self.path)
        if self.stars:
            table["stars"] = numbers(fields[self.stars], self.path)
        return table

    def _find(self, role: str, names: dict[str, str]) -> str:
        for name in _KEY_NAMES[role]:
            if name in names:
                return names[name]
        raise InputError(
            f"{self.path} is not a VCF (it has no tab-separated #CHROM line), and as a table it "
            f"has no column {role!r}. Its columns are {listing(n[:30] for n in names.values())}."
        )


def _letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _labels(cells: pd.Series, table: pd.DataFrame, path: Path) -> pd.Series:
    plain = {"1": 1.0, "1.0": 1.0, "true": 1.0, "0": 0.0, "0.0": 0.0, "false": 0.0}
    cells = with_missing(cells).str.lower()
    labels = by_distinct(cells, lambda cell: plain.get(cell, label_of(cell)), "float32")
    unread = labels.isna() & cells.notna() & ~cells.str.contains("uncertain|conflicting|vus")
    if unread.any():
        raise InputError(
            f"{path}: {variant_name(table[unread].iloc[0])} has the label "
            f"{cells[unread].iloc[0]!r}. Use 1 for pathogenic, 0 for benign, or leave it empty."
        )
    return labels
