"""A whole genome's variants, from file to predictions, beside `bcftools norm` and `csq` alone.

python benchmarks/variants_genome.py DIR [SCALE] [tracks]

Everything is simulated but the model, which learns from the data sets capice and gnomad_constraint.
At scale 1 there are 3 billion bases, 20,000 genes of five transcripts each, a store of 2 million
records and a sample of 5 million variants, in about 4 GB of DIR. `tracks` adds phyloP for every
base, and gnomAD sites around every exon.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyBigWig
import pysam

import phenotree as pt
from phenotree.core.seeds import stream
from phenotree.variants.io.amino_acids import STANDARD_CODE
from phenotree.variants.io.builds import SIMULATED

CHROMS, BASES, GENES, SAMPLE, RECORDS = 20, 3e9, 20_000, 5e6, 2e6
EXONS, EXON_BASES, TRANSCRIPTS = 10, 180, 5
LETTERS = np.frombuffer(b"ACGT", np.uint8)
SENSE = np.array(
    [list(codon.encode()) for codon, aa in STANDARD_CODE.items() if aa != "*"], "uint8"
)
BCFTOOLS = (
    "import sys, pysam.bcftools as b; getattr(b, sys.argv[1])(*sys.argv[2:], catch_stdout=False)"
)
CALL = "50\tPASS\tAC=1;AF=0.5;AN=2;DP={0};MQ=60;QD=14.2\tGT:AD:DP:GQ:PL\t{1}:15,15:{0}:99:450,0,450"


def simulate(folder, scale, has_tracks):
    rng, length = stream(0, "genome"), int(BASES * scale / CHROMS)
    chroms = [f"chr{number + 1}" for number in range(CHROMS)]
    top = [f"##fileformat=VCFv4.2\n##reference={SIMULATED}\n"]
    top += [f"##contig=<ID={chrom},length={length}>\n" for chrom in chroms]

    def vcf(name, keys, more="", samples=""):
        file = pysam.BGZFile(str(folder / name), "wb")
        kinds = dict.fromkeys(["AF", "MQ", "QD"], "Float") | dict.fromkeys(
            ["AC", "AN", "DP"], "Integer"
        )
        lines = [
            f'##INFO=<ID={key},Number=.,Type={kinds.get(key, "String")},Description="">\n'
            for key in keys.split()
        ]
        columns = f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO{samples}\n"
        file.write("".join([*top, *lines, more, columns]).encode())
        return file

    formats = "".join(
        f'##FORMAT=<ID={key},Number={count},Type={kind},Description="">\n'
        for key, count, kind in [
            ("GT", 1, "String"),
            *((k, ".", "Integer") for k in ("AD", "DP", "GQ", "PL")),
        ]
    )
    sample = vcf("sample.vcf.gz", "AC AF AN DP MQ QD", formats, "\tFORMAT\tS1")
    clinvar = vcf("clinvar.vcf.gz", "CLNSIG CLNREVSTAT RS")
    gnomad = vcf("gnomad.vcf.gz", "AC AN nhomalt")
    fasta, gff = (
        (folder / "genome.fa").open("wb"),
        pysam.BGZFile(str(folder / "genes.gff3.gz"), "wb"),
    )
    track = pyBigWig.open(str(folder / "phylop.bw"), "w")
    track.addHeader([(chrom, length) for chrom in chroms], maxZooms=0)
    genes, number = [], 0
    for chrom in chroms:
        bases = LETTERS[rng.integers(4, size=length, dtype="uint8")]
        count, exons = int(GENES * scale / CHROMS), []
        for place in range(count):
            introns = rng.lognormal(8.2, 1.1, EXONS).clip(100, 14_000).astype(int)
            starts = place * (length // count) + np.cumsum(introns + EXON_BASES)
            genes.append(f"SIM{len(genes) + 1}")
            gff.write(gene(chrom, genes[-1], starts, bases, rng).encode())
            exons.append(starts)
        exons = np.concatenate(exons)
        fasta.write(f">{chrom}\n".encode())
        fasta.write(
            np.column_stack([bases.reshape(-1, 60), np.full(length // 60, 10, "uint8")]).data
        )
        places = rng.integers(100, length - 100, int(SAMPLE * scale / CHROMS))
        calls = [
            CALL.format(depth, call) for depth in range(20, 40) for call in ("0/1", "0/1", "1/1")
        ]
        lines = (
            f"{chrom}\t{pos}\t.\t{pair}\t{calls[pos % 60]}\n"
            for pos, pair in changes(places, bases, rng)
        )
        sample.write("".join(lines).encode())
        classes = ["Uncertain_significance"] * 6 + ["Likely_benign"] * 3 + ["Pathogenic"]
        lines = []
        for pos, pair in changes(near(exons, RECORDS * scale / CHROMS, rng), bases, rng):
            number += 1
            lines.append(
                f"{chrom}\t{pos}\t{number}\t{pair}\t.\t.\tCLNSIG={classes[number % 10]};"
                f"CLNREVSTAT=criteria_provided,_single_submitter;RS={number * 7}\n"
            )
        clinvar.write("".join(lines).encode())
        if has_tracks:
            sites = changes(near(exons, len(exons) * 80, rng), bases, rng)
            lines = (
                f"{chrom}\t{pos}\t.\t{pair}\t.\tPASS\tAC=3;AN=1400000;nhomalt=0\n"
                for pos, pair in sites
            )
            gnomad.write("".join(lines).encode())
            values = rng.standard_normal(length, "float32").round(2)
            track.addEntries(chrom, 0, values=values, span=1, step=1)
    for file in (sample, clinvar, gnomad, fasta, gff, track):
        file.close()
    pysam.faidx(str(folder / "genome.fa"))
    pysam.tabix_index(str(folder / "gnomad.vcf.gz"), preset="vcf", force=True)
    values = dict.fromkeys(["oe_lof_upper", "pLI", "mis_z", "syn_z"], rng.random(len(genes)))
    pd.DataFrame({"gene": genes, **values}).to_csv(folder / "constraint.tsv", sep="\t", index=False)


def gene(chrom, name, starts, bases, rng):
    """Write an open reading frame into the exons. Each further transcript skips one."""
    strand, codons = (
        rng.choice(["+", "-"]),
        SENSE[rng.integers(len(SENSE), size=EXONS * EXON_BASES // 3)],
    )
    codons[0], codons[-1] = list(b"ATG"), list(b"TAA")
    coding = codons.tobytes()
    if strand == "-":
        coding = coding[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))
    bases[np.add.outer(starts, np.arange(EXON_BASES)).ravel()] = np.frombuffer(coding, "uint8")
    first, last = starts[0] - 49, starts[-1] + EXON_BASES + 50
    rows = [("gene", first, last, ".", f"ID=gene:{name};Name={name};biotype=protein_coding")]
    for number in range(TRANSCRIPTS):
        own, tag = f"transcript:{name}T{number}", ";tag=MANE_Select" * (not number)
        rows.append(
            ("mRNA", first, last, ".", f"ID={own};Parent=gene:{name};biotype=protein_coding{tag}")
        )
        for start in np.delete(starts, number) if number else starts:
            low, high = start + 1, start + EXON_BASES
            ends = first if start == starts[0] else low, last if start == starts[-1] else high
            rows += [("exon", *ends, ".", f"Parent={own}"), ("CDS", low, high, 0, f"Parent={own}")]
    return "".join(
        f"{chrom}\t.\t{k}\t{a}\t{b}\t.\t{strand}\t{p}\t{rest}\n" for k, a, b, p, rest in rows
    )


def near(exons, count, rng):
    return rng.choice(exons, int(count)) + rng.integers(-30, EXON_BASES + 30, int(count))


def changes(places, bases, rng):
    """Yield each position with its REF and ALT. One in seven is an indel, not yet left-aligned."""
    places = np.unique(places)
    windows = bases[np.add.outer(places - 1, np.arange(4))].view("S4").ravel().astype(str).tolist()
    for pos, text, draw in zip(
        places.tolist(), windows, rng.integers(42, size=len(places)).tolist(), strict=True
    ):
        if draw >= 6:
            yield pos, f"{text[0]}\t{'ACGT'.replace(text[0], '')[draw % 3]}"
        else:
            pair = text[: 2 + draw % 3], text[0]
            yield pos, "\t".join(pair if draw % 2 else pair[::-1])


def timed(name, *commands):
    """Print and return the CPU time of commands and their children."""
    start, seconds, peak = time.perf_counter(), 0, 0
    for command in commands:
        process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert not status, command
        seconds, peak = seconds + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss)
    print(
        f"{name}: {seconds:.1f} s of CPU, peak {peak / 2**20:.2f} GiB, "
        f"{time.perf_counter() - start:.0f} s by the clock at load {os.getloadavg()[0]:.1f}",
        flush=True,
    )
    return seconds


def lookups():
    lookup = pt.variants.Lookup("variants.parquet", "variants.phenotree")
    store = pd.read_parquet(lookup.store, filters=[("consequence", "==", "missense_variant")])
    names = {
        "coordinates": "{chrom}-{pos}-{ref}-{alt}",
        "rsID": "{rsid}",
        "ClinVar id": "{clinvar_id}",
        "g.": "chr{chrom}:g.{pos}{ref}>{alt}",
        "c.": "{transcript}:{hgvs_c}",
        "p.": "{gene} {hgvs_p}",
    }
    for kind, name in names.items():
        times = []
        for row in (
            store[store["label"].isna()].sample(31, random_state=len(name)).to_dict("records")
        ):
            start = time.process_time()
            try:
                lookup.ask(name.format_map(row))
            except pt.variants.SeveralAlleles as several:
                lookup.ask(several.choices["name"][0])
            times.append(1000 * (time.process_time() - start))
        print(f"by {kind}: first {times[0]:.0f} ms, then a median of {np.median(times[1:]):.0f} ms")


def main(folder, scale=1, tracks=""):
    catalogue, ours = pt.datasets.CATALOGUE, ["-m", "phenotree", "variants"]
    labelled, constraint = (
        catalogue[name].path.resolve() for name in ("capice", "gnomad_constraint")
    )
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if not Path("variants.phenotree").exists():
        simulate(Path(), float(scale), bool(tracks))
        sources = "--reference genome.fa --genes genes.gff3.gz --constraint constraint.tsv"
        sources += " --conservation phylop.bw --gnomad gnomad.vcf.gz" * bool(tracks)
        timed("build", [*ours, "build", "clinvar.vcf.gz", *sources.split()])
        variants = pt.variants.annotate(pt.variants.read_variants(labelled), constraint=constraint)
        pt.variants.Predictor().fit(variants).save("variants.phenotree")
    # Uncompressed BCF between and after the steps, as bcftools' manual advises for speed.
    norm = "norm -m -any -f genome.fa -Ou -o norm.bcf sample.vcf.gz"
    csq = "csq --local-csq -v 0 -f genome.fa -g genes.gff3.gz -Ou -o csq.bcf norm.bcf"
    theirs = timed("bcftools", *(["-c", BCFTOOLS, *step.split()] for step in (norm, csq)))
    own = timed(
        "phenotree", [*ours, "predict", "sample.vcf.gz", "--no-reasons", "--out", "out.csv"]
    )
    print(f"phenotree takes {own / theirs:.2f} times as long")
    lookups()


if __name__ == "__main__":
    main(*sys.argv[1:])
