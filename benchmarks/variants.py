"""The variant study's accuracy and speed, beside the usual ways of doing the same, on one core.

python benchmarks/variants.py accuracy     needs the data sets capice and gnomad_constraint
python benchmarks/variants.py read DIR     DIR keeps the generated files between runs
python benchmarks/variants.py train

The recipe is median imputation, then scikit-learn's histogram gradient boosting with a learning
rate of 0.05 and 31 leaves. The ClinVar-sized inputs are simulated.
"""

import resource
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pysam
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.core.seeds import stream
from phenotree.variants.io.builds import SIMULATED
from phenotree.variants.model.evaluation import scores
from phenotree.variants.model.features import features_of, is_missense, varies
from phenotree.variants.model.training import gene_folds, gene_groups

RECORDS, TRAINING_ROWS, TEST_ROWS = 3_700_000, 1_500_000, 200_000
RECIPE_FEATURES = {
    "sequence": "loeuf|pli|.*_z|.*_len$|is_(indel|snv|trans|frame|miss|non|sil)|spliceai_[adt]"
}
RECIPE_FEATURES["full"] = RECIPE_FEATURES["sequence"] + "|gnomad|phylop|sift|poly|aa_gr|revel|cadd"
TERMS = {
    "missense_variant": 0.5,
    "synonymous_variant": 0.2,
    "intron_variant": 0.2,
    "frameshift_variant": 0.05,
    "stop_gained": 0.03,
    "splice_donor_variant": 0.02,
}


def recipe():
    boosting = HistGradientBoostingClassifier(learning_rate=0.05, max_leaf_nodes=31, random_state=0)
    return make_pipeline(SimpleImputer(strategy="median"), boosting)


def recipe_features(variants, tier):
    features = features_of(variants, tier).filter(regex=f"^({RECIPE_FEATURES[tier]})")
    return features[[name for name in features if varies(features[name].to_numpy())]]


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def accuracy():
    catalogue = pt.datasets.CATALOGUE
    variants = pt.variants.read_variants(catalogue["capice"].path)
    variants = pt.variants.annotate(variants, constraint=catalogue["gnomad_constraint"].path)
    labels, rows = variants["label"].to_numpy() == 1, {}
    for seed, tier in ((seed, tier) for seed in range(3) for tier in ("sequence", "full")):
        fold = gene_folds(gene_groups(variants), 5, stream(seed, "gene folds"))
        features = recipe_features(variants, tier)
        chances = {name: np.empty(len(labels)) for name in ("recipe", "ours", "ours, no phyloP")}
        for test in (fold == number for number in range(5)):
            peer = recipe().fit(features[~test], labels[~test])
            chances["recipe"][test] = peer.predict_proba(features[test])[:, 1]
            model = pt.variants.PathogenicityModel(tier=tier, random_state=seed).fit(
                variants[~test]
            )
            chances["ours"][test] = model.predict_proba(variants[test])[:, 1]
            without = variants[test].drop(columns="phylop")
            chances["ours, no phyloP"][test] = model.predict_proba(without)[:, 1]
        for name, chance in chances.items():
            rows[tier, name, seed] = scores(labels, chance, is_missense(variants))
    shown = ["accuracy", "mcc", "missense_auc", "calibration_error"]
    print(pd.DataFrame(rows).T[shown].sort_index().round(4).to_string())


def clinvar_sized(folder):
    """Write records with ClinVar's fields and about its 450 bytes a line."""
    path = folder / "clinvar_sized.vcf.gz"
    if path.exists():
        return path
    rng = stream(0, "benchmark records")
    keys = "ALLELEID CLNDISDB CLNDN CLNHGVS CLNREVSTAT CLNSIG CLNSIGSCV CLNVC CLNVCSO GENEINFO MC"
    header = ["##fileformat=VCFv4.1", f"##reference={SIMULATED}"]
    header += [f"##contig=<ID={chrom}>" for chrom in range(3, 23)]
    header += [
        f'##INFO=<ID={key},Number=.,Type=String,Description="Simulated">'
        for key in [*keys.split(), "ORIGIN", "RS"]
    ]
    header += ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"]
    classes = ["Uncertain_significance"] * 6 + ["Likely_benign"] * 3 + ["Pathogenic"]
    alleles = ["A\tG", "C\tT", "G\tA", "T\tC", "G\tC", "C\tA", "A\tT", "G\tT", "CT\tC", "A\tAGG"]
    draft, count = path.with_suffix(".part"), RECORDS // 20
    with pysam.BGZFile(str(draft), "wb") as file:
        file.write("\n".join(header).encode())
        for chrom in range(3, 23):
            columns = [
                np.cumsum(rng.integers(1, 20, count)),
                rng.integers(1, 5_000_000, count),
                *(rng.choice(values, count) for values in (alleles, classes)),
                rng.choice(list(TERMS), count, p=list(TERMS.values())),
            ]
            lines = (
                f"{chrom}\t{pos}\t{id}\t{pair}\t.\t.\tALLELEID={id + 7};CLNDISDB=MONDO:MONDO:00"
                f"{pos // 2000},MeSH:D061325,MedGen:C0677776,Orphanet:145;CLNDN=Simulated_"
                f"condition_{pos // 2000}|not_provided;"
                f"CLNHGVS=NC_0000{chrom}.11:g.{pos}{pair[0]}>{pair[-1]};"
                f"CLNREVSTAT=criteria_provided,_single_submitter;CLNSIG={significance};CLNSIGSCV="
                f"SCV00{id};CLNVC=single_nucleotide_variant;CLNVCSO=SO:0001483;GENEINFO=SIM{chrom}_"
                f"{pos // 2000}:{pos // 2000};MC=SO:0001583|{term};ORIGIN=1;RS={id * 31}\n"
                for pos, id, pair, significance, term in zip(
                    *(c.tolist() for c in columns), strict=True
                )
            )
            file.write("".join(lines).encode())
    return draft.rename(path)


