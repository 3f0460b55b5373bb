"""The figures of the variant study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from phenotree.report.classifiers import draw_calibration, draw_confusion
from phenotree.report.theme import INK, MUTED, colour, new_figure, new_grid, notice, themed
from phenotree.variants.io.terms import plain_term
from phenotree.variants.model.evaluation import AT_RANDOM, BY_GENE, Evaluation
from phenotree.variants.model.features import is_missense
from phenotree.variants.model.pathogenicity import BENIGN_BELOW, PATHOGENIC_ABOVE, calls_of

_TIERS = {"sequence": colour(0), "full": colour(1)}
_CALLS = ["benign", "ambiguous", "pathogenic"]


@themed()
def classes_by_consequence(variants: pd.DataFrame) -> Figure:
    classes = variants["label"].map({0: "benign", 1: "pathogenic"}).fillna("unclear")
    counts = pd.crosstab(variants["consequence"].fillna("not known").map(plain_term), classes)
    counts = counts.loc[counts.sum(axis=1).nlargest(12).index[::-1]]
    figure, axes = new_figure(1 + 0.24 * len(counts))
    left = np.zeros(len(counts))
    for name, shade in {"benign": colour(0), "unclear": MUTED, "pathogenic": colour(3)}.items():
        if name in counts:
            axes.barh(counts.index, counts[name], left=left, color=shade, label=name)
            left += counts[name].to_numpy()
    axes.set(xlabel="Variants", title="Classification by consequence")
    axes.legend(loc="lower right")
    return figure


@themed()
def curves(evaluation: Evaluation) -> Figure:
    """ROC and precision–recall, for all variants and for missense alone."""
    figure, panels = new_grid(4, columns=2, panel_height=3)
    for (title, rows), roc, recall in zip(
        _subsets(evaluation), panels[:2], panels[2:], strict=True
    ):
        labels = evaluation.labels[rows]
        roc.set(title=f"ROC: {title}", xlabel="False positive rate", ylabel="Recall")
        recall.set(title=f"Precision–recall: {title}", xlabel="Recall", ylabel="Precision")
        for tier in evaluation.tiers if 0 < labels.sum() < len(labels) else []:
            for folds, dashes in {BY_GENE: "-", AT_RANDOM: ":"}.items():
                chances = evaluation.of(tier, folds)[rows]
                style: dict = {"color": _TIERS[tier], "linestyle": dashes}
                roc.plot(*roc_curve(labels, chances)[:2], label=f"{tier}, folds {folds}", **style)
                recall.plot(*precision_recall_curve(labels, chances)[1::-1], **style)
    panels[0].legend(loc="lower right")
    return figure


@themed()
def calibration(evaluation: Evaluation) -> Figure:
    figure, panels = new_grid(2, panel_height=3.2, sharey=True)
    for (title, rows), axes in zip(_subsets(evaluation), panels, strict=True):
        for tier in evaluation.tiers:
            draw_calibration(
                axes, evaluation.labels[rows], evaluation.of(tier)[rows], _TIERS[tier], tier
            )
        axes.set(title=f"Calibration: {title}")
    panels[0].set_ylabel("Share that is pathogenic")
    panels[0].legend()
    return figure


@themed()
def confusion(evaluation: Evaluation) -> Figure:
    """Each row is an actual class, and sums to 100%."""
    figure, panels = new_grid(len(evaluation.tiers), panel_height=2)
    for tier, axes in zip(evaluation.tiers, panels, strict=True):
        calls = calls_of(evaluation.of(tier))
        sides = (~evaluation.labels, evaluation.labels)
        counts = np.array([[np.sum(calls[side] == call) for call in _CALLS] for side in sides])
        draw_confusion(axes, counts, _CALLS[::2], _CALLS)
        axes.set(title=f"The {tier} model")
    return figure


@themed()
def accuracy_against_coverage(evaluation: Evaluation) -> Figure:
    figure, panels = new_grid(2, panel_height=2.8)
    for (title, rows), axes in zip(_subsets(evaluation), panels, strict=True):
        for tier in evaluation.tiers if rows.any() else []:
            chances = evaluation.of(tier)[rows]
            order = np.argsort(-np.abs(chances - 0.5))
            called = np.arange(1, len(order) + 1)
            accuracy = np.cumsum(((chances > 0.5) == evaluation.labels[rows])[order]) / called
            coverage, start = called / len(order), len(order) // 10
            axes.plot(coverage[start:], accuracy[start:], color=_TIERS[tier], label=tier)
            sure = max(np.sum(calls_of(chances) != "ambiguous") - 1, 0)
            axes.plot(coverage[sure], accuracy[sure], "o", color=_TIERS[tier])
        axes.set(title=title.capitalize(), xlabel="Share called, surest first", ylabel="Accuracy")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].legend()
    return figure


@themed()
def importance(evaluation: Evaluation) -> Figure:
    figure, panels = new_grid(len(evaluation.tiers), panel_height=3)
    for tier, axes in zip(evaluation.tiers, panels, strict=True):
        rises = evaluation.importance[evaluation.importance["model"] == tier]
        table = rises.groupby("features")["rise"].agg(["mean", "min", "max"]).sort_values("mean")
        axes.barh(table.index, table["mean"], color=_TIERS[tier])
        axes.hlines(table.index, table["min"], table["max"], color=INK, linewidth=1)
        axes.set(title=f"The {tier} model", xlabel="Rise in log loss when shuffled")
    return figure


@themed()
def predicted_chances(predictions: pd.DataFrame) -> Figure:
    if predictions["probability"].isna().all():
        return notice("There is no unclassified variant to predict.")
    figure, axes = new_figure(2.8)
    axes.axvspan(BENIGN_BELOW, PATHOGENIC_ABOVE, color=MUTED, alpha=0.12, label="always ambiguous")
    axes.hist(predictions["probability"].dropna(), 40, range=(0, 1), color=colour(0), log=True)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(
        title="Variants that ClinVar leaves unclear", ylabel="Variants (log scale)", xlim=(0, 1)
    )
    axes.set_xlabel(f"Probability of pathogenic, given a prior of {predictions['prior'].max():g}")
    axes.legend(loc="upper center")
    return figure


def _subsets(evaluation: Evaluation) -> list[tuple[str, np.ndarray]]:
    missense = is_missense(evaluation.variants)
    return [("all variants", np.ones_like(missense)), ("missense", missense)]
