"""Gene models from a GFF3 file: one canonical transcript a gene."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.variants.io.builds import plain_chrom
from phenotree.variants.io.columns import by_distinct
from phenotree.variants.io.scanning import TabFile, whole_numbers
from phenotree.variants.io.vcf import info_fields

_PARTS = ["exon", "CDS", "five_prime_UTR", "three_prime_UTR"]
_ATTRIBUTES = ["ID", "Parent", "Name", "gene_name", "tag"]
_COLUMNS = {"0": "chrom", "2": "kind", "6": "strand", "7": "phase"}


class GeneModels:
    """`transcripts` has a row a gene, by transcript. `parts` holds their exons, CDS and UTRs."""

    def __init__(self, path: Path) -> None:
        file = TabFile.open(path, has_names=False)
        self.path, self.build = path, file.build
        if len(file.columns) != 9:
            raise InputError(f"{path} is not GFF3: it has {len(file.columns)} columns, not 9.")
        rows = pd.concat(
            [_features(piece, path) for piece in file.pieces([*_COLUMNS, "3", "4", "8"])],
            ignore_index=True,
        )
        is_part = rows["kind"].isin(_PARTS)
        parts = rows[is_part].drop(columns=["ID", "Name", "gene_name", "tag"])
        if parts["Parent"].str.contains(",", regex=False).any():  # An exon of several transcripts.
            parts = parts.assign(Parent=parts["Parent"].str.split(",")).explode("Parent")
        owners = rows[~is_part].dropna(subset="ID").drop_duplicates("ID").set_index("ID")
        self.transcripts = _canonical(owners, parts)
        if self.transcripts.empty:
            raise InputError(
                f"{path} holds no gene with a transcript and exons. Use Ensembl's or GENCODE's "
                "GFF3, not a GTF file."
            )
        parts = parts[parts["Parent"].isin(self.transcripts.index)]
        self.parts = parts.sort_values("start").set_index("Parent").sort_index(kind="stable")

    def overlapping(self, variants: pd.DataFrame) -> pd.DataFrame:
        """Return the transcripts that any of the variants may touch."""
        is_hit = np.zeros(len(self.transcripts), dtype=bool)
        for chrom, group in variants.groupby("chrom"):
            here = (self.transcripts["chrom"] == chrom).to_numpy()
            positions, reach = np.sort(group["pos"]), group["ref"].str.len().max()
            first = np.searchsorted(positions, self.transcripts["start"][here] - reach)
            is_hit[here] = (
                np.searchsorted(positions, self.transcripts["end"][here], "right") > first
            )
        return self.transcripts[is_hit]

    def to_gff(self, transcripts: pd.DataFrame, spelling: dict[str, str]) -> str:
        """Write transcripts in the dialect that bcftools reads, each named by its row's number."""
        lines = []
        for number, one in enumerate(transcripts.itertuples()):
            biotype = "protein_coding" if one.coding_length else "lncRNA"
            gene, name = f"gene:G{number}", f"transcript:T{number}"
            rows: list[tuple] = [
                ("gene", one.start, one.end, ".", f"ID={gene};Name={number};biotype={biotype}"),
                ("mRNA", one.start, one.end, ".", f"ID={name};Parent={gene};biotype={biotype}"),
            ]
            parts = self.parts_of(one.Index)[["kind", "start", "end", "phase"]]
            rows += [(*part, f"Parent={name}") for part in parts.to_numpy().tolist()]
            lines += [
                f"{spelling[one.chrom]}\t.\t{kind}\t{start}\t{end}\t.\t{one.strand}\t{phase}\t{rest}\n"
                for kind, start, end, phase, rest in rows
            ]
        return "##gff-version 3\n" + "".join(lines)

    def parts_of(self, transcript: str) -> pd.DataFrame:
        return self.parts.loc[transcript:transcript]


def _features(piece: pd.DataFrame, path: Path) -> pd.DataFrame:
    table = piece[list(_COLUMNS)].rename(columns=_COLUMNS)
    return table.join(info_fields(piece["8"], _ATTRIBUTES, np.arange(len(piece)))).assign(
        chrom=by_distinct(table["chrom"], plain_chrom),
        start=whole_numbers(piece, "3", path),
        end=whole_numbers(piece, "4", path),
    )


def _canonical(owners: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """Prefer MANE Select, then Ensembl's canonical, then the longest coding sequence."""
    lengths = (parts["end"] - parts["start"] + 1).groupby([parts["Parent"], parts["kind"]]).sum()
    lengths = lengths.unstack().reindex(columns=["CDS", "exon"]).dropna(subset="exon").fillna(0)
    transcripts = owners[owners.index.isin(lengths.index) & owners["Parent"].isin(owners.index)]
    names = owners["Name"].fillna(owners["gene_name"]).fillna(owners.index.to_series())
    ranked = transcripts.assign(
        gene=transcripts["Parent"].map(names),
        is_mane=transcripts["tag"].str.contains("MANE.Select"),
        is_canonical=transcripts["tag"].str.contains("Ensembl_canonical"),
        coding_length=lengths["CDS"].reindex(transcripts.index),
        length=lengths["exon"].reindex(transcripts.index),
    ).sort_values(["is_mane", "is_canonical", "coding_length", "length"], ascending=False)
    kept = ["gene", "chrom", "start", "end", "strand", "coding_length"]
    return ranked.drop_duplicates("Parent")[kept]
