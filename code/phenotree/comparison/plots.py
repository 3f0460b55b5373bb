"""The figures of the comparison study."""

from collections.abc import Callable, Hashable
from itertools import compress

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, PercentFormatter
from scipy.cluster.hierarchy import leaves_list, linkage

from phenotree.comparison.compare import Comparison
from phenotree.comparison.missingness import correlations
from phenotree.comparison.narrative import NAMES
from phenotree.comparison.protocol import IMPUTED, PEERS, UNIMPUTED, WITH_INDICATORS
from phenotree.comparison.simulation import NONE_ADDED
from phenotree.comparison.trials import DONE
from phenotree.impute.amputation import MECHANISMS
from phenotree.learning.labelled import Labelled
from phenotree.report.missingness import missingness_map
from phenotree.report.theme import (
    DIVERGING,
    FAINT,
    INK,
    MUTED,
    WIDTH,
    colour,
    new_grid,
    not_estimable,
    notice,
    short,
    themed,
)  # fmt: skip
from phenotree.stats.disclosure import is_disclosive

_MOST_FEATURES = 28
_FEATURE_SETS = {
    IMPUTED: (colour(0), -0.17),
    WITH_INDICATORS: (colour(1), 0.17),
    UNIMPUTED: (colour(2), 0),
}


def missingness_overview(data: Labelled, label: Callable[[Hashable], str]) -> Figure:
    """The map of missing values, less any feature that a few rows alone lack or have."""
    lacks = np.isnan(data.cohort.codes)
    is_shown = ~is_disclosive(lacks.sum(axis=0), len(lacks))
    return missingness_map(lacks[:, is_shown], [*map(label, compress(data.variables, is_shown))])


