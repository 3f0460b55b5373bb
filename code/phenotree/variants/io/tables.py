"""The rows of a table of variants: plain, a score's, or in one of the dialects."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.variants.io.alleles import split_alleles
from phenotree.variants.io.builds import common_build
from phenotree.variants.io.clinvar import clinvar_names, label_of, read_clinvar, read_rsids
from phenotree.variants.io.columns import KEY, by_distinct, column, variant_name
from phenotree.variants.io.dialects import build_of_cells, dialect_of
from phenotree.variants.io.effects import EFFECT_FIELDS, GENE_FIELDS, read_effects
from phenotree.variants.io.scanning import TabFile, info_fields
from phenotree.variants.io.scores import numbers, read_scores, score_names, with_missing

_KEY_NAMES = {
    "chrom": ["chrom", "chr", "chromosome", "hg19_chr"],
    "pos": ["pos", "position", "pos(1-based)", "pos(1-coor)", "hg19_pos(1-based)"],
    "ref": ["ref"],
    "alt": ["alt"],
}
_HG19 = ["hg19_chr", "hg19_pos(1-based)"]
_BUILDS = ["ncbi_build", "genome"]
# Our names for what identifies a row, and for what a sample's call adds to it.
_CALLS = {
    "id": "id",
    "rsid": "id",
    "filter": "FILTER",
    "sample": "carriers",
    "zygosity": "zygosity",
}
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
        self.header, self.dialect = file.header, dialect_of(file.columns)
        self.key = KEY if self.dialect else [self._find(role, names) for role in KEY]
        self.build_column = next((names[name] for name in _BUILDS if name in names), None)
        if stated := dict(zip(file.columns, file.first, strict=False)).get(self.build_column or ""):
            self._check_build(pd.Series([stated]))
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
        self.names = [*file.columns, *described]
        self.clinvar = clinvar_names(self.names)
        known = {*EFFECT_FIELDS, *score_names(self.names), *self.clinvar, "REF_ALLELE"}
        if "GerpRSpval" in file.columns or "GerpS" in file.columns:  # CADD's, of a whole element.
            typed.pop("gerprs", None)
        self.extras = [n for n in described if n in known and n not in file.columns]
        # "Gene" and "GENE" are symbols too, unless a field for symbols makes them identifiers.
        plain = {"gene": GENE_FIELDS, "consequence": ["Consequence", "consequence"]}
        self.respelled = {
            names[ours]: ours
            for ours, fields in plain.items()
            if ours in names and not self.dialect and set(fields).isdisjoint(file.columns)
        }
        self.respelled |= {
            typed[key]: name
            for name in _OFTEN_TYPED
            if (key := _letters(name)) in typed
            and typed[key] not in known
            and name not in file.columns
        }
        self.respelled |= {names[n]: ours for n, ours in _CALLS.items() if n in names}
        if "id" in names and "rsid" in names:
            del self.respelled[names["rsid"]]
        if self.dialect:
            self.respelled |= {names[mark.lower()]: mark for mark in self.dialect.marks}
            known |= {
                n for n in file.columns if re.fullmatch(self.dialect.others, n, re.IGNORECASE)
            }
        known |= {
            *self.respelled,
            *self.key,
            *map(str, [self.label, self.stars, self.build_column]),
        }
        self.names += self.respelled.values()
        self.wanted = [
            name
            for name in dict.fromkeys(file.columns)
            if name in known or name.endswith("_rankscore")
        ]

    def located(self, piece: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with the columns of `key`. One that has no place is put at position 0."""
        piece = piece.rename(columns=self.respelled)
        if self.build_column:
            self._check_build(piece[self.build_column])
        if "Extra" in piece:
            extras = info_fields(piece["Extra"], self.extras, np.arange(len(piece)))
            piece = piece.join(extras.fillna("").set_axis(piece.index))
        if self.key[1] == _HG19[1]:
            piece = piece.assign(**{_HG19[1]: piece[_HG19[1]].replace(".", "0")})
        return self.dialect.convert(piece, self.path) if self.dialect else piece

    def read(self, piece: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each transcript of each allele, given rows from `located`."""
        alleles = split_alleles(piece, self.key, self.path, may_lack_anchor=bool(self.dialect))
        if self.key[1] == _HG19[1]:
            alleles.loc[alleles["pos"] == 0, "problem"] = f"there is no position on {self.build}"
        fields = piece.iloc[alleles["record"]].reset_index(drop=True)
        for name in score_names(fields):
            if (odd := fields[name][fields[name].str.fullmatch(r"-?\d+,\d+")]).size:
                raise InputError(
                    f"{self.path}: {name} holds {odd.iloc[0]!r}, which may be one number or two. "
                    "Write decimals with a point."
                )
        chrom, pos, ref = (fields[name] for name in self.key[:3])
        ids = with_missing(column(fields, "id", "str"))
        table = alleles[[*KEY, "record", "problem"]].assign(
            id=ids,
            input=fields.get("input", chrom + ":" + pos + " " + ref + ">" + alleles["alt"]),
            filter=with_missing(column(fields, "FILTER", "str")),
            rsid=read_rsids(ids),
            **{
                name: with_missing(fields[name])
                for name in ("carriers", "zygosity")
                if name in fields
            },
        )
        table = table.join([read_effects(fields), read_scores(fields, self.path)])
        if self.clinvar:
            record = read_clinvar(fields[list(self.clinvar)].rename(columns=self.clinvar))
            table = table.join(record[record.columns.difference(table.columns, sort=False)])
        if self.label:
            table["label"] = _labels(fields[self.label], table, self.path)
        if self.stars:
            table["stars"] = numbers(fields[self.stars], self.path)
        return table

    def _check_build(self, cells: pd.Series) -> None:
        stated = build_of_cells(cells, self.path)
        self.build = common_build({str(self.path): self.build, f"its {self.build_column}": stated})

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
