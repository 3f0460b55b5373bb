"""The regression study's tables."""

import math

import numpy as np
import pandas as pd

from phenotree.regression.analysis import Regression
from phenotree.regression.sensitivity import SHIFTS, Sensitivity, proportion_moved
from phenotree.regression.study import Opened
from phenotree.regression.terms import Term
from phenotree.report.baseline import NOTE, table_one
from phenotree.report.wording import NOT_ESTIMABLE, interval, p_value, percent
from phenotree.stats.censoring import CENSORED, COMPETING, EVENT
from phenotree.stats.disclosure import WITHHELD

BASELINE_NOTE = NOTE
MEASURES = {"linear": "Mean difference", "logistic": "Odds ratio", "cox": "Hazard ratio"}


def baseline_table(opened: Opened) -> pd.DataFrame:
    """Table 1: by outcome or, if that is an amount, by whether the row is complete."""
    plan, status = opened.plan, opened.plan.endpoint.status
    if plan.response.model == "linear":
        is_complete = np.isin(np.arange(len(status)), plan.response.rows[plan.is_complete])
        groups = {"Complete": is_complete, "Incomplete": ~is_complete}
    else:
        rest = "Censored" if plan.response.model == "cox" else "No event"
        headings = {"Event": EVENT, "Competing event": COMPETING, rest: CENSORED}
        groups = {heading: status == code for heading, code in headings.items()}
    groups = {name: rows for name, rows in groups.items() if 0 < rows.sum() < len(rows)}
    names = [each.name for each in plan.predictors]
    return table_one(plan.cohort, groups, labels=opened.source.labels, variables=names)


def effect_table(opened: Opened, found: Regression) -> pd.DataFrame:
    plan, pooled = opened.plan, opened.effects(found.table)
    table = pd.DataFrame({
        "Predictor": map(opened.contrast, plan.terms),
        f"{MEASURES[plan.response.model]} (95% CI)": effect_texts(pooled),
        "p": pooled["p"].map(p_value).mask(pooled["withheld"], "").to_numpy(),
    })  # fmt: skip
    if found.imputations:
        table["Missing information"] = pooled["fmi"].map(percent).mask(pooled["withheld"], "").array
        alone = opened.effects(found.complete_cases, plan.is_complete)
        table["Complete cases (95% CI)"] = effect_texts(alone)
    return table


def tipping_table(opened: Opened, found: Regression, sensitivity: Sensitivity) -> pd.DataFrame:
    effects = opened.effects(found.table)
    rows = [
        (
            opened.contrast(term),
            conclusion(found, term).capitalize(),
            tipping_text(opened, sensitivity, term) or f"No shift of up to {SHIFTS[-1]:g} SD",
        )
        for term in opened.plan.terms
        if sensitivity.shifted and not effects.loc[term.name, "withheld"]
    ]
    return pd.DataFrame(rows, columns=["Predictor", "Conclusion", "What would change it"])


def conclusion(found: Regression, term: Term) -> str:
    low, high = found.table.loc[term.name, ["low", "high"]]
    what = {"linear": "mean", "logistic": "odds", "cox": "hazard"}[found.plan.response.model]
    return f"higher {what}" if low > 0 else f"lower {what}" if high < 0 else "no clear association"


def tipping_text(opened: Opened, sensitivity: Sensitivity, term: Term) -> str:
    """Say which departure from the imputations changes a term's conclusion soonest, if any."""
    if term.name not in sensitivity.tipping_points.index:
        return ""
    name, shift = sensitivity.tipping_points.loc[term.name]
    shifted = next(each for each in sensitivity.shifted if each.name == name)
    if shifted.level is not None:
        moved = f"{percent(abs(float(proportion_moved(shift))))} of the missing values"
        return f"{moved} {'moving to' if shift > 0 else 'leaving'} “{opened.name(shifted)}”"
    amount = abs(shift) * np.nanstd(opened.plan.predictors[shifted.predictor].values)
    return (
        f"Missing “{opened.name(shifted)}” being {float(f'{amount:.2g}'):,g} "
        f"{'higher' if shift > 0 else 'lower'} than imputed ({abs(shift):.2g} SD)"
    )


def effect_texts(effects: pd.DataFrame) -> list[str]:
    return [
        WITHHELD if row.withheld else _aligned(row.estimate, row.low, row.high)
        for row in effects.itertuples()
    ]


def _aligned(value: float, low: float, high: float) -> str:
    """Write all three to the same decimals: at least two, and enough to tell the ends apart."""
    if not math.isfinite(high - low) or high == low:
        return NOT_ESTIMABLE
    places = max(2 if high - low < 100 else 0, -math.floor(math.log10(high - low)))
    if places > 5 or abs(high) > 1e9:
        return interval(value, low, high)
    return f"{value:,.{places}f} ({low:,.{places}f} to {high:,.{places}f})"