@themed()
def correlation_heatmaps(data: Labelled, part: str, label: Callable[[Hashable], str]) -> Figure:
    """Clustered correlations `with_values` or `with_missingness`: overall, and by class."""
    subsets = {
        "All rows": np.ones_like(data.labels),
        "Positive": data.labels,
        "Negative": ~data.labels,
    }
    tables = {name: getattr(correlations(data, rows), part) for name, rows in subsets.items()}
    overall = tables["All rows"].fillna(0)
    if overall.empty:
        return notice("No feature has enough missing values to correlate.")
    columns = _clustered(overall.T)
    rows = columns if part == "with_missingness" else _clustered(overall)
    figure = Figure(figsize=(WIDTH, 2.3 + 0.15 * len(rows)), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    limit = 1 if part == "with_missingness" else max(0.2, overall.abs().max().max())
    for axes, (name, table) in zip(panels, tables.items(), strict=True):
        axes.set_facecolor(FAINT)
        sns.heatmap(
            table.loc[rows, columns], cmap=DIVERGING, vmin=-limit, vmax=limit, cbar=False, ax=axes,
            xticklabels=[short(label(column), 24) for column in columns],
            yticklabels=[short(label(row), 30) for row in rows],
        )  # fmt: skip
        axes.tick_params("y", labelsize=7, rotation=0)
        axes.tick_params("x", labelsize=7 if len(columns) <= 18 else 5, rotation=90)
        axes.set_title(name)
    panels[0].set_ylabel("Missingness of" if part == "with_missingness" else "Value of")
    panels[1].set_xlabel("Missingness of")
    mesh = panels[0].collections[0]
    figure.colorbar(mesh, ax=panels, label="Correlation", shrink=0.7, aspect=30, pad=0.015)
    return figure


@themed()
def mcc_by_method(comparison: Comparison, *, paired: bool = False) -> Figure:
    """Test MCC with its interval or, if `paired`, each candidate's distance behind the best."""
    summary = comparison.summary[comparison.summary["status"] == DONE]
    methods = summary["method"].unique().tolist()
    column = "behind_best" if paired else "mcc"
    figure, panels = new_grid(
        2, panel_height=0.27 * len(methods) + 0.6, extra_height=0.7, sharey=True, sharex=True
    )
    for axes, learner in zip(panels, ("forest", "logistic"), strict=True):
        for row in summary[summary["learner"] == learner].to_dict("records"):
            tint, offset = _FEATURE_SETS[row["features"]]
            y = methods.index(row["method"]) + offset
            axes.plot(
                [row[f"{column}_low"], row[f"{column}_high"]], [y, y], color=tint, linewidth=1.1
            )
            axes.plot(
                row[column], y, "o", ms=4.5, color=tint, mfc=tint if row["is_tied"] else "white"
            )
        axes.set(title="Random forest" if learner == "forest" else "Logistic regression")
        axes.set_xlabel("MCC behind the best, on the same splits" if paired else "MCC on test rows")
        axes.axvline(summary[column].iloc[0], color=MUTED, linestyle="--", linewidth=0.8)
        _name_rows(axes, methods)
    handles = [
        Line2D([], [], color=tint, marker="o", ms=4.5, label=name.capitalize())
        for name, (tint, _) in _FEATURE_SETS.items()
        if name in set(summary["features"])
    ]
    handles.append(
        Line2D(
            [],
            [],
            color=INK,
            marker="o",
            ms=4.5,
            mfc="white",
            ls="",
            label="Shown to be behind the best",
        )
    )
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure


@themed()
def reconstruction_and_cost(comparison: Comparison) -> Figure:
    if comparison.reconstruction.empty:
        return notice("No imputer was compared.")
    table = comparison.reconstruction.sort_values("reconstruction_error")
    figure, (error, cost) = new_grid(2, panel_height=0.21 * len(table) + 0.5, sharey=True)
    tints = [MUTED if method in PEERS else colour(0) for method in table["method"]]
    shown = table["reconstruction_error"].clip(upper=1.6)
    bars = error.barh(range(len(table)), shown, color=tints)
    error.bar_label(
        bars, [f"{value:.2f}" for value in table["reconstruction_error"]], padding=3, fontsize=7.5
    )
    error.set(title="Error on hidden cells", xlabel="Relative to imputing the mean", xlim=(0, 1.8))
    cost.scatter(table["seconds"].clip(lower=1e-3), range(len(table)), color=tints, s=22)
    cost.set(title="Cost", xlabel="CPU seconds for one split", xscale="log")
    cost.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
    cost.tick_params(which="minor", labelbottom=False)
    for axes in (error, cost):
        _name_rows(axes, table["method"].tolist())
    return figure


@themed()
def forest_settings(comparison: Comparison) -> Figure:
    """How far each forest setting falls short of a method's best one, out of bag."""
    if comparison.tuning.empty:
        return notice("No forest was tuned.")
    tuning = comparison.tuning[comparison.tuning["features"] != WITH_INDICATORS]
    means = tuning.pivot_table(
        "out_of_bag_mcc", "method", ["max_features", "node_size"], sort=False
    )
    shortfall = means.rsub(means.max(axis="columns"), axis="index")
    figure, (axes,) = new_grid(1, panel_height=0.21 * len(means) + 0.7)
    names = [
        f"{'√p' if rule == 'sqrt' else 'p/3'} features\nnodes of {size}"
        for rule, size in means.columns
    ]
    sns.heatmap(
        shortfall.to_numpy(), cmap="Blues_r", vmin=0, ax=axes,
        xticklabels=names, yticklabels=[NAMES[method] for method in means.index],
        cbar_kws={"label": "MCC below the\nmethod's best", "aspect": 30, "pad": 0.015},
    )  # fmt: skip
    axes.tick_params(rotation=0)
    best = shortfall.to_numpy().argmin(axis=1)
    axes.plot(best + 0.5, np.arange(len(best)) + 0.5, "o", color="white", ms=4)
    return figure


@themed()
def simulation_curves(results: pd.DataFrame, learner: str, score: str = "mcc") -> Figure:
    """A panel for each method, with a curve for each mechanism against the rate of removal."""
    results = results[(results["learner"] == learner) & results[score].notna()]
    if results.empty:
        return notice("No method gave this result.")
    hardest = results[results["rate"] > 0].groupby("method", sort=False)[score].mean()
    methods = hardest.sort_values(ascending=score != "mcc", kind="stable").index
    figure, panels = new_grid(
        len(methods), columns=5, panel_height=1.45, extra_height=0.8, sharex=True, sharey=True
    )
    for axes, method in zip(panels, methods, strict=True):
        own = results[results["method"] == method]
        for index, mechanism in enumerate(MECHANISMS):
            # At rate 0 other cells are hidden, so that reconstruction error is not on the curve.
            curve = own[
                own["mechanism"].isin([mechanism, NONE_ADDED if score == "mcc" else mechanism])
            ]
            axes.plot(
                curve["rate"],
                curve[score],
                marker="os^"[index],
                ms=3,
                color=colour(index),
                label=mechanism,
            )
        axes.set_title(short(NAMES[method], 22), fontsize=8)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.tick_params(labelbottom=True, labelsize=7.5)
        axes.grid(axis="y")
        if score != "mcc" and own.loc[own["rate"] > 0, score].min() > 2:
            not_estimable(axes, "Off the scale")
    if score != "mcc":
        panels[0].set_ylim(top=min(panels[0].get_ylim()[1], 2), bottom=0.9 * results[score].min())
    figure.supxlabel("Proportion of the observed cells removed", fontsize=9)
    figure.supylabel(
        "MCC on test rows" if score == "mcc" else "Relative error on removed cells", fontsize=9
    )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def _clustered(table: pd.DataFrame) -> pd.Index:
    """Order the rows with the strongest correlations so that like ones are neighbours."""
    table = table.iloc[
        np.argsort(-table.abs().sum(axis="columns").to_numpy(), kind="stable")[:_MOST_FEATURES]
    ]
    return table.index if len(table) < 3 else table.index[leaves_list(linkage(table, "average"))]


def _name_rows(axes: Axes, methods: list[str]) -> None:
    axes.set_yticks(range(len(methods)), [NAMES[method] for method in methods], fontsize=8)
    axes.set_ylim(len(methods) - 0.4, -0.6)
    axes.grid(axis="x")
