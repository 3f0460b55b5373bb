"""Whether a saved model carries over to a second cohort, in plain words."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, interval, joined, number, percent
from phenotree.stats.disclosure import WITHHELD, proportion_text
from phenotree.trajectories.narrative.risk import bounded, lowered
from phenotree.trajectories.validate.accuracy import FEWEST_IN_CLASS, smaller_class
from phenotree.trajectories.validate.second_cohort import Validation, occupancy

_MEASURES = {
    "AUC": ["auc", "low", "high"],
    "Expected over observed": ["ratio", "ratio_low", "ratio_high"],
    "Calibration slope": ["slope", "slope_low", "slope_high"],
}


def validation_table(validation: Validation) -> pd.DataFrame:
    if (accuracy := validation.accuracy).empty:
        return accuracy
    written = {
        f"{title} (95% interval)": [bounded(*row) for row in accuracy[columns].to_numpy()]
        for title, columns in _MEASURES.items()
    }
    return pd.DataFrame({"Predictor": accuracy.index} | written)


def recurrence_table(validation: Validation) -> pd.DataFrame:
    if (recurrence := validation.recurrence).empty:
        return recurrence
    proportions = occupancy(validation.cohort)
    answers = np.where(recurrence["recurs"], "yes", "no")
    return pd.DataFrame(
        {
            "Subtype": recurrence.index,
            "Saved as": recurrence["subtype"],
            "Features here": pd.Series(validation.cohort.segment_names),
            "First cohort": proportions["training"].map(percent),
            "This cohort": proportions["here"].map(percent).mask(proportions["withheld"], WITHHELD),
            "Jaccard index": recurrence["jaccard"],
            "Recurs?": np.where(recurrence["jaccard"].isna(), "cannot tell", answers),
        }
    )


def validation_verdict(validation: Validation) -> str:
    """Say in one sentence whether the model carries over."""
    if validation.is_training_cohort:
        return "This is the cohort that the model was fitted to, so it cannot validate the model."
    subtypes, lost = _subtypes(validation), validation.recurrence.dropna().query("not recurs")
    if smaller_class(validation.cohort.data) < FEWEST_IN_CLASS or validation.accuracy.empty:
        return _verdict_without_events(validation, subtypes)
    saved = validation.accuracy.iloc[0]
    if saved["low"] <= 0.5:
        return "The model does not carry over: it does not clearly rank these patients by risk."
    if better := validation.better_predictor:
        return (
            "The model does not carry over: these patients are ranked better by "
            f"{lowered(better)}, fitted to this cohort."
        )
    faults = []
    if validation.is_off("ratio"):
        faults.append(f"its risks are too {'high' if saved['ratio'] > 1 else 'low'}")
    if validation.is_off("slope"):
        faults.append(f"its risks differ too {'much' if saved['slope'] < 1 else 'little'}")
    faults += [subtypes if subtypes.startswith("none") else f"only {subtypes}"] * bool(len(lost))
    if faults:
        return f"The model carries over in part: it ranks these patients, but {joined(faults)}."
    merits = ["it ranks these patients", "its risks match what happened", subtypes]
    return f"The model carries over: {joined(filter(None, merits))}."


def validation_finding(validation: Validation) -> list[str]:
    cohort, paragraphs = validation.cohort, [validation_verdict(validation)]
    if not validation.calibration.empty and not validation.calibration["withheld"].iloc[0]:
        outcome, everyone = cohort.outcomes[0], validation.calibration.iloc[0]
        expected = (percent if outcome.is_proportion else number)(everyone["expected"])
        observed = interval(
            *everyone[["observed", "low", "high"]], is_proportion=outcome.is_proportion
        )
        paragraphs.append(
            f"{outcome.label}: the model expects {expected}, and {observed} was observed."
        )
    if not (accuracy := validation.accuracy).empty:
        others = [f"{auc:.2f} for {lowered(name)}" for name, auc in accuracy["auc"][1:].items()]
        beside = f", beside {joined(others)}" if others else ""
        area = bounded(*accuracy.iloc[0][_MEASURES["AUC"]])
        paragraphs[-1] += f" It ranks these patients with AUC {area}{beside}."
    return paragraphs


def validation_certainty(validation: Validation) -> list[str]:
    cohort = validation.cohort
    proportions, placed = occupancy(cohort), cohort.placed
    shift = (proportions["here"] - proportions["training"]).abs().sum() / 2
    far, unknown = (
        proportion_text(int(placed[flag].sum()), len(placed))
        for flag in ("far_from_tree", "unrecognised_values")
    )
    text = (
        f"Of {counted(len(placed), cohort.unit)}, {far} lie far from the tree, against at most 1% "
        f"of its own cohort, and {unknown} have a value that it does not know."
    )
    if not proportions["withheld"].any():
        text += f" To match that cohort, {percent(shift)} would have to change {cohort.part}."
    return [cohort.data.reading(cohort.labels), text]


def validation_next_steps(validation: Validation) -> list[str]:
    if validation.is_training_cohort:
        return ["Name a table of other patients, with --table."]
    if validation.accuracy.empty:
        return ["To judge the risk, give a table with the model's outcome and more events."]
    if validation.better_predictor or validation.is_off("ratio") or validation.is_off("slope"):
        return [
            "Check that both cohorts use the same units and the same definition of the outcome. If "
            "they do, fit a model to this cohort before you quote a patient's risk."
        ]
    return ["Each patient's place and risk are in patients.csv, among this study's results."]


def _subtypes(validation: Validation) -> str:
    if (judged := validation.recurrence.dropna()).empty:
        return ""
    count = int(judged["recurs"].sum())
    which = "" if len(judged) == len(validation.recurrence) else " that could be judged"
    verb = "recurs" if count < 2 else "recur"
    return f"{count or 'none'} of its {len(judged)} subtypes{which} {verb}"


def _verdict_without_events(validation: Validation, subtypes: str) -> str:
    fifths, tail = validation.calibration, f", and {subtypes}." if subtypes else "."
    if fifths.empty:
        return f"Without its outcome, this cohort cannot say whether the risk carries over{tail}"
    if validation.cohort.outcomes[0].is_proportion or fifths["withheld"].any():
        return f"This cohort has too few outcomes to say whether the risk carries over{tail}"
    if not fifths["low"].iloc[-1] > fifths["high"].iloc[1]:
        return f"The model does not carry over: it does not clearly rank these patients{tail}"
    if (fifths["expected"] - fifths["observed"]).abs().le(fifths["high"] - fifths["low"]).all():
        return f"The model carries over: it expects about the amounts that were observed{tail}"
    return f"The model carries over in part: it ranks these patients, but misses the amounts{tail}"
