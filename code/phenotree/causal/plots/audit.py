"""The figures of the shift audit."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from phenotree.causal.audit.verdict import ShiftAudit
from phenotree.causal.narrative.audit import SCHEMES, leading_features
from phenotree.report.theme import (
    FAINT,
    MUTED,
    colour,
    new_figure,
    new_grid,
    notice,
    short,
    themed,
)
from phenotree.report.wording import NOT_ESTIMABLE
from phenotree.stats.disclosure import WITHHELD
from phenotree.stats.estimates import wilson_interval

_MOST_SITES = 25
_TOO_FEW = "There are too few patients."


@themed()
def site_overview(audit: ShiftAudit) -> Figure:
    sites = audit.sites.astype(float).sort_values("patients", ascending=False).head(_MOST_SITES)
    sites = sites.sort_values("case_proportion")
    if sites.empty:
        return notice("No site has enough patients to be shown.")
    figure, (left, right) = new_grid(2, 2, 0.3 * len(sites), 1.3, sharey=True)
    rows, proportions = np.arange(len(sites)), sites["case_proportion"]
    left.hlines(rows, *wilson_interval(proportions, sites["patients"]), colour(0))
    left.plot(proportions, rows, "o", color=colour(0), clip_on=False)
    left.set_yticks(
        rows, [short(name, 28) + f" ({n:,.0f})" * (n > 0) for name, n in sites["patients"].items()]
    )
    for row in rows[proportions.isna()]:
        left.text(0.5, row, WITHHELD, color=MUTED, ha="center", va="center")
    left.set(title="Does the outcome differ by site?", xlabel="Proportion of cases", xlim=(0, 1))
    left.xaxis.set_major_formatter(PercentFormatter(1))
    marks: dict[str, tuple[str, dict]] = {
        "recognised": ("Among all patients", {"color": MUTED, "mfc": "none", "ms": 9}),
        "recognised_within_class": ("Among those with one outcome", {"color": colour(3)}),
    }
    for column, (label, style) in marks.items():
        right.plot(sites.reindex(columns=[column]), rows, "o", label=label, clip_on=False, **style)
    right.axvline(0.5, color=MUTED, ls=":", lw=1)
    right.set(title="Do the features give it away?", xlabel="AUC for this site against the rest")
    right.set(xlim=(0, 1), ylim=(-0.6, len(sites) - 0.4))
    for axes in (left, right):
        axes.grid(axis="y")
    figure.legend(loc="outside lower right", ncols=2)
    return figure


@themed()
def performance_by_scheme(audit: ShiftAudit) -> Figure:
    if audit.performance.empty:
        return notice(_TOO_FEW)
    figure, axes = new_figure(2.5)
    for row, (scheme, found) in enumerate(audit.performance.iterrows()):
        if np.isnan(found["auc"]):
            axes.text(0.51, row, NOT_ESTIMABLE, color=MUTED, va="center")
            continue
        shade = {"random_folds": colour(3), "site_alone": MUTED}.get(scheme, colour(0))
        axes.hlines(row, found["auc"] - found["margin"], found["auc"] + found["margin"], shade)
        axes.plot(found["auc"], row, "o", color=shade, ms=5, clip_on=False)
        axes.annotate(
            f"{found['auc']:.2f}",
            (found["auc"], row),
            (0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    axes.axvline(0.5, color=MUTED, ls=":", lw=1)
    axes.set_yticks(range(len(SCHEMES)), audit.performance.index.map(SCHEMES))
    lowest = (audit.performance["auc"] - audit.performance["margin"]).min()
    axes.set(xlabel="AUC for the outcome (0.5 is guessing)", ylim=(len(SCHEMES) - 0.5, -0.7))
    axes.set_xlim(np.clip(np.nan_to_num(lowest, nan=0.5) - 0.03, 0, 0.45), 1.02)
    axes.grid(axis="y")
    return figure


@themed()
def feature_shifts(audit: ShiftAudit, label: Callable[[object], str] = str) -> Figure:
    """Each feature's AUC among all patients, beside its AUC within sites."""
    if (features := leading_features(audit)).empty:
        if audit.verdict in ("inseparable", "too few"):
            return notice("These patients cannot show what a feature owes to the site.")
        return notice("No feature is shown to owe anything to the site.")
    figure, (left, right) = new_grid(2, 2, 0.26 * len(features), 1.2, sharey=True)
    rows = np.arange(len(features))
    left.hlines(rows, features["auc"], features["auc_within_sites"], FAINT, lw=3)
    left.plot(features["auc"], rows, "o", color=colour(3), label="Among all patients")
    left.plot(features["auc_within_sites"], rows, "o", color=colour(0), label="Within sites")
    left.axvline(0.5, color=MUTED, ls=":", lw=1)
    names = [short(label(f.feature)) + " *" * f.is_confounded for f in features.itertuples()]
    left.set_yticks(rows, names)
    left.set(title="As a marker of the outcome", xlabel="AUC of the feature alone")
    left.set_ylim(len(features) - 0.4, -0.6)
    right.barh(rows, features["site_explained"], 0.6, color=MUTED)
    right.set(title="As a marker of the site", xlabel="Variation that the site explains")
    right.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower right", ncols=2)
    return figure
