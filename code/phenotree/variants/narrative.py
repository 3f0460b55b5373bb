"""The tables and findings of the variant notebooks, in words."""

import pandas as pd

from phenotree.report.wording import counted, joined, number, percent
from phenotree.variants.app import wording
from phenotree.variants.app.lookup import Answer
from phenotree.variants.io.columns import SOURCES, has_any
from phenotree.variants.io.terms import plain_term
from phenotree.variants.model.evaluation import ALL_SOURCES, AT_RANDOM, BY_GENE, Evaluation, scores
from phenotree.variants.model.features import is_missense
from phenotree.variants.model.predictor import Predictor

_SCORES = {
    "accuracy": "Accuracy",
    "mcc": "MCC",
    "auc": "AUC",
    "missense_auc": "Missense AUC",
    "calibration_error": "Calibration error",
    "missense_calibration_error": "The same, missense",
}
_SOURCES = {
    "conservation": "Conservation",
    "spliceai": "SpliceAI",
    "constraint": "Gene constraint",
    "ccr": "Constrained coding regions",
    "protein": "Place in the transcript",
    "gnomad": "gnomAD",
    "cadd": "CADD",
    "alphamissense": "AlphaMissense",
    "missense scores": "SIFT, PolyPhen, REVEL or MPC",
}


def simulation_notice(variants: pd.DataFrame) -> str:
    return wording.simulation_notice(variants.attrs.get("build"))


def coverage_table(variants: pd.DataFrame) -> pd.DataFrame:
    counts = [int(has_any(variants, SOURCES[source]).sum()) for source in _SOURCES]
    proportions = [percent(count / len(variants)) for count in counts]
    return pd.DataFrame(
        {"Source": _SOURCES.values(), "Variants with a value": counts, "Proportion": proportions}
    )


def build_finding(variants: pd.DataFrame, collinear: pd.DataFrame) -> list[str]:
    labels = variants["label"]
    return [
        simulation_notice(variants),
        f"The store holds {counted(len(variants), 'variant')} in "
        f"{counted(variants['gene'].nunique(), 'gene')}, on {variants.attrs['build']}: "
        f"{(labels == 1).sum():,} pathogenic, {(labels == 0).sum():,} benign, and "
        f"{labels.isna().sum():,} uncertain, conflicting or unclassified.",
        wording.skipped_note(variants.attrs["skipped"]),
        f"Collinear pairs of features: {len(collinear)}. Trees are not harmed by them, so they "
        "stay, and reasons and importances are given for whole groups of features.",
    ]


def fold_table(summary: pd.DataFrame) -> pd.DataFrame:
    return _score_table(summary.xs(ALL_SOURCES, level="absent"))


def absence_table(summary: pd.DataFrame) -> pd.DataFrame:
    rows = summary.xs(BY_GENE, level="folds").rename(index=_SOURCES, level="absent")
    return _score_table(rows)


def consequence_table(evaluation: Evaluation) -> pd.DataFrame:
    table = evaluation.by_consequence()
    return headed(
        table.assign(
            consequence=table["consequence"].map(plain_term),
            pathogenic=table["pathogenic"].map(percent),
        )
    )


def held_out_calls_table(evaluation: Evaluation) -> pd.DataFrame:
    return headed(evaluation.by_call())


def evidence_table(evaluation: Evaluation) -> pd.DataFrame:
    table = evaluation.by_evidence()
    ratios = table["likelihood_ratio"].map(number).replace("inf", "no benign variant")
    return headed(table.assign(likelihood_ratio=ratios))


