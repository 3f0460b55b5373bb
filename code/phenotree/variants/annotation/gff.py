"""Read the transcripts of a GFF3 file, and their accessions in MANE's summary table."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.variants.io.builds import plain_chrom
from phenotree.variants.io.columns import by_distinct, extract
from phenotree.variants.io.effects import DOUBTFUL
from phenotree.variants.io.scanning import TabFile, info_fields, whole_numbers

_TYPES = ["biotype", "transcript_type", "transcript_biotype"]
_ATTRIBUTES = ["ID", "Parent", "Name", "gene_name", "tag", "transcript_id", "version", *_TYPES]
_COLUMNS = {"0": "chrom", "2": "kind", "3": "start", "4": "end", "6": "strand", "7": "phase"}
_MANE = ["RefSeq_nuc", "Ensembl_nuc", "RefSeq_prot", "Ensembl_prot"]


def read_gff(file: TabFile, mane: Path | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the transcripts, and their exons in the same order, each from its 5′ end.

    Positions are multiplied by the strand, so that they rise along every transcript.
    """
    if len(file.columns) != 9:
        raise InputError(f"{file.path} is not GFF3: it has {len(file.columns)} columns, not 9.")
    pieces = [_features(piece, file.path) for piece in file.pieces([*_COLUMNS, "8"])]
    owners, parts = (pd.concat(side, ignore_index=True) for side in zip(*pieces, strict=True))
    owners = owners.dropna(subset="ID").drop_duplicates("ID").set_index("ID")
    is_exon = parts["kind"] == "exon"
    has_exons = owners.index.isin(parts["Parent"][is_exon].unique())
    listed = owners[has_exons & owners["Parent"].isin(owners.index)]
    if listed.empty:
        raise InputError(
            f"{file.path} holds no gene with a transcript and exons. Use Ensembl's or GENCODE's "
            "GFF3, not a GTF file."
        )
    parts = parts.assign(row=listed.index.get_indexer(parts["Parent"]))
    parts = parts[parts["row"] >= 0].drop(columns="Parent").sort_values(["row", "start"])
    exons = parts[parts["kind"] == "exon"].drop_duplicates(["row", "start"])
    by_row = exons.assign(length=exons["end"] - exons["start"] + 1).groupby("row")
    coding = parts[parts["kind"] == "CDS"]
    coding = coding.assign(length=coding["end"] - coding["start"] + 1).groupby("row")
    symbols = owners["gene_name"].fillna(owners["Name"]).fillna(owners.index.to_series())
    listed = listed.reset_index()
    names = listed["ID"].str.replace("^(transcript:|rna-)", "", regex=True)
    accession = listed["transcript_id"].fillna(names)
    is_bare = ~accession.str.contains(r"\.\d+$") & listed["version"].notna()
    tags = listed["tag"].fillna("")
    transcripts = pd.DataFrame(
        {
            "transcript": names,
            "accession": accession.mask(is_bare, accession + "." + listed["version"]),
            "protein": coding["protein"].first().reindex(listed.index),
            "gene": by_distinct(listed["Parent"].map(symbols), unquote),
            "chrom": listed["chrom"],
            "strand": listed["strand"],
            "exon_count": by_row.size(),
            "coding_start": coding["start"].min(),
            "coding_end": coding["end"].max(),
            "coding_length": coding["length"].sum(),
            "phase": coding["phase"].first(),
            "is_mane": tags.str.contains("MANE.Select"),
            "is_doubtful": (tags + listed[_TYPES].bfill(axis=1).iloc[:, 0].fillna("")).str.contains(
                DOUBTFUL
            ),
        }
    )
    counts = ["coding_start", "coding_end", "coding_length", "phase"]
    transcripts[counts] = transcripts[counts].fillna(0).astype("int64")
    transcripts = _with_mane(transcripts, mane)
    # One a gene: MANE Select, else Ensembl's or RefSeq's choice, else the longest coding sequence.
    ranks = [
        by_row["length"].sum(),
        transcripts["coding_length"],
        tags.str.contains("Ensembl_canonical|RefSeq.Select"),
        transcripts["is_mane"],
    ]
    order = np.lexsort([-rank.to_numpy(int) for rank in ranks])
    transcripts["is_canonical"] = ~listed["Parent"].iloc[order].duplicated()
    return transcripts, exons[["start", "end"]].astype("int32").reset_index(drop=True)


def unversioned(accessions: pd.Series) -> pd.Series:
    return accessions.str.replace(r"\.\d+$", "", regex=True)


def _features(piece: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return what may be genes and transcripts, and then the exons and coding segments."""
    strand = np.where(piece["6"] == "-", -1, 1)
    ends = [strand * whole_numbers(piece, name, path).to_numpy() for name in "34"]
    is_part = piece["2"].isin(["exon", "CDS"]).to_numpy()
    is_owner = ~is_part & ~piece["2"].str.contains("UTR|codon|region").to_numpy()
    owners = info_fields(piece["8"][is_owner], _ATTRIBUTES, np.arange(is_owner.sum())).assign(
        chrom=by_distinct(piece["0"][is_owner], plain_chrom).array, strand=strand[is_owner]
    )
    parts = info_fields(piece["8"], ["Parent", "protein_id"], np.flatnonzero(is_part)).assign(
        kind=piece["2"][is_part].array,
        start=np.minimum(*ends)[is_part],
        end=np.maximum(*ends)[is_part],
        phase=extract(piece["7"][is_part], "(?P<x>[012])").astype("float32").array,
    )
    if parts["Parent"].str.contains(",", regex=False).any():  # An exon of several transcripts.
        parts = parts.assign(Parent=parts["Parent"].str.split(",")).explode("Parent")
    return owners, parts.rename(columns={"protein_id": "protein"}).astype({"Parent": "str"})


def _with_mane(transcripts: pd.DataFrame, path: Path | None) -> pd.DataFrame:
    """Add MANE's four accessions to each transcript that is one of its own, in version too."""
    found = pd.DataFrame(columns=[*_MANE, "MANE_status"], dtype="str")
    if path:
        file = TabFile.open(path)
        if missing := [name for name in found if name not in file.columns]:
            raise InputError(f"{path} is not MANE's summary table: it lacks {listing(missing)}.")
        rows = pd.concat([found, *file.pieces(list(found))])
        keys = [rows[name] for name in _MANE[:2]]
        found = pd.concat([rows.set_index(key) for key in [*keys, *map(unversioned, keys)]])
    found = found[~found.index.duplicated()].reindex(transcripts["accession"])
    found = found.set_axis(transcripts.index)
    return transcripts.assign(
        **{name.lower(): found[name] for name in _MANE},
        is_mane=transcripts["is_mane"] | (found["MANE_status"] == "MANE Select"),
    )
