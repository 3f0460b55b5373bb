"""How far the tree can be trusted, in plain words."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, interval, joined, percent, resampled_p, stated_p
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.manifolds import STANDS_IN_FOR, Flattening
from phenotree.trajectories.progression.visits import forward_proportions
from phenotree.trajectories.validate.stability import Stability
from phenotree.trajectories.validate.structure import (
    ALPHA,
    BRANCHING,
    CLUSTERS,
    GRADIENT,
    StructureTest,
)


def verdict(test: StructureTest | None) -> str:
    if test is None:
        return "The cohort's structure was not tested, so any branches are only a description."
    gradient = resampled_p(test.gradient_p_value, len(test.null_gradients))
    tested = counted(test.n_patients, "patient")
    if test.verdict in (BRANCHING, CLUSTERS):
        shape = "branches" if test.verdict == BRANCHING else "forms clusters"
        return (
            f"The cohort {shape}. Among {tested}, {test.n_subtypes} subtypes stand out more than "
            f"skew and correlation alone could explain ({stated_p(test.subtypes_p_value)})."
        )
    if test.verdict == GRADIENT:
        evidence = (
            f"the variables go together ({gradient})"
            if test.gradient_p_value <= ALPHA
            else f"a bend stands out, although no straight trend does ({gradient})"
        )
        return (
            f"The cohort forms a single gradient. Among {tested}, {evidence}. Branching was not "
            "tested, because no candidate subtype both stood out and recurred in separate halves."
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
        f"{percent((refits['segments'] > 1).mean())} had subtypes or branches."
    )
    if len(agreement := refits["agreement"].dropna()):
        text += (
            " Pseudotime agreed with this fit's at a median rank correlation of "
            f"{agreement.median():.2f}."
        )
    if reversals := (refits["agreement"] < 0).mean():
        text += f" In {percent(reversals)} it ran the other way."
    if len(stability.support) > 1:
        text += f" The least stable one recurs in {percent(stability.support.min())}."
    if stability.removed:
        text += f" Removed for lack of support: {counted(len(stability.removed), 'segment')}."
    return text


def movement_table(cohort: PlacedCohort, moves: pd.DataFrame) -> pd.DataFrame:
    proportions = forward_proportions(cohort, moves).dropna()
    written = [
        interval(row.proportion, row.low, row.high, is_proportion=True)
        for row in proportions.itertuples()
    ]
    return pd.DataFrame(
        {
            "Group": proportions.index,
            "Patients": proportions["patients"],
            "Last visit beyond the first (95% interval)": written,
        }
    )


def movement_statement(cohort: PlacedCohort, moves: pd.DataFrame) -> str:
    everyone = forward_proportions(cohort, moves).iloc[0]
    if np.isnan(everyone["proportion"]):
        return ""
    proportion = interval(
        everyone["proportion"], everyone["low"], everyone["high"], is_proportion=True
    )
    return (
        f"Of {everyone['patients']:,.0f} patients who moved between visits, {proportion} moved "
        "forward. Chance would give 50%."
    )


def manifold_table(flattenings: list[Flattening]) -> pd.DataFrame:
    return pd.DataFrame(flattenings, columns=Flattening._fields).drop(columns="positions")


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
