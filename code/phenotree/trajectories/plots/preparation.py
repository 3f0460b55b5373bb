"""Figures of the steps before the tree: missing values, imputation and components."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from phenotree.geometry.components import elbow
from phenotree.report.missingness import missingness_map
from phenotree.report.theme import (
    INK,
    MUTED,
    colour,
    new_figure,
    new_grid,
    notice,
    short,
    themed,
)  # fmt: skip
from phenotree.report.wording import percent
from phenotree.stats.disclosure import is_disclosive, is_small, suppress
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.model import TrajectoryModel
from phenotree.trajectories.study import Progress

_MOST_BARS = 25


def missingness(progress: Progress) -> Figure:
    schema = progress.model.screening_.usable
    labels = [progress.source.label(name) for name in schema.names]
    missing = np.isnan(progress.data.encode(schema))
    missing &= ~is_disclosive(missing.sum(axis=0), len(missing))
    return missingness_map(missing, labels, progress.model.max_column_missing)


@themed()
def imputation_accuracy(progress: Progress, trial: pd.DataFrame) -> Figure:
    """How much of a constant's error the imputer removes, for the sparsest variables."""
    rows = len(progress.model.fitting_rows(progress.data)[0])
    trial = trial[~is_small(np.rint(trial["missing"] * rows))]
    shown = trial[(trial["constant_error"] > 0) & (trial["missing"] > 0.001)].nlargest(
        _MOST_BARS, "missing"
    )
    if shown.empty:
        return notice("No variable has enough missing values, and enough known values, to test.")
    saved = 1 - shown["error"] / shown["constant_error"]
    figure, axes = new_figure(0.9 + 0.19 * max(len(shown), 3))
    labels = [
        f"{short(progress.source.label(name))}  ({percent(proportion)} missing)"
        for name, proportion in zip(shown["column"], shown["missing"], strict=True)
    ]
    axes.barh(range(len(shown)), saved, color=np.where(saved > 0, colour(0), colour(3)))
    axes.set_yticks(range(len(shown)), labels, fontsize=8)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set(xlabel="Error removed, against imputing the typical value", ylim=(len(shown), -1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")
    return figure


@themed()
def observed_and_imputed(progress: Progress, count: int = 6) -> Figure:
    """Distributions of observed and imputed values, for the sparsest continuous variables."""
    schema = progress.model.screening_.schema
    codes = progress.data.encode(schema)
    imputed, missing = progress.model.imputer_.impute_codes(codes), np.isnan(codes)
    shown = [
        index
        for index in np.argsort(-missing.sum(axis=0), kind="stable")
        if schema.columns[index].kind == "continuous"
        and missing[:, index].sum() >= 2 * FEWEST_PATIENTS
    ][:count]
    if not shown:
        return notice("No continuous variable has enough missing values to draw.")
    figure, panels = new_grid(len(shown), panel_height=2.0)
    for axes, index in zip(panels, shown, strict=False):
        values, is_imputed = imputed[:, index], missing[:, index]
        edges = MaxNLocator(20).tick_values(*np.quantile(values, [0.02, 0.98]))
        for rows, name, tint in (
            (~is_imputed, "Observed", MUTED),
            (is_imputed, "Imputed", colour(1)),
        ):
            counts = np.histogram(values[rows], edges)[0]
            heights = np.where(suppress(counts), 0, counts) / rows.sum()
            axes.stairs(heights, edges, fill=True, alpha=0.55, color=tint, label=name)
        axes.set(
            xlabel=short(progress.source.label(schema.names[index])), ylabel="Proportion of values"
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@themed()
def scree(model: TrajectoryModel) -> Figure:
    """Variance by component, with those that the tree uses and the elbow."""
    variances = model.geometry_.embedding.variances
    proportions = (variances / variances.sum())[:30]
    numbers = np.arange(1, len(proportions) + 1)
    used = numbers <= model.geometry_.embedding.axes.shape[1]
    figure, axes = new_figure(2.6)
    axes.bar(numbers[used], proportions[used], color=colour(0), label="Used by the tree")
    if not used.all():
        axes.bar(numbers[~used], proportions[~used], color="#c5ced6", label="Left out")
    axes.axvline(elbow(variances) + 0.5, color=INK, linestyle="--", linewidth=1, label="Elbow rule")
    axes.set(
        xlabel="Principal component",
        ylabel="Proportion of variance",
        xlim=(0.3, len(proportions) + 0.7),
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure
