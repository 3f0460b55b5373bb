"""The regression study's figures."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, PercentFormatter

from phenotree.regression.analysis import Regression
from phenotree.regression.narrative.results import MEASURES, effect_texts
from phenotree.regression.sensitivity import Sensitivity, proportion_moved
from phenotree.regression.study import Opened
from phenotree.report.survival import draw_band
from phenotree.report.theme import (
    INK,
    MUTED,
    WIDTH,
    colour,
    new_figure,
    new_grid,
    notice,
    short,
    themed,
    wrapped,
)
from phenotree.stats.disclosure import Grouping
from phenotree.stats.estimates import FEWEST_PATIENTS, Estimate

_BINS, _MOST_PANELS = 10, 12


@themed()
def forest(opened: Opened, found: Regression, width: float = WIDTH) -> Figure:
    """Each term's effect, pooled and from the complete rows alone."""
    plan, pooled = opened.plan, opened.effects(found.table)
    figure, axes = new_figure(0.42 * len(pooled) + 1.2, width)
    series: list[tuple[str, pd.DataFrame, float, dict[str, Any]]] = [
        ("All rows", pooled, 0.0, {"color": colour(0), "marker": "s"})
    ]
    if found.imputations:
        series = [
            ("Multiple imputation", pooled, -0.15, series[0][3]),
            ("Complete cases", opened.effects(found.complete_cases, plan.is_complete), 0.15,
             {"color": MUTED, "marker": "o", "mfc": "white"}),
        ]  # fmt: skip
    rows = np.arange(len(pooled))
    for name, table, offset, style in series:
        value, low, high = table[["estimate", "low", "high"]].mask(table["withheld"]).to_numpy().T
        axes.errorbar(value, rows + offset, xerr=[value - low, high - value], ls="", ms=4.5,
                      elinewidth=1.3, label=name, **style)  # fmt: skip
    axes.axvline(opened.on_scale(0), color=INK, linewidth=0.7)
    labels = [wrapped(opened.contrast(term), int(5.2 * width)) for term in plan.terms]
    axes.set_yticks(rows, labels)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"{MEASURES[plan.response.model]} (95% interval)")
    _scale_ratios(opened, axes, axes.xaxis)
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(rows, effect_texts(pooled))
    for side in (axes, beside):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    if found.imputations:
        figure.legend(loc="outside upper center", ncols=2)
    return figure


@themed()
def observed_and_imputed(opened: Opened, found: Regression) -> Figure:
    """A panel for each incomplete predictor. A bar that holds under five patients is left out."""
    plan, patients = opened.plan, opened.plan.response.patients
    shown = [
        index
        for index, each in enumerate(plan.predictors)
        if len(np.unique(patients[each.missing])) >= FEWEST_PATIENTS
    ][:_MOST_PANELS]
    if not shown:
        return notice("No predictor is missing for 5 patients or more.")
    figure, panels = new_grid(len(shown), panel_height=2.5)
    for axes, index in zip(panels, shown, strict=True):
        predictor = plan.predictors[index]
        seen = predictor.values[~predictor.missing]
        imputed = np.concatenate([each[index] for each in found.imputations])
        if predictor.reference is None:
            edges = _edges(seen, is_whole=predictor.column.is_whole)
            between = (f"{low:g} to <{high:g}" for low, high in pairwise(edges))
            names = [f"<{edges[0]:g}", *between, f"≥{edges[-1]:g}"]
        else:
            edges = np.arange(1, len(predictor.column.levels))
            names = [short(opened.level(index, code), 16) for code in range(len(edges) + 1)]
        places = np.arange(len(names))
        member = np.digitize(seen, edges) == places[:, None]
        is_hidden = Grouping(member, patients[~predictor.missing]).hidden_sizes
        drawn = np.bincount(np.digitize(imputed, edges), minlength=len(names)) / len(imputed)
        for side, (name, heights) in enumerate(
            {"Observed": member.mean(1), "Imputed": drawn}.items()
        ):
            axes.bar(places + 0.4 * side - 0.2, np.where(is_hidden, np.nan, heights), 0.4,
                     color=colour(side), label=name)  # fmt: skip
        axes.set_xticks(places, names, size=7.5, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_title(wrapped(opened.source.label(predictor.name)))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@themed()
def shifted_effects(opened: Opened, found: Regression, sensitivity: Sensitivity) -> Figure:
    """Each incomplete term's own effect, as its imputed values are shifted."""
    withheld, curves = opened.effects(found.table)["withheld"], sensitivity.curves
    terms = [term for term in opened.plan.terms if term in sensitivity.shifted]
    if not (terms := [term for term in terms if not withheld[term.name]]):
        return notice("No predictor is imputed for enough patients to shift.")
    figure, panels = new_grid(len(terms), panel_height=2.2, extra_height=0.2)
    for axes, term in zip(panels, terms, strict=True):
        own = curves[(curves["shifted"] == term.name) & (curves["term"] == term.name)]
        bounds = own[["estimate", "low", "high"]].to_numpy(dtype=float).T * opened.step(term)
        shifts = own["shift"].to_numpy(dtype=float)
        if term.level is None:
            axes.set_xlabel("Shift (standard deviations)")
        else:
            axes.set_xlabel("Moved from (−) or to (+) this level")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{proportion_moved(x):.0%}"))
        draw_band(axes, shifts, Estimate(*opened.on_scale(bounds)), colour(0))
        axes.plot(0, opened.on_scale(bounds[0, shifts == 0]), "s", color=colour(0), ms=4.5)
        axes.axhline(opened.on_scale(0), color=INK, linewidth=0.7)
        axes.set(title=wrapped(opened.contrast(term)), ylabel=MEASURES[opened.plan.response.model])
        _scale_ratios(opened, axes, axes.yaxis)
    return figure


def _scale_ratios(opened: Opened, axes: Axes, axis: Axis) -> None:
    if opened.plan.response.model != "linear":
        axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        low, high = axis.get_view_interval()
        ticks = LogLocator(subs=[1, 2, 5] if high < 300 * low else [1])
        axis.set_major_locator(ticks if high > 6 * low else MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_ticks([], minor=True)


def _edges(values: np.ndarray, *, is_whole: bool) -> np.ndarray:
    """Return round edges over the bulk of the values, so that no extreme shows."""
    low, high = np.quantile(values, [0.05, 0.95])
    edges = MaxNLocator(_BINS - 2, integer=is_whole, steps=[1, 2, 5, 10]).tick_values(low, high)
    return pd.unique(np.round(edges[1:] if edges[0] <= values.min() else edges, 12))
