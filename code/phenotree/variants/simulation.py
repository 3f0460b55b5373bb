"""A small simulated genome, with variants and every annotation source in its real format.

Nothing here describes a real gene. Each gene has its own proportion of pathogenic missense
variants, which no feature states, so a random split leaks here as it does on ClinVar.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from phenotree.core.imports import require
from phenotree.core.seeds import stream
from phenotree.variants.io.alleles import reverse_complement
from phenotree.variants.io.amino_acids import STANDARD_CODE
from phenotree.variants.io.builds import SIMULATED
from phenotree.variants.io.columns import KEY

# Every gene has the same plan: 3 exons, of which the first and last hold an untranslated end.
_SPAN, _EXONS, _CDS = (
    1200,
    [(200, 380), (480, 630), (730, 940)],
    [(230, 380), (480, 630), (730, 880)],
)
_CODING = [place for start, end in _CDS for place in range(start, end)]
_SPLICE_SITES = {380: "G", 381: "T", 478: "A", 479: "G", 630: "G", 631: "T", 728: "A", 729: "G"}
_HARM = {"truncating": 4.5, "splice": 4.0, "missense": -0.3, "quiet": -4.0}


@dataclass(frozen=True)
class Simulation:
    clinvar: Path
    #: By the names that `annotate` takes.
    sources: dict[str, list[Path]]
    #: Variants that are not in `clinvar`, as a VCF.
    sample: Path
    #: Every variant, with the values that were written to the sources.
    truth: pd.DataFrame


def simulate_sources(
    folder: str | Path, *, n_genes: int = 60, per_gene: int = 70, random_state: int | None = 0
) -> Simulation:
    """Write a simulated genome, its variants and every kind of source, and say where each is.

    Parameters
    ----------
    folder
        Where the files go.
    n_genes, per_gene
        The number of genes, and of variants drawn in each.
    random_state
        The seed.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=2, per_gene=20)
    >>> files.clinvar.name
    'SimGenome1.clinvar.vcf.gz'
    >>> folder.cleanup()
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    rng = stream(random_state, "simulated variants")
    sequences, gff, tables, tracks = {"1": "", "2": ""}, [], [], []
    for number in range(n_genes):
        chrom, strand, gene = "12"[2 * number >= n_genes], "+-"[number % 2], f"SIM{number + 1}"
        bases, offset = _gene_sequence(rng), len(sequences[chrom])
        places = offset + 1 + np.arange(_SPAN)[:: 1 if strand == "+" else -1]
        sequences[chrom] += bases if strand == "+" else reverse_complement(bases)
        phylop = rng.normal(np.isin(np.arange(_SPAN), _CODING) * 3, 2.2).round(2)
        tracks.append(pd.DataFrame({"chrom": chrom, "pos": places, "phylop": phylop}))
        gff += _gene_lines(chrom, strand, gene, places)
        changes = _changes(bases, sequences[chrom], places, per_gene, rng)
        loeuf = round(rng.uniform(0.1, 1.8), 2)
        harm = changes["kind"].map(_HARM) + (changes["kind"] == "missense") * (
            0.6 * (phylop[changes["place"]] - 3) + 1 - loeuf + rng.normal(0, 1.5)
        )
        tables.append(changes.assign(chrom=chrom, gene=gene, loeuf=loeuf, harm=harm))
    truth = pd.concat(tables).drop_duplicates(KEY).sort_values(KEY, ignore_index=True)
    truth = _with_evidence(truth, rng)
    track = pd.concat(tracks).sort_values(KEY[:2])
    files = _Files(folder, sequences)
    known, new = truth[truth["is_known"]], truth[~truth["is_known"]]
    clinvar = files.vcf("clinvar", known, "CLNSIG={significance};CLNREVSTAT={review}")
    sources = {"reference": [files.fasta()], "genes": [files.plain("genes.gff3", gff)]}
    sources |= _score_files(files, truth, track)
    sample = files.plain("sample.vcf", files.vcf_lines(new, ".", "chr"))
    return Simulation(clinvar, sources, sample, truth)


