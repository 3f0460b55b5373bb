"""ComBat-seq and differential expression, against what stored/causal/oracle.R got from R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.causal import ComBatSeq, differential_expression, read_counts

STORED = Path(__file__).parents[1] / "stored" / "causal"
COUNTS = read_counts(STORED / "simulated_counts.csv")
SAMPLES = pd.read_csv(STORED / "simulated_samples.csv", index_col="sample")


@pytest.mark.parametrize(("answer", "group"), [("sva", SAMPLES["group"]), ("sva_no_group", None)])
def test_combat_seq_gives_the_counts_of_sva(answer, group):
    corrected = ComBatSeq().fit_transform(COUNTS, SAMPLES["batch"][::-1], group)
    differences = (
        (corrected - pd.read_csv(STORED / f"{answer}.csv", index_col=0).T).abs().to_numpy()
    )
    assert (differences == 0).mean() > 0.97
    assert (differences <= 1 + 0.002 * corrected.to_numpy()).all()


def test_combat_seq_moves_pasilla_as_sva_does(real_data):
    counts = read_counts(real_data("rnaseq/pasilla_gene_counts.tsv"))
    corrected = ComBatSeq().fit_transform(counts, [0, 0, 1, 1, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1])
    moved_by_sva = [1100662, 1711714, 572759, 673229, 1476230, 604769, 629442]
    assert (corrected - counts).abs().sum(axis=1).tolist() == pytest.approx(moved_by_sva, rel=1e-3)


def test_new_samples_are_corrected_alone_and_without_their_group():
    combat = ComBatSeq().fit(COUNTS[:16], SAMPLES["batch"], SAMPLES["group"])
    together = combat.transform(COUNTS, SAMPLES["batch"])
    assert combat.transform(COUNTS[-1:], SAMPLES["batch"]).equals(together[-1:])

    def batch_effect(counts):
        means = np.log2(counts.iloc[:, 40:] + 1).groupby(SAMPLES["batch"]).mean()
        rises = means.diff().iloc[1]
        return abs(rises["g150":].mean() - rises[:"g149"].mean())  # Each batch raises one half.

    assert batch_effect(together) < batch_effect(COUNTS) / 10


def test_differential_expression_is_close_to_deseq2():
    theirs = pd.read_csv(STORED / "deseq2.csv", index_col=0)
    # Without the 40 genes scaled down for ComBat-seq, which make DESeq2 change its model.
    ours = differential_expression(COUNTS[theirs.index], SAMPLES["group"], batch=SAMPLES["batch"])
    assert ours["log2_fold_change"].to_numpy() == pytest.approx(theirs["log2FoldChange"], abs=0.02)
    # Dispersions differ a little, since ours allow each pairing of batch and group its own mean.
    assert np.isclose(np.log(ours["p"]), np.log(theirs["pvalue"]), rtol=0.1, atol=0.05).mean() > 0.9
    assert ((ours["q"] < 0.1) != (theirs["padj"] < 0.1)).sum() <= 2


def test_a_batch_makes_false_discoveries_that_a_correction_removes():
    found = {
        name: pt.causal.run_scenario(f"rnaseq_{name}", genes=1000, repetitions=1).iloc[0]
        for name in ("no_batch", "uncorrected", "corrected")
    }
    false = [row["false_discoveries"] for row in found.values()]
    assert false[0] < 0.2
    assert false[1] > 0.8 > false[2]
    assert found["no_batch"]["genes_found"] > 0.9


def test_a_count_file_may_have_annotations_and_summary_rows(tmp_path):
    text = "# Program:featureCounts\nGeneid\tChr\tLength\ta\tb\ng1\t1\t90\t5\t7\ng2\tX\t80\t0\t2\n"
    (tmp_path / "c.txt").write_text(text + "__no_feature\t\t\t9\t9\n")
    assert read_counts(tmp_path / "c.txt").to_dict() == {
        "g1": {"a": 5, "b": 7},
        "g2": {"a": 0, "b": 2},
    }


def test_genes_are_found_by_their_heading_and_words_beside_them_are_no_sample(tmp_path):
    (tmp_path / "c.csv").write_text("a,Gene ID,biotype,b\n5,7157,coding,7\n0,672,lncRNA,2\n")
    counts = read_counts(tmp_path / "c.csv")
    assert counts.to_dict() == {"7157": {"a": 5, "b": 7}, "672": {"a": 0, "b": 2}}


@pytest.mark.parametrize(
    ("counts", "batch", "message"),
    [
        (
            COUNTS + 0.5,
            SAMPLES["batch"],
            "whole numbers of 0 or more, but gene 'g0' of sample 's0'",
        ),
        (COUNTS, SAMPLES["group"], "cannot be separated"),
        (COUNTS, [0] * 19 + [1], "2 samples or more, not 19 in 0, 1 in 1"),
        (COUNTS, [0, 1], "one entry for each of the 20 samples"),
    ],
)
def test_counts_that_cannot_be_corrected_are_named(counts, batch, message):
    with pytest.raises(pt.InputError, match=message):
        ComBatSeq().fit_transform(counts, batch, SAMPLES["group"])
