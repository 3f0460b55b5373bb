"""What the model found, how sure that is, and what to do next."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from phenotree.regression.analysis import Regression
from phenotree.regression.narrative.results import MEASURES, conclusion, effect_texts, tipping_text
from phenotree.regression.sensitivity import SHIFTS, Sensitivity
from phenotree.regression.study import Opened
from phenotree.regression.terms import Term
from phenotree.report.wording import counted, joined, percent
from phenotree.stats.disclosure import count_text
from phenotree.stats.significance import q_values
from phenotree.tables.schema import Schema

MODELS = {"linear": "linear regression", "logistic": "logistic regression", "cox": "Cox model"}
_EVENTS_A_TERM, _FEWEST_CLUSTERS = 10, 40
#: A conclusion that a shift of fewer standard deviations would change is fragile.
_FRAGILE = 0.5


def description(opened: Opened, found: Regression) -> str:
    plan = opened.plan
    parts = [opened.reading, f"The model is a {MODELS[plan.response.model]} of “{opened.outcome}”."]
    if found.imputations:
        helpers = _quoted(map(opened.source.label, plan.auxiliaries), 12)
        parts.append(
            f"Missing values were imputed {len(found.imputations)} times, from the outcome and the "
            f"other predictors{f', with help from {helpers}' if helpers else ''}."
        )
    return " ".join([*parts, opened.source.credit]).strip()


def finding(opened: Opened, found: Regression) -> list[str]:
    plan, effects = opened.plan, opened.effects(found.table)
    texts = dict(zip(plan.terms, effect_texts(effects), strict=True))
    shown = _shown(opened, found)
    clear = sorted(
        (term for term in shown if _is_clear(found, term)),
        key=lambda term: (
            -abs(found.table.loc[term.name, "estimate"])
            / found.table.loc[term.name, "standard_error"]
        ),
    )
    if not shown:
        return ["Every estimate rests on under five patients or events, and is withheld."]
    total = count_text(plan.response.n_patients, plan.cohort.n_patients - plan.cohort.n_copies)
    basis = f"a {MODELS[plan.response.model]} of {total} patients"
    if not clear:
        return [
            f"No predictor is clearly associated with “{opened.outcome}”, in {basis}. The "
            "intervals show how large an effect may still be."
        ]
    measure = MEASURES[plan.response.model].lower()
    names = dict.fromkeys(opened.source.label(plan.predictors[t.predictor].name) for t in clear)
    paragraphs = [
        f"“{opened.outcome}” is associated with {_quoted(names)}, in {basis}.",
        f"{measure.capitalize()}s with 95% intervals"
        f"{', each adjusted for the other predictors' * (len(plan.predictors) > 1)}: "
        + "; ".join(f"{opened.contrast(term)}, {texts[term]}" for term in clear[:5])
        + ".",
    ]
    if unclear := [opened.name(term) for term in shown if term not in clear]:
        paragraphs[-1] += f" No clear association: {_quoted(unclear)}."
    return paragraphs


def certainty(opened: Opened, found: Regression, sensitivity: Sensitivity) -> list[str]:
    if not found.imputations:
        return [
            "No value of the model is missing, so nothing was imputed.",
            _cautions(opened, found),
        ]
    plan, alone = opened.plan, opened.effects(found.complete_cases, opened.plan.is_complete)
    text = (
        f"Missing values cost up to {percent(found.table['fmi'].max())} of the information on a "
        "term, and the intervals allow for that. "
    )
    compared = [t for t in _shown(opened, found) if not alone.loc[t.name, "withheld"]]
    compared = [t for t in compared if np.isfinite(alone.loc[t.name, "estimate"])]
    changed = [
        opened.name(term)
        for term in compared
        if _side(found.complete_cases, term) != _side(found.table, term)
    ]
    if not compared:
        text += "The complete rows are too few to compare with."
    elif changed:
        text += f"The complete rows alone would lead to another conclusion on {_quoted(changed)}."
    else:
        text += "The complete rows alone lead to the same conclusions."
    if plan.variables[-1].missing.any():
        text += " Missing outcomes were imputed too, since other columns predict them."
    return [text, _robustness(opened, found, sensitivity), _cautions(opened, found)]


def next_steps(opened: Opened, found: Regression, sensitivity: Sensitivity) -> list[str]:
    steps = []
    if fragile := _quoted(map(opened.name, _fragile(opened, found, sensitivity))):
        steps.append(f"Find out why values are missing before you rely on {fragile}.")
    if _drifting(opened, found):
        steps.append(
            "Report a hazard ratio that changes over time as an average over this follow-up."
        )
    return [
        " ".join(steps),
        "These are associations, and each amount is taken to act along a straight line. Try a "
        "skewed amount as its logarithm, and add any confounder with --predictor COL.",
        "For a paper, start from manuscript/manuscript.docx, beside this report.",
    ]


def shift_statement(opened: Opened) -> str:
    return (
        "Imputation assumes that values are missing at random, which no data can confirm. So one "
        f"predictor's imputed values at a time were shifted, among {worse_rows(opened)} only, "
        "until a 95% interval crossed no effect."
    )


def worse_rows(opened: Opened) -> str:
    is_amount = opened.plan.response.model == "linear"
    return "patients with an outcome above the median" if is_amount else "patients with the event"


def _robustness(opened: Opened, found: Regression, sensitivity: Sensitivity) -> str:
    clear = [term for term in _shown(opened, found) if _is_clear(found, term)]
    if not (clear and sensitivity.shifted):
        return ""
    assumption, points = (
        "This assumes that values are missing at random.",
        sensitivity.tipping_points,
    )
    if not (tipped := [term for term in clear if term.name in points.index]):
        return (
            f"{assumption} Each association holds even if the missing values of "
            f"{worse_rows(opened)} lie {SHIFTS[-1]:g} standard deviations from those imputed."
        )
    first = min(tipped, key=lambda term: abs(points.loc[term.name, "shift"]))
    change = tipping_text(opened, sensitivity, first)
    return (
        f"{assumption} The association that depends on it most is that of “{opened.name(first)}” "
        f"({conclusion(found, first)}). It would be lost with {change[0].lower()}{change[1:]}, "
        f"among {worse_rows(opened)}."
    )


def _cautions(opened: Opened, found: Regression) -> str:
    plan, response, notes = opened.plan, opened.plan.response, []
    rarer = [response.is_worse, response.status == 0][: 1 + (response.model == "logistic")]
    count = response.n_patients if response.model == "linear" else min(map(np.sum, rarer))
    if count < _EVENTS_A_TERM * len(plan.terms):
        what = "patients" if response.model == "linear" else "events"
        notes.append(
            f"With {counted(len(plan.terms), 'term')}, there are under {_EVENTS_A_TERM} {what} "
            "for each, so effects may be overstated."
        )
    if response.clusters is not None:
        notes.append("Errors are robust to a patient's having several rows.")
        if response.n_patients < _FEWEST_CLUSTERS:
            notes.append(f"With under {_FEWEST_CLUSTERS} patients, they tend to be too small.")
    if drifting := _drifting(opened, found):
        notes.append(f"The hazard ratio changes over time for {_quoted(drifting)}.")
    schema = Schema([each.column for each in plan.predictors])
    is_extreme = schema.clipped(plan.cohort.encode(schema)).any(axis=0)
    if extreme := [
        opened.source.label(n) for n, x in zip(schema.names, is_extreme, strict=True) if x
    ]:
        notes.append(f"Check the extreme values of {_quoted(extreme)}: they count in full.")
    return " ".join(notes)


def _drifting(opened: Opened, found: Regression) -> list[str]:
    if opened.plan.response.model != "cox":
        return []
    q = dict(zip(opened.plan.terms, q_values(found.proportionality_p.to_numpy()), strict=True))
    return [opened.name(term) for term in _shown(opened, found) if q[term] < 0.05]


def _fragile(opened: Opened, found: Regression, sensitivity: Sensitivity) -> list[Term]:
    shifts = sensitivity.tipping_points["shift"]
    return [
        term
        for term in _shown(opened, found)
        if _is_clear(found, term) and abs(shifts.get(term.name, np.inf)) < _FRAGILE
    ]


def _shown(opened: Opened, found: Regression) -> list[Term]:
    withheld = opened.effects(found.table)["withheld"]
    return [term for term in opened.plan.terms if not withheld[term.name]]


def _is_clear(found: Regression, term: Term) -> bool:
    return _side(found.table, term) != 0


def _side(table: pd.DataFrame, term: Term) -> int:
    return int(table.loc[term.name, "low"] > 0) - int(table.loc[term.name, "high"] < 0)


def _quoted(names: Iterable[str], most: int = 6) -> str:
    return joined((f"“{name}”" for name in names), most)
