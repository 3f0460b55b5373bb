"""The records of a VCF, with each allele's own annotations."""

import re
from collections.abc import Sequence

import pandas as pd

from phenotree.variants.io.alleles import split_alleles
from phenotree.variants.io.builds import OLD_MITOCHONDRION, contig_lengths, has_old_mitochondrion
from phenotree.variants.io.clinvar import clinvar_names, read_clinvar, read_rsids
from phenotree.variants.io.columns import KEY, SPLICEAI, overlay
from phenotree.variants.io.effects import EFFECT_FIELDS, one_effect_each, read_effects
from phenotree.variants.io.entries import EntryField
from phenotree.variants.io.genotypes import read_genotypes
from phenotree.variants.io.scanning import TabFile, info_fields
from phenotree.variants.io.scores import (
    OF_THE_ALLELE,
    numbers,
    read_scores,
    score_names,
    with_gnomad_absence,
)

VCF_KEY = ["CHROM", "POS", "REF", "ALT"]
VCF_COLUMNS = [*VCF_KEY, "ID", "FILTER", "INFO"]


class VcfReader:
    """Knows from a VCF's header which annotations it carries."""

    def __init__(
        self, file: TabFile, transcript: str = "canonical", samples: Sequence[str] = ()
    ) -> None:
        self.file, self.transcript, self.samples = file, transcript, list(samples)
        self.wanted = [*VCF_COLUMNS, *(["FORMAT", *samples] if samples else [])]
        lines = (re.match("##INFO=<ID=([^,]+),(.*)", line) for line in file.header)
        self.declared = {line[1]: line[2] for line in lines if line}
        key = next((key for key in ("CSQ", "ANN", "BCSQ") if key in self.declared), None)
        self.effects = EntryField(file, key, self.declared[key]) if key else None
        self.scores = list(score_names(self.declared))
        undeclared = ["GENEINFO", "MC"] * ("CLNSIG" in self.declared)
        self.clinvar = clinvar_names([*self.declared, *undeclared, "CLNREVSTAT", "CLNDN"])
        others = [name for name in (key, "SpliceAI", "RS") if name and name in self.declared]
        self.keys = [*self.scores, *others, *self.clinvar]
        self._has_old_mitochondrion = has_old_mitochondrion(contig_lengths(file.header))

    def read(self, piece: pd.DataFrame) -> pd.DataFrame:
        """Return every allele with its annotations, its `problem` and how its record wrote it."""
        alleles = split_alleles(piece, VCF_KEY, self.file.path)
        record = alleles["record"].to_numpy()
        written = piece[[*VCF_KEY[:3], "ID", "FILTER"]].iloc[record].set_axis(alleles.index)
        if self._has_old_mitochondrion:
            alleles.loc[written["CHROM"] == "chrM", "chrom"] = OLD_MITOCHONDRION
        info = info_fields(piece["INFO"], self.keys, record)
        table = alleles[[*KEY, "record", "problem"]].assign(
            id=written["ID"],
            input=written["CHROM"]
            + ":"
            + written["POS"]
            + " "
            + written["REF"]
            + ">"
            + alleles["alt"],
            filter=written["FILTER"],
            rsid=read_rsids(written["ID"], info.get("RS")),
        )
        if self.samples:
            calls = read_genotypes(piece, self.samples, alleles, self.file.path)
            table = table.join(calls.drop(columns="failed"))
            table["filter"] = calls["failed"].fillna(table["filter"])
        if self.clinvar:
            fields = {own: self.own_value(info[key], alleles) for key, own in self.clinvar.items()}
            table = table.join(read_clinvar(pd.DataFrame({"ID": written["ID"]} | fields)))
        if self.scores:
            own = {key: self.own_value(info[key], alleles, is_number=True) for key in self.scores}
            table = table.join(read_scores(pd.DataFrame(own), self.file.path))
        if field := self.effects:
            effects = self._effects(field, info[field.key], alleles)
            table = overlay(table, effects.reindex(table.index))
            names = [*field.names, *self.declared]
            annotated = with_gnomad_absence(table.loc[effects.index], names, self.file.header)
            table = overlay(table, annotated.filter(like="gnomad").reindex(table.index))
        if "SpliceAI" in info:
            table = overlay(table, self._spliceai(info["SpliceAI"], alleles))
        return with_gnomad_absence(table, self.declared, self.file.header)

    def own_value(
        self, cells: pd.Series, alleles: pd.DataFrame, *, is_number: bool = False
    ) -> pd.Series:
        """Pick each allele's entry from a field that has one an ALT, after REF's if Number=R."""
        number = re.search("Number=(.)", self.declared.get(str(cells.name), ""))
        kind = number[1] if number else None
        commas = alleles["alts"].str.count(",") + (kind == "R")
        if not commas.any() or not (is_number or kind in ("A", "R")):
            return cells
        listed = (commas > 0) & (cells.str.count(",") == commas)
        pairs = zip(cells[listed], alleles.loc[listed, "number"] + (kind == "R"), strict=True)
        own = pd.Series(
            [cell.split(",")[place] for cell, place in pairs], cells.index[listed], "str"
        )
        if kind in ("A", "R"):  # With too few or too many entries, none is known to be its own.
            cells = cells.mask(commas > 0)
        return cells.mask(listed, own)

    def _effects(self, field: EntryField, cells: pd.Series, alleles: pd.DataFrame) -> pd.DataFrame:
        scores, clinvar = score_names(field.names), clinvar_names(field.names)
        fields = field.own_entries(cells, alleles, {*EFFECT_FIELDS, *scores, *clinvar})
        effects = read_effects(fields).assign(row=fields["row"])
        best = one_effect_each(effects, ["row"], self.transcript)
        best = best.join(read_scores(fields.loc[best.index], self.file.path)).set_index("row")
        if names := [name for name, ours in scores.items() if ours in OF_THE_ALLELE]:
            best = best.fillna(
                read_scores(fields[names], self.file.path).groupby(fields["row"]).max()
            )
        if clinvar and not self.clinvar:
            copied = fields[list(clinvar)].rename(columns=clinvar).replace("", None)
            record = read_clinvar(copied.groupby(fields["row"]).first())
            best = best.join(record[record.columns.difference(best.columns, sort=False)])
        return best

    def _spliceai(self, cells: pd.Series, alleles: pd.DataFrame) -> pd.DataFrame:
        fields = EntryField(self.file, "SpliceAI").own_entries(cells, alleles, SPLICEAI)
        scores = pd.DataFrame({name: numbers(fields[name], self.file.path) for name in SPLICEAI})
        by_row = scores.dropna(how="all").groupby(fields["row"])
        best = by_row.max().assign(spliceai_transcripts=by_row.size())
        return best.reindex(alleles.index).astype("float32")
