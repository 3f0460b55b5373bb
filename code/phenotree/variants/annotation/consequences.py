"""Call consequences with bcftools csq, and place each variant among its transcript's exons."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.variants.annotation.genes import GeneModels
from phenotree.variants.annotation.nomenclature import hgvs_names
from phenotree.variants.annotation.reference import Reference
from phenotree.variants.io.alleles import changed_span, split_alleles
from phenotree.variants.io.columns import EFFECT, KEY, PLACE, by_distinct
from phenotree.variants.io.effects import EFFECT_FIELDS, one_effect_each, read_effects
from phenotree.variants.io.entries import EntryField
from phenotree.variants.io.scanning import TabFile, info_fields
from phenotree.variants.io.terms import most_severe, severity, standard_terms
from phenotree.variants.io.vcf import VCF_COLUMNS, VCF_KEY

# Each call gets a process of its own. bcftools remembers the last position of one call, and would
# refuse the next as unsorted.
_CSQ = "import sys, pysam.bcftools; pysam.bcftools.csq(*sys.argv[1:], catch_stdout=False)"
#: Further into an intron than this, a variant is intronic and no more, so bcftools is not asked.
_NEAR_AN_EXON = 30
_CALLED = ["terms", "aa_ref", "aa_alt", "protein_pos"]
# The terms that VEP would add, so that a model trained on VEP's terms meets the same ones.
_ADDED = ["intron", "splice_donor_5th_base", "splice_donor_region", "splice_polypyrimidine_tract"]


def call_consequences(
    variants: pd.DataFrame, reference: Reference, genes: GeneModels
) -> pd.DataFrame:
    """Return the effects of those normalised variants that touch a gene."""
    places, rows = genes.overlapping(variants)
    if not len(places):
        return pd.DataFrame(index=variants.index[:0])
    pairs = variants[KEY].iloc[places].reset_index(drop=True).assign(place=places, row=rows)
    exon, distance, added = _place(*changed_span(pairs), rows, genes)
    is_near = ~(distance > _NEAR_AN_EXON + pairs["alt"].str.len().to_numpy())
    effects = _call_near_exons(pairs[is_near], reference, genes).reindex(pairs.index)
    is_coding = genes.coding_length[rows] > 0
    deep = pd.array(["non_coding", "intron"], dtype="str").take(is_coding.astype(int))
    terms = by_distinct(effects["terms"].where(is_near, deep) + added, standard_terms)
    owners = genes.transcripts[["gene", "transcript", "is_mane", "is_doubtful"]].iloc[rows]
    effects = pd.concat([pairs, effects, owners.set_axis(pairs.index)], axis=1).assign(
        terms=terms,
        consequence=by_distinct(terms, most_severe),
        protein_length=(genes.coding_length[rows] // 3 - 1).clip(0),
        exon=exon,
        exon_count=genes.exon_count[rows],
        splice_distance=distance,
        is_canonical=True,
        is_coding=is_coding,
    )
    best = one_effect_each(
        effects if terms.notna().all() else effects[terms.notna()], ["place"], "canonical"
    )
    best = best.join(hgvs_names(best, best["row"].to_numpy(), genes, reference))
    best = best.set_index("place")[EFFECT].astype(dict.fromkeys(PLACE, "float32"))
    return best.set_axis(variants.index[best.index])


def _call_near_exons(pairs: pd.DataFrame, reference: Reference, genes: GeneModels) -> pd.DataFrame:
    """Return bcftools' most severe entry for each pair of a variant and a transcript."""
    if pairs.empty:
        return read_effects(pd.DataFrame(index=pairs.index))[_CALLED]
    runs = [
        entries
        for is_mitochondrial, own in pairs.groupby(pairs["chrom"] == "MT")
        for entries in _run_csq(own, reference, genes, "2" if is_mitochondrial else "0")
    ]
    called = pd.concat(runs, ignore_index=True)
    called = called.iloc[np.argsort(severity(called["consequence"]), kind="stable")]
    called = called.drop_duplicates(["place", "row"])
    return pairs.merge(called, how="left", on=["place", "row"])[_CALLED].set_axis(pairs.index)


