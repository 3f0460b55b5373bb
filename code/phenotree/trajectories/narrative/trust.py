"""How far the tree can be trusted, in plain words."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, interval, joined, percent, stated_p
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.manifolds import STANDS_IN_FOR, Flattening
from phenotree.trajectories.validate import second_cohort
from phenotree.trajectories.validate.stability import Stability
from phenotree.trajectories.validate.structure import ALPHA, BRANCHING, GRADIENT, StructureTest


def verdict(test: StructureTest | None) -> str:
    if test is None:
        return "The cohort's structure was not tested, so any branches are only a description."
    gradient, tested = stated_p(test.gradient_p_value), counted(test.n_patients, "patient")
    if test.verdict == BRANCHING:
        return (
            f"The cohort branches. Among {tested}, a tree describes unseen patients better than a "
            "curve does, by more than it would in a cohort without branches "
            f"({stated_p(test.p_value)})."
        )
    if test.verdict == GRADIENT and test.gradient_p_value > ALPHA:
        return (
            f"The cohort forms a single, curved gradient. Among {tested}, a curve clearly predicts "
            f"hidden values, although no straight trend stands out ({gradient}). There is no "
            f"evidence of branches ({stated_p(test.p_value)})."
        )
    if test.verdict == GRADIENT:
        return (
            f"The cohort forms a single gradient. Among {tested}, the variables go together "
            f"({gradient}), but there is no evidence of branches ({stated_p(test.p_value)})."
        )
    return (
        f"The cohort has no structure. Among {tested}, the variables go together no more than "
        f"by chance ({gradient}). Nothing drawn through it is a finding."
    )


def stability_statement(stability: Stability | None) -> str:
    if stability is None:
        return ""
    refits = stability.refits
    text = (
        f"In {counted(len(refits), 'refit')} on resampled patients, "
        f"{percent((refits['leaves'] > 2).mean())} branched, "
        "and pseudotime agreed with this fit's at a median rank correlation of "
        f"{refits['agreement'].median():.2f}."
    )
    if reversed_share := (refits["agreement"] < 0).mean():
        text += f" In {percent(reversed_share)} it ran the other way."
    if len(stability.support) > 1:
        text += f" The weakest segment recurs in {percent(stability.support.min())}."
    if stability.removed:
        text += f" Removed for lack of support: {counted(len(stability.removed), 'segment')}."
    return text


def usefulness_table(areas: pd.DataFrame) -> pd.DataFrame:
    written = [f"{row.auc:.2f} ({row.low:.2f} to {row.high:.2f})" for row in areas.itertuples()]
    return pd.DataFrame(
        {"Predictor": areas["predictor"], "Cross-validated AUC (95% interval)": written}
    )


def usefulness_statement(areas: pd.DataFrame) -> str:
    if areas.empty:
        return ""
    tree, first, logistic = areas["auc"]
    return (
        f"For unseen patients, position on the tree predicts the outcome with AUC {tree:.2f}, the "
        f"first component with {first:.2f}, and a logistic regression on all variables with "
        f"{logistic:.2f}."
    )


def movement_table(shares: pd.DataFrame) -> pd.DataFrame:
    shares = shares.dropna()
    written = [interval(row.share, row.low, row.high, is_share=True) for row in shares.itertuples()]
    return pd.DataFrame(
        {
            "Group": shares.index,
            "Patients": shares["patients"],
            "Last visit beyond the first (95% interval)": written,
        }
    )


def movement_statement(shares: pd.DataFrame) -> str:
    everyone = shares.iloc[0]
    if np.isnan(everyone["share"]):
        return ""
    share = interval(everyone["share"], everyone["low"], everyone["high"], is_share=True)
    return (
        f"Of {everyone['patients']:,.0f} patients who moved between visits, {share} moved forward. "
        "Chance would give 50%."
    )


def manifold_finding(flattenings: list[Flattening], rows: int) -> list[str]:
    done = sorted(
        (each for each in flattenings if each.positions is not None),
        key=lambda each: -each.neighbours_kept,
    )
    if not done:
        return ["No method gave a picture."]
    swaps = [
        f"{each.method} stands in for {STANDS_IN_FOR[each.method]}"
        for each in done
        if each.method in STANDS_IN_FOR
    ]
    return [
        f"Of {counted(len(done), 'flat picture')} of {rows:,} rows, {done[0].method} keeps the "
        f"most neighbours ({percent(done[0].neighbours_kept)}), and {done[-1].method} the fewest "
        f"({percent(done[-1].neighbours_kept)}).",
        f"Against the published panel, {joined(swaps)}." if swaps else "",
    ]


def validation_finding(cohort: PlacedCohort) -> list[str]:
    shares, placed = second_cohort.occupancy(cohort), cohort.placed
    shift = (shares["here"] - shares["training"]).abs().sum() / 2
    text = (
        f"Of {counted(len(placed), cohort.unit)}, {percent(placed['far_from_tree'].mean())} lie "
        "far from the tree, "
        "against at most 1% of its own cohort, and "
        f"{percent(placed['unrecognised_values'].mean())} have a value "
        f"that it does not know. To match that cohort, {percent(shift)} would have to change "
        f"{cohort.part}."
    )
    if np.isnan(area := second_cohort.discrimination(cohort)):
        return [text]
    everyone = cohort.means(np.ones((1, len(placed))), cohort.outcomes[:1])
    observed = interval(*(field[0, 0] for field in everyone), is_share=True)
    return [
        text,
        f"{cohort.outcomes[0].label}: the tree predicts {percent(placed['risk'].mean())}, and "
        f"{observed} was observed. It ranks these patients with AUC {area:.2f}.",
    ]