def _gene_sequence(rng: np.random.Generator) -> str:
    bases = rng.choice(list("ACGT"), _SPAN)
    sense = [codon for codon, residue in STANDARD_CODE.items() if residue != "*"]
    bases[_CODING] = list("".join(["ATG", *rng.choice(sense, len(_CODING) // 3 - 2), "TAA"]))
    bases[list(_SPLICE_SITES)] = list(_SPLICE_SITES.values())
    return "".join(bases)


def _gene_lines(chrom: str, strand: str, gene: str, places: np.ndarray) -> list[str]:
    whole, parent = [(_EXONS[0][0], _EXONS[-1][1])], f"Parent=transcript:{gene}.1"
    parts = [
        ("gene", whole, f"ID=gene:{gene};Name={gene};biotype=protein_coding"),
        ("mRNA", whole, f"ID=transcript:{gene}.1;Parent=gene:{gene};biotype=protein_coding"),
        ("exon", _EXONS, parent),
        ("CDS", _CDS, parent),
        ("five_prime_UTR", [(_EXONS[0][0], _CDS[0][0])], parent),
        ("three_prime_UTR", [(_CDS[-1][1], _EXONS[-1][1])], parent),
    ]
    return [
        f"{chrom}\tsimulated\t{kind}\t{places[start:end].min()}\t{places[start:end].max()}\t.\t"
        f"{strand}\t{'0' if kind == 'CDS' else '.'}\t{attributes}"
        for kind, spans, attributes in parts
        for start, end in spans
    ]


def _changes(
    bases: str, chromosome: str, places: np.ndarray, count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Draw substitutions and one-base deletions, and work out what each does."""
    choices = [*range(_EXONS[0][0], _EXONS[-1][1]), *_CODING[3:-3], *list(_SPLICE_SITES) * 4]
    coding, rows = "".join(bases[place] for place in _CODING), []
    for place in rng.choice(choices, count).tolist():
        pos, new = int(places[place]), str(rng.choice(list("ACGT".replace(bases[place], ""))))
        ref, alt = chromosome[pos - 1], new if places[0] < places[1] else reverse_complement(new)
        kind, old_residue, new_residue, residue = "quiet", ".", ".", 0
        if place in _SPLICE_SITES:
            kind = "splice"
        elif place in _CODING and rng.random() < 0.15 and chromosome[pos - 2] != ref:
            kind, pos, ref, alt = (
                "truncating",
                pos - 1,
                chromosome[pos - 2 : pos],
                chromosome[pos - 2],
            )
        elif place in _CODING:
            residue, within = divmod(_CODING.index(place), 3)
            codon = coding[3 * residue : 3 * residue + 3]
            old_residue = STANDARD_CODE[codon]
            new_residue = STANDARD_CODE[codon[:within] + new + codon[within + 1 :]]
            if old_residue != new_residue:
                kind = "truncating" if "*" in old_residue + new_residue else "missense"
        rows.append((place, pos, ref, alt, kind, old_residue, new_residue, residue + 1))
    return pd.DataFrame(rows, columns=["place", *KEY[1:], "kind", "aaref", "aaalt", "aapos"])


def _with_evidence(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    count = len(truth)
    is_harmful = rng.random(count) < expit(truth["harm"].to_numpy())
    signal = rng.normal(np.where(is_harmful, 0.8, -0.8), 1, (2, count))
    seen = rng.random((2, count)) < np.where(is_harmful, 0.2, 0.65)
    exomes, genomes = seen * rng.geometric(np.where(is_harmful, 0.5, 0.02), (2, count))
    is_unclear = rng.random(count) < np.where(truth["kind"] == "missense", 0.35, 0.08)
    unclear = ["Uncertain_significance", "Conflicting_classifications_of_pathogenicity"]
    reviews = ["criteria_provided,_single_submitter", "reviewed_by_expert_panel"]
    return truth.assign(
        significance=np.where(
            is_unclear, rng.choice(unclear, count), np.where(is_harmful, "Pathogenic", "Benign")
        ),
        review=rng.choice(reviews, count, p=[0.85, 0.15]),
        is_known=rng.random(count) < 0.97,
        revel=expit(signal[0]).round(3),
        cadd=(2 + signal[1]).round(3),
        splicing=np.where(truth["kind"] == "splice", rng.beta(8, 1, count), rng.beta(1, 30, count)),
        exomes=exomes,
        genomes=genomes,
    ).round({"splicing": 2})


class _Files:
    def __init__(self, folder: Path, sequences: dict[str, str]) -> None:
        self.folder, self.sequences = folder, sequences

    def plain(self, name: str, lines: list[str]) -> Path:
        path = self.folder / f"{SIMULATED}.{name}"
        path.write_text("\n".join([*lines, ""]), encoding="utf-8")
        return path

    def indexed(self, name: str, lines: list[str], preset: str | None = None) -> Path:
        layout = {"preset": preset} if preset else {"seq_col": 0, "start_col": 1, "end_col": 1}
        return Path(
            require("pysam").tabix_index(str(self.plain(name, lines)), force=True, **layout)
        )

    def fasta(self) -> Path:
        path = self.plain("fa", [f">{name}\n{bases}" for name, bases in self.sequences.items()])
        require("pysam").faidx(str(path))
        return path

    def vcf(self, name: str, rows: pd.DataFrame, info: str, prefix: str = "") -> Path:
        return self.indexed(f"{name}.vcf", self.vcf_lines(rows, info, prefix), "vcf")

    def vcf_lines(self, rows: pd.DataFrame, info: str, prefix: str) -> list[str]:
        keys = [pair.partition("=")[0] for pair in info.split(";") if "=" in pair]
        return [
            "##fileformat=VCFv4.2",
            f"##reference={SIMULATED}",
            *(f"##contig=<ID={prefix}{n},length={len(s)}>" for n, s in self.sequences.items()),
            *(f'##INFO=<ID={key},Number=.,Type=String,Description="Simulated">' for key in keys),
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
            *_lines(rows, prefix + "{chrom} {pos} . {ref} {alt} . PASS " + info),
        ]


def _score_files(files: _Files, truth: pd.DataFrame, track: pd.DataFrame) -> dict[str, list[Path]]:
    genes = truth.drop_duplicates("gene").eval("pli = 1 - loeuf / 2\nmis_z = 3 - 2 * loeuf")
    constraint = _lines(genes, "{gene} {loeuf} {pli:.3f} {mis_z:.2f} 0")
    dbnsfp = _lines(
        truth[truth["kind"] == "missense"], "{chrom} {pos} {ref} {alt} {aaref} {aaalt} .;{revel}"
    )
    cadd = _lines(
        truth.eval("phred = abs(8 * cadd)"), "{chrom} {pos} {ref} {alt} {cadd} {phred:.1f}"
    )
    track = track.eval("start = pos - 1")
    regions = track.groupby(["chrom", track["start"] // 30]).agg(
        start=("start", "min"), pos=("pos", "max"), phylop=("phylop", "mean")
    )
    regions = regions.assign(percentile=100 * regions["phylop"].rank(pct=True)).reset_index("chrom")
    headers = {
        "constraint": "gene oe_lof_upper pLI mis_z syn_z",
        "dbnsfp": "#chr pos(1-based) ref alt aaref aaalt REVEL_score",
        "cadd": "#Chrom Pos Ref Alt RawScore PHRED",
    }
    head = {name: [text.replace(" ", "\t")] for name, text in headers.items()}
    spliceai = "SpliceAI={alt}|{gene}|0.00|{splicing}|0.01|0.00|1|2|3|4"
    return {
        "constraint": [files.plain("constraint.tsv", head["constraint"] + constraint)],
        "gnomad": [
            files.vcf(name, truth[truth[name] > 0], f"AC={{{name}}};AN={total};nhomalt=0", "chr")
            for name, total in {"exomes": 100_000, "genomes": 20_000}.items()
        ],
        "dbnsfp": [files.indexed("dbnsfp.tsv", head["dbnsfp"] + dbnsfp)],
        "cadd": [files.indexed("cadd.tsv", head["cadd"] + cadd)],
        "spliceai": [files.vcf("spliceai", truth, spliceai)],
        "ccr": [
            files.indexed(
                "ccr.bed", _lines(regions, "{chrom} {start} {pos} {percentile:.1f}"), "bed"
            )
        ],
        "conservation": [
            files.indexed(
                "phylop.bedGraph", _lines(track, "chr{chrom} {start} {pos} {phylop}"), "bed"
            )
        ],
    }


def _lines(rows: pd.DataFrame, template: str) -> list[str]:
    return list(map(template.replace(" ", "\t").format_map, rows.to_dict("records")))