def _run_csq(
    pairs: pd.DataFrame, reference: Reference, genes: GeneModels, genetic_code: str
) -> Iterator[pd.DataFrame]:
    variants = pairs.drop_duplicates("place").sort_values(KEY)
    chroms = by_distinct(variants["chrom"], reference.spelling.get)
    with tempfile.TemporaryDirectory() as folder:
        models, given, called = (Path(folder, name) for name in ("genes.gff3", "in.vcf", "out.vcf"))
        # bcftools reads its whole GFF3 on every call, so it is given only the genes that matter.
        models.write_text(genes.to_gff(np.unique(pairs["row"]), reference.spelling), "utf-8")
        with given.open("w", encoding="utf-8") as file:
            file.write("##fileformat=VCFv4.2\n")
            file.writelines(f"##contig=<ID={name}>\n" for name in chroms.unique())
            file.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
            cells = (variants[name].tolist() for name in ("pos", "place", "ref", "alt"))
            rows = zip(chroms.tolist(), *cells, strict=True)
            file.writelines("{}\t{}\t{}\t{}\t{}\t.\t.\t.\n".format(*row) for row in rows)
        options = ["--local-csq", "--force", "--trim-protein-seq", "2", "-v", "0"]
        paths = ["-C", genetic_code, "-f", reference.path, "-g", models, "-o", called, given]
        command = [sys.executable, "-P", "-c", _CSQ, *options, *map(str, paths)]
        if (run := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            raise InputError(
                f"bcftools cannot call consequences from {genes.path} and {reference.path}: "
                f"{run.stderr.strip().rpartition('SamtoolsError: ')[2]}"
            )
        result = TabFile.open(called)
        for piece in result.pieces(VCF_COLUMNS):
            alleles = split_alleles(piece, VCF_KEY, called)
            cells = info_fields(piece["INFO"], ["BCSQ"], np.arange(len(piece)))["BCSQ"]
            fields = EntryField(result, "BCSQ").own_entries(cells, alleles, EFFECT_FIELDS)
            fields = fields[fields["gene"] != ""]
            yield read_effects(fields)[[*_CALLED, "consequence"]].assign(
                place=piece["ID"].astype(int).to_numpy()[fields["row"]],
                row=fields["gene"].astype(int),
            )


def _place(
    first: np.ndarray, last: np.ndarray, rows: np.ndarray, genes: GeneModels
) -> tuple[np.ndarray, np.ndarray, pd.Series]:
    """Return each span's exon or intron, its distance to a splice site, and the terms to add.

    The distance is 1 at an intron's first and last base, and -1 at an exon's.
    """
    is_reverse = genes.strand[rows] < 0
    first, last = np.where(is_reverse, -last, first), np.where(is_reverse, -first, last)
    exon = genes.exon_at(rows, first)
    number = exon - genes.first_exon[rows] + 1
    start, end, is_last = genes.starts[exon], genes.ends[exon], exon == genes.last_exon[rows]
    in_intron = (first > end) & ~is_last
    after_donor, before_acceptor = first - end, genes.starts[exon + ~is_last] - last
    in_exon = np.fmin(
        np.where(number > 1, first - start + 1, np.nan), np.where(is_last, np.nan, end - last + 1)
    )
    # A span that crosses a junction is at distance 0.
    distance = np.where(
        in_intron, np.minimum(after_donor, before_acceptor).clip(0), -in_exon.clip(0)
    )
    rules = [
        distance > 2,
        (after_donor <= 5) & (last - end >= 5),
        (after_donor <= 6) & (last - end >= 3),
        (before_acceptor <= 17) & (before_acceptor >= 3),
    ]
    bits = pd.Series(in_intron * sum(applies << bit for bit, applies in enumerate(rules)))
    added = by_distinct(
        bits, lambda set_: "".join(f"&{term}" for bit, term in enumerate(_ADDED) if set_ >> bit & 1)
    )
    return number, distance, added