def loop_into_pandas(path, library):
    """Collect the fields that `read_variants` does, and derive nothing from them."""
    keys = ["CLNSIG", "CLNREVSTAT", "CLNDN", "GENEINFO", "MC"]
    if library == "pysam":
        rows = [
            (r.chrom, r.pos, r.id, r.ref, r.alts[0], *map(r.info.get, keys))
            for r in pysam.VariantFile(str(path))
        ]
    else:
        rows = [
            (r.CHROM, r.POS, r.ID, r.REF, r.ALT[0], *map(r.INFO.get, keys))
            for r in import_module("cyvcf2").VCF(str(path))
        ]
    return pd.DataFrame(rows, columns=["chrom", "pos", "id", "ref", "alt", *keys])


def read(folder, *peers):
    path = clinvar_sized(Path(folder))
    shape, seconds = timed(lambda: pt.variants.feature_table(pt.variants.read_variants(path)).shape)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"phenotree: {shape} in {seconds:.1f} s, peak {peak:.2f} GiB", flush=True)
    for library in filter(find_spec, peers or ["pysam", "cyvcf2"]):
        _, theirs = timed(lambda name=library: loop_into_pandas(path, name).shape)
        print(f"{library} loop: {theirs:.1f} s, {theirs / seconds:.1f} times as long", flush=True)


def labelled_rows(count):
    """Simulate annotated variants in 15,000 genes, about a fifth of them pathogenic."""
    rng = stream(0, "benchmark labels")
    gene = np.sort(rng.integers(15_000, size=count))
    kind = rng.choice(len(TERMS), count, p=[0.15, 0.42, 0.3, 0.07, 0.04, 0.02])
    constraint, missense = rng.normal(size=(5, 15_000))[:, gene], kind == 0
    phylop, splicing = rng.normal(2, 3, count), rng.beta(0.2, 8, (4, count))
    harm = np.array([-1, -6, -5, 5, 5, 4])[kind] + 6 * splicing.max(axis=0)
    harm += missense * (0.5 * (phylop - 2) + 0.5 * constraint[2] + constraint[4])
    label = rng.random(count) < expit(harm)
    table = {
        "gene": pd.Series(gene).astype("str"),
        "ref": np.where(kind == 3, "CT", rng.choice(["A", "C"], count)),
        "alt": np.where(kind == 3, "C", rng.choice(["G", "T"], count)),
        "consequence": pd.array(list(TERMS), dtype="str").take(kind),
        "label": label.astype(float),
        "phylop": phylop,
        **dict(zip(["loeuf", "pli", "mis_z", "syn_z"], constraint, strict=False)),
        **{f"spliceai_{s}": v for s, v in zip(["ag", "al", "dg", "dl"], splicing, strict=True)},
        "gnomad_af": (rng.random(count) < 0.6 - 0.4 * label) * 10 ** rng.normal(-4.0 - label),
        "cadd_raw": rng.normal(1.5 * label),
        "revel": np.where(missense, expit(rng.normal(2.0 * label - 1)), np.nan),
    }
    return pd.DataFrame(table)


def train():
    rows = labelled_rows(TRAINING_ROWS + TEST_ROWS)
    training, test = rows[:TRAINING_ROWS], rows[TRAINING_ROWS:]  # Sorted, so by gene.
    for tier in ("sequence", "full"):
        model = pt.variants.PathogenicityModel(tier=tier)
        _, ours = timed(lambda model=model: model.fit(training))
        # The recipe gets every feature that ours has, and is not charged for computing them.
        features, peer = model.features(training), recipe()
        _, theirs = timed(lambda peer=peer, x=features: peer.fit(x, training["label"]))
        chances = [model.predict_proba(test), peer.predict_proba(model.features(test))]
        aucs = [roc_auc_score(test["label"], chance[:, 1]) for chance in chances]
        print(
            f"{tier}: ours {ours:.1f} s, AUC {aucs[0]:.5f}; recipe {theirs:.1f} s, AUC "
            f"{aucs[1]:.5f}; {theirs / ours:.1f} times as long",
            flush=True,
        )


if __name__ == "__main__":
    pa.set_cpu_count(1)
    with threadpool_limits(1):
        {job.__name__: job for job in (accuracy, read, train)}[sys.argv[1]](*sys.argv[2:])
