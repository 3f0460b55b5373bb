"""Call consequences with bcftools csq, and place each variant among its transcript's exons."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.variants.annotation.genes import GeneModels
from phenotree.variants.annotation.reference import Reference
from phenotree.variants.io.alleles import changed_span
from phenotree.variants.io.columns import EFFECT, KEY, PLACE, by_distinct
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.terms import most_severe, standard_terms
from phenotree.variants.io.vcf import VCF_COLUMNS, VcfReader

# Each call gets a process of its own. bcftools remembers the last position of one call, and would
# refuse the next as unsorted.
_CSQ = "import sys, pysam.bcftools; pysam.bcftools.csq(*sys.argv[1:], catch_stdout=False)"


def call_consequences(
    variants: pd.DataFrame, reference: Reference, genes: GeneModels
) -> pd.DataFrame:
    """Return the effects of normalised variants, missing for those that touch no gene."""
    # bcftools reads its whole GFF3 on every call, so it is given only the genes that matter.
    transcripts = genes.overlapping(variants)
    if transcripts.empty:
        return pd.DataFrame(index=variants.index)
    distinct = variants[KEY].drop_duplicates().sort_values(KEY)
    called = _run_csq(distinct, reference, genes, genes.to_gff(transcripts, reference.spelling))
    called = called.dropna(subset=["consequence", "gene"]).reset_index(drop=True)
    owners = transcripts.iloc[called["gene"].astype(int)]
    places, terms = np.full((len(called), 3), np.nan), called["terms"].to_numpy(object, copy=True)
    first, last = changed_span(called)
    for name, rows in called.groupby(owners.index.to_numpy()).indices.items():
        exons = genes.parts_of(name).query("kind == 'exon'")
        places[rows], added = _place(first[rows], last[rows], exons)
        terms[rows] += added
    called["terms"] = by_distinct(pd.Series(terms, dtype="str"), standard_terms)
    called = called.assign(
        gene=owners["gene"].array,
        transcript=owners.index.str.replace("^(transcript:|rna-)", "", regex=True),
        consequence=by_distinct(called["terms"], most_severe),
        protein_length=(owners["coding_length"].to_numpy() // 3 - 1).clip(0),
        exon=places[:, 0],
        exon_count=places[:, 1],
        splice_distance=places[:, 2],
    ).astype(dict.fromkeys(PLACE, "float32"))
    return variants[KEY].merge(called, how="left", on=KEY)[EFFECT].set_axis(variants.index)


def _run_csq(
    variants: pd.DataFrame, reference: Reference, genes: GeneModels, gff: str
) -> pd.DataFrame:
    chroms = by_distinct(variants["chrom"], reference.spelling.get)
    with tempfile.TemporaryDirectory() as folder:
        models, given, called = (Path(folder, name) for name in ("genes.gff3", "in.vcf", "out.vcf"))
        models.write_text(gff, encoding="utf-8")
        with given.open("w", encoding="utf-8") as file:
            file.write("##fileformat=VCFv4.2\n")
            file.writelines(f"##contig=<ID={name}>\n" for name in chroms.unique())
            file.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
            rows = zip(chroms.tolist(), *(variants[n].tolist() for n in KEY[1:]), strict=True)
            file.writelines("{}\t{}\t.\t{}\t{}\t.\t.\t.\n".format(*row) for row in rows)
        options = ["--local-csq", "--force", "--trim-protein-seq", "2", "-v", "0"]
        paths = ["-f", reference.path, "-g", models, "-o", called, given]
        command = [sys.executable, "-P", "-c", _CSQ, *options, *map(str, paths)]
        if (run := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            raise InputError(
                f"bcftools cannot call consequences from {genes.path} and {reference.path}: "
                f"{run.stderr.strip().rpartition('SamtoolsError: ')[2]}"
            )
        result = TabFile.open(called)
        reader = VcfReader(result)
        return pd.concat([reader.read(piece, {}) for piece in result.pieces(VCF_COLUMNS)])


def _place(
    first: np.ndarray, last: np.ndarray, exons: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return each span's exon or intron, the count of exons, and the distance to a splice site.

    The distance is 1 at an intron's first and last base, and -1 at an exon's. Also return the
    terms that VEP would add, so that a model trained on VEP's terms meets the same ones.
    """
    starts, ends = exons["start"].to_numpy(), exons["end"].to_numpy()
    if exons["strand"].iloc[0] == "-":
        starts, ends, first, last = -ends[::-1], -starts[::-1], -last, -first
    number = np.searchsorted(starts, first, side="right").clip(1)
    start, end = starts[number - 1], ends[number - 1]
    is_last = number == len(starts)
    in_intron = (first > end) & ~is_last
    after_donor, before_acceptor = first - end, starts[number % len(starts)] - last
    in_exon = np.fmin(
        np.where(number > 1, first - start + 1, np.nan), np.where(is_last, np.nan, end - last + 1)
    )
    # A span that crosses a junction is at distance 0.
    distance = np.where(
        in_intron, np.minimum(after_donor, before_acceptor).clip(0), -in_exon.clip(0)
    )
    rules = {
        "&intron": distance > 2,
        "&splice_donor_5th_base": (after_donor <= 5) & (last - end >= 5),
        "&splice_donor_region": (after_donor <= 6) & (last - end >= 3),
        "&splice_polypyrimidine_tract": (before_acceptor <= 17) & (before_acceptor >= 3),
    }
    added = np.full(len(first), "", dtype=object)
    for term, applies in rules.items():
        added[applies & in_intron] += term
    return np.column_stack([number, np.full(len(first), len(starts)), distance]), added