def evaluation_finding(evaluation: Evaluation, summary: pd.DataFrame) -> list[str]:
    variants = evaluation.variants
    lines = [simulation_notice(variants)]
    for tier in evaluation.tiers:
        own, leaky = (summary.loc[tier, folds, ALL_SOURCES] for folds in (BY_GENE, AT_RANDOM))
        lines.append(
            f"The {tier} model is right for {own['accuracy']:.1%} of variants in unseen genes "
            f"(MCC {own['mcc']:.3f}, "
            f"calibration error {own['calibration_error']:.3f}). It makes a confident call for "
            f"{own['coverage']:.1%}, and {own['confident_accuracy']:.1%} of those are right. Its "
            f"missense AUC is {own['missense_auc']:.3f}, where a random split would claim "
            f"{leaky['missense_auc']:.3f}."
        )
    if (key := ("sequence", BY_GENE, "conservation")) in summary.index:
        without = summary.loc[key, "missense_auc"]
        lines.append(f"Without conservation, the sequence model's missense AUC is {without:.3f}.")
    return lines


def evaluation_certainty(evaluation: Evaluation) -> list[str]:
    variants = evaluation.variants
    lines = [
        f"{counted(len(variants), 'variant')} in {counted(variants['gene'].nunique(), 'gene')} "
        "were each predicted by a model that never saw their gene. "
        f"{percent(evaluation.labels.mean())} are pathogenic, as the figures assume."
    ]
    if "full" in evaluation.tiers:
        lines.append(
            "The full model's figures flatter it: frequency and such scores are among the "
            "grounds on which variants get their labels."
        )
    return lines


def transfer_table(predictor: Predictor, variants: pd.DataFrame) -> pd.DataFrame:
    """Score the sequence model on classified variants that it did not learn from."""
    known = variants.dropna(subset=["label", "consequence"])
    if known["label"].nunique() < 2:
        return pd.DataFrame()
    chances = predictor.sequence.predict_proba(known)[:, 1]
    row = scores(known["label"].to_numpy() == 1, chances, is_missense(known))
    return _score_table(pd.DataFrame([row], pd.Index([len(known)], name="variants")))


def calls_table(predictions: pd.DataFrame) -> pd.DataFrame:
    groups = predictions.reindex(columns=["significance", "call"]).astype("str")
    groups = groups.fillna({"significance": "Not classified", "call": "no prediction"})
    return headed(pd.crosstab(groups["significance"], groups["call"]).reset_index())


def ambiguity_table(predictions: pd.DataFrame) -> pd.DataFrame:
    counts = predictions["note"].value_counts()
    return pd.DataFrame({"Why a call is ambiguous": counts.index, "Variants": counts.to_numpy()})


def answer_headline(answer: Answer) -> str:
    return wording.headline(answer)


def answer_table(answer: Answer) -> pd.DataFrame:
    rows = [row for part in wording.sections(answer).values() for row in part.items()]
    return pd.DataFrame(rows, columns=["Field", "Value"])


def prediction_finding(
    predictor: Predictor, predictions: pd.DataFrame, build: str, train_on: str | None
) -> list[str]:
    model, calls = predictor.sequence, predictions["call"].value_counts()
    origin = f" They come from {train_on}, less every gene of this store." if train_on else ""
    outcome = "Every variant here is classified already, so none is left to predict."
    if len(predictions):
        called = joined(f"{call} for {count:,}" for call, count in calls.items()) or "never made"
        outcome = (
            f"Of {counted(len(predictions), 'variant')} without a clear classification, "
            f"the call is {called}, given a prior of {predictions['prior'].max():g}."
        )
    return [
        wording.simulation_notice(build),
        f"Training used {counted(model.n_variants_, 'variant')} in {model.n_genes_:,} genes, "
        f"of which {percent(model.prevalence_)} are pathogenic.{origin}",
        outcome,
        wording.RESEARCH_ONLY,
    ]


def headed(table: pd.DataFrame) -> pd.DataFrame:
    headings = [name[0].upper() + name[1:].replace("_", " ") for name in table]
    return table.set_axis(headings, axis=1)


def _score_table(rows: pd.DataFrame) -> pd.DataFrame:
    shown = rows[list(_SCORES)].map(lambda score: score if pd.isna(score) else f"{score:.3f}")
    return headed(shown.rename(columns=_SCORES).reset_index())
