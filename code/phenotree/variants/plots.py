"""The figures of the variant study."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from phenotree.report.classifiers import draw_calibration, draw_confusion
from phenotree.report.theme import INK, MUTED, colour, new_figure, new_grid, notice, themed
from phenotree.variants.io.columns import by_distinct
from phenotree.variants.io.terms import plain_term
from phenotree.variants.model.calls import CALLS, calls_of
from phenotree.variants.model.evaluation import AT_RANDOM, BY_GENE, Evaluation
from phenotree.variants.model.features import is_missense

_TIERS = {"sequence": colour(0), "full": colour(1)}
_CLASSES = {"pathogenic": colour(3), "unclear": MUTED, "benign": colour(0)}


@themed()
def classes_by_consequence(variants: pd.DataFrame) -> Figure:
    rows = pd.DataFrame(
        {
            "term": by_distinct(variants["consequence"].fillna("not known"), plain_term),
            "class": variants["label"].map({0: "benign", 1: "pathogenic"}).fillna("unclear"),
        }
    )
    commonest = rows["term"].value_counts().index[:12]
    counts = rows[rows["term"].isin(commonest)].value_counts().reset_index()
    figure, axes = new_figure(1 + 0.24 * len(commonest))
    sns.histplot(
        counts.astype({"term": pd.CategoricalDtype(commonest)}),
        y="term",
        weights="count",
        hue="class",
        hue_order=list(_CLASSES),
        palette=_CLASSES,
        multiple="stack",
        shrink=0.8,
        alpha=1,
        linewidth=0,
        ax=axes,
    )
    axes.set(xlabel="Variants", ylabel="", title="Classification by consequence")
    sns.move_legend(axes, "lower right", title=None)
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
    panels[0].set_ylabel("Proportion pathogenic")
    panels[0].legend()
    return figure


@themed()
def confusion(evaluation: Evaluation) -> Figure:
    """Each row is an actual class, and sums to 100%."""
    figure, panels = new_grid(len(evaluation.tiers), panel_height=2)
    for tier, axes in zip(evaluation.tiers, panels, strict=True):
        calls = calls_of(evaluation.of(tier))
        sides = (~evaluation.labels, evaluation.labels)
        counts = np.array([[np.sum(calls[side] == call) for call in CALLS] for side in sides])
        draw_confusion(axes, counts, CALLS[::2], CALLS)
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
        axes.set(
            title=title.capitalize(), xlabel="Proportion called, surest first", ylabel="Accuracy"
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].legend()
    return figure


@themed()
def importance(evaluation: Evaluation) -> Figure:
    figure, panels = new_grid(len(evaluation.tiers), panel_height=3)
    for tier, axes in zip(evaluation.tiers, panels, strict=True):
        rises = evaluation.importance[evaluation.importance["model"] == tier]
        order = rises.groupby("features")["rise"].mean().sort_values(ascending=False).index
        sns.barplot(
            rises,
            x="rise",
            y="features",
            order=order,
            errorbar=("pi", 100),
            color=_TIERS[tier],
            saturation=1,
            err_kws={"color": INK, "linewidth": 1},
            ax=axes,
        )
        axes.set(title=f"The {tier} model", xlabel="Rise in log loss when shuffled", ylabel="")
    return figure


@themed()
def predicted_chances(predictions: pd.DataFrame) -> Figure:
    if predictions["probability"].isna().all():
        return notice("There is no unclassified variant to predict.")
    figure, axes = new_figure(2.8)
    shades = dict(zip(CALLS, reversed(_CLASSES.values()), strict=True))
    sns.histplot(
        predictions.dropna(subset="probability"),
        x="probability",
        hue="call",
        hue_order=CALLS,
        palette=shades,
        bins=40,
        binrange=(0, 1),
        multiple="dodge",
        alpha=1,
        linewidth=0,
        ax=axes,
    )
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(
        title="Variants that ClinVar leaves unclear", ylabel="Variants (log scale)", xlim=(0, 1)
    )
    axes.set_xlabel(f"Probability of pathogenic, given a prior of {predictions['prior'].max():g}")
    sns.move_legend(axes, "upper center", title=None, ncols=3)
    return figure


def _subsets(evaluation: Evaluation) -> list[tuple[str, np.ndarray]]:
    missense = is_missense(evaluation.variants)
    return [("all variants", np.ones_like(missense)), ("missense", missense)]
