"""The figures of the genotype study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from phenotree.genotypes.quality.filters import Filters
from phenotree.genotypes.stack.encoder import THRESHOLDS
from phenotree.genotypes.stack.evaluation import Evaluation
from phenotree.genotypes.stack.model import COVARIATES, SCORE, STACK, threshold_of
from phenotree.learning.tuning import Tuned
from phenotree.report.classifiers import draw_calibration, draw_confusion
from phenotree.report.theme import (
    FAINT,
    INK,
    MUTED,
    colour,
    new_figure,
    new_grid,
    notice,
    short,
    themed,
)

_MOST_POINTS = 20_000


@themed()
def quality(snps: pd.DataFrame, filters: Filters) -> Figure:
    figure, panels = new_grid(3)
    minor = np.minimum(snps["frequency"], 1 - snps["frequency"])
    departure = -np.log10(np.maximum(snps["hardy_weinberg"], 1e-12))
    shown = {
        "Call rate": (snps["call_rate"], filters.call_rate),
        "Minor allele frequency": (minor, filters.frequency),
        "Hardy–Weinberg, −log₁₀ p": (departure, -np.log10(max(filters.hardy_weinberg, 1e-12))),
    }
    for axes, (title, (values, limit)) in zip(panels, shown.items(), strict=True):
        span = min(values.min(), limit), max(values.max(), limit)
        sns.histplot(x=np.asarray(values), bins=40, binrange=span, color=colour(0), ax=axes)
        axes.axvline(limit, color=colour(3), linestyle="--", linewidth=1)
        axes.set(title=title, ylabel="")
    panels[0].set_ylabel("SNPs")
    return figure


@themed()
def ancestry(parts: Mapping[str, np.ndarray]) -> Figure:
    """Draw the first two components of each part, or the only one."""
    count = next(iter(parts.values())).shape[1]
    if not count:
        return notice("No component of ancestry stands out from noise.")
    figure, axes = new_figure(3.6, 6)
    points = np.vstack(list(parts.values()))
    hue = np.repeat(list(parts), [len(part) for part in parts.values()])
    shared = {
        "x": points[:, 0],
        "hue": hue,
        "palette": [*map(colour, range(len(parts)))],
        "ax": axes,
    }
    if count == 1:
        sns.histplot(bins=50, stat="density", common_norm=False, element="step", **shared)
    else:
        sns.scatterplot(y=points[:, 1], s=8, alpha=0.6, linewidth=0, rasterized=True, **shared)
    axes.set(title="Ancestry", xlabel="PC1", ylabel="PC2" if count > 1 else "Density")
    return figure


@themed()
def manhattan(snps: pd.DataFrame) -> Figure:
    figure, axes = new_figure(3.2)
    names = sorted(snps["chrom"].unique(), key=lambda name: (not name.isdigit(), name.zfill(2)))
    extents = snps.groupby("chrom")["pos"].agg(["min", "max"]).loc[names]
    lengths = extents["max"] - extents["min"] + 1
    spacing = 0.004 * lengths.sum()
    starts = (lengths + spacing).cumsum() - lengths - spacing
    x = (snps["pos"] + snps["chrom"].map(starts - extents["min"])).to_numpy()
    y = -np.log10(np.maximum(snps["p"].to_numpy(), 1e-300))
    # The floor of the plot is solid anyway, so only a sample of it is drawn.
    is_drawn = (y > 2) | (np.arange(len(y)) % -(-len(y) // _MOST_POINTS) == 0)
    is_odd = snps["chrom"].isin(names[::2]).to_numpy()
    for side, shade in ((is_odd, MUTED), (~is_odd, "#b8c0c8")):
        axes.plot(x[is_drawn & side], y[is_drawn & side], ".", ms=2.5, color=shade, rasterized=True)
    chosen = snps["is_feature"].to_numpy()
    axes.plot(x[chosen], y[chosen], "o", ms=3.5, color=colour(0), label="given to the experts")
    axes.axhline(
        -np.log10(5e-8), color=colour(3), linestyle="--", linewidth=1, label="p = 5 × 10⁻⁸"
    )
    is_named = (lengths > 0.025 * lengths.sum()).to_numpy() | (np.arange(len(names)) % 2 == 1)
    axes.set_xticks(starts + lengths / 2, np.where(is_named, [short(n, 5) for n in names], ""))
    axes.set(xlabel="Chromosome", ylabel="−log₁₀ p", ylim=(0, None), xmargin=0.01)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


@themed()
def thresholds(score: Tuned, snps: pd.DataFrame) -> Figure:
    figure, axes = new_figure(3)
    counts = [(snps["is_lead"] & (snps["p"] <= limit)).sum() for limit in THRESHOLDS]
    places, best = np.arange(len(THRESHOLDS)), threshold_of(score.member)
    axes.axhline(0.5, color=MUTED, linewidth=0.8)
    axes.plot(places, score.curve, "o-", color=colour(0), markerfacecolor="white")
    axes.plot(best, score.curve[best], "o", ms=8, color=colour(0))
    axes.set_xticks(places, [f"{p:g}\n{n:,}" for p, n in zip(THRESHOLDS, counts, strict=True)])
    axes.set(
        title="The polygenic score",
        xlabel="p-value threshold, and clumps that pass it",
        ylabel="AUC on the folds",
    )
    return figure


@themed()
def experts(summary: pd.DataFrame) -> Figure:
    figure, (scores, weights) = new_grid(
        2, panel_height=0.24 * len(summary) + 0.4, sharey=True, width_ratios=[2, 1]
    )
    shades = [colour(1 if name in (SCORE, COVARIATES) else 0) for name in summary.index]
    _intervals(scores, summary[["auc", "low", "high"]], shades, 0.5)
    scores.set(title="Experts", xlabel="AUC on the folds")
    weights.barh(np.arange(len(summary)), summary["weight"], 0.6, color=shades)
    weights.set(
        title="Weight in the weighted average", xlabel="Log-odds for one standard deviation"
    )
    return figure


@themed()
def held_out(summary: pd.DataFrame) -> Figure:
    figure, (scores, gains) = new_grid(2, panel_height=0.3 * len(summary) + 0.4, sharey=True)
    shades = [colour(index) for index in range(len(summary))]
    _intervals(scores, summary[["auc", "low", "high"]], shades, 0.5)
    paired = summary[["gain", "gain_low", "gain_high"]].copy()
    paired.loc[STACK] = np.nan
    _intervals(gains, paired, shades, 0)
    scores.set(title="On people held out", xlabel="AUC")
    gains.set(title="The stack's gain over each", xlabel="Difference in AUC, on the same people")
    return figure


@themed()
def diagnostics(evaluation: Evaluation) -> Figure:
    figure, (roc, calibration, confusion) = new_grid(3, panel_height=2.9)
    roc.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8)
    for index, (name, scores) in enumerate(evaluation.log_odds.items()):
        style: dict = {
            "color": colour(index),
            "linewidth": 1.8 if name == STACK else 0.9,
            "zorder": 9 - index,
        }
        roc.plot(*roc_curve(evaluation.labels, scores)[:2], label=short(_named(name), 26), **style)
    roc.set(title="ROC", xlabel="Controls called cases", ylabel="Cases found")
    roc.legend(loc="lower right", fontsize=7)
    draw_calibration(calibration, evaluation.labels, evaluation.chances, colour(0), STACK)
    calibration.set(title="Calibration of the stack", ylabel="Proportion of cases")
    draw_confusion(confusion, evaluation.confusion(), ["control", "case"], ["control", "case"])
    confusion.set_title(f"Calls at a probability of {evaluation.threshold:.2f}")
    return figure


@themed()
def by_repository(evaluation: Evaluation) -> Figure:
    parts = pd.unique(evaluation.parts)
    height = 0.26 * evaluation.log_odds.shape[1] + 0.5
    figure, panels = new_grid(len(parts), panel_height=height, sharex=True, sharey=True)
    for part, axes in zip(parts, panels, strict=True):
        summary = evaluation.summary(part)
        _intervals(
            axes, summary[["auc", "low", "high"]], [colour(i) for i in range(len(summary))], 0.5
        )
        axes.set_title(f"{short(part, 24)} (n = {(evaluation.parts == part).sum():,})")
    figure.supxlabel("AUC on people held out", fontsize=9)
    return figure


def _intervals(axes: Axes, table: pd.DataFrame, shades: list[str], chance: float) -> None:
    """Draw rows of a value and its limits, the first on top."""
    value, low, high = table.to_numpy().T
    places = np.arange(len(table))
    axes.axvline(chance, color=INK, linewidth=0.8)
    axes.hlines(places, low, high, shades, linewidth=1.5)
    axes.scatter(value, places, 25, shades, zorder=3)
    axes.set_yticks(places, [short(_named(name), 30) for name in table.index])
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.grid(axis="x", color=FAINT)


def _named(name: object) -> str:
    return str(name).replace("_", " ")
