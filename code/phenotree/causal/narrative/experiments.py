"""The simulated experiments in words and tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from phenotree.causal.experiments.count_batches import FALSE_DISCOVERY_RATE
from phenotree.causal.experiments.published import PUBLISHED, Published, Spread
from phenotree.causal.experiments.remedies import BREAKING_RISE, breaking_points
from phenotree.causal.experiments.study import AS_PUBLISHED, SIMULATED
from phenotree.causal.experiments.trials import Scenario
from phenotree.causal.graph import CausalGraph
from phenotree.datasets.catalogue import CATALOGUE
from phenotree.report.wording import counted, joined, percent

_FAMILIES = {
    "confounder": "Confounder", "selection": "Selection", "receptors": "Receptors",
    "rnaseq": "RNA-seq",
}  # fmt: skip
REMEDY_NAMES = {
    "none": "No remedy", "reweighting": "Reweighting", "adjustment": "Adjustment",
    "balanced_sampling": "Balanced sampling",
}  # fmt: skip
SWEEP_NAMES = {
    "confounder": ("The confounder grows rare", "proportion with the confounder"),
    "selection": (
        "The selection fades, then reverses",
        "proportion of cases from the first hospital",
    ),
}


def title_of(scenario: str) -> str:
    family, _, setting = scenario.partition("_")
    return (
        f"{_FAMILIES[family]}: {setting.replace('_', ' ')}{' in folds' * (setting == 'corrected')}"
    )


def published_for(scenario: str) -> Published | None:
    """The correction in folds is our own, so it has no published result."""
    return (
        None if scenario.endswith("_corrected") else PUBLISHED[scenario.removesuffix(AS_PUBLISHED)]
    )


def graphs_of(plan: Mapping[str, tuple[Scenario, int]]) -> dict[str, CausalGraph]:
    """Return a graph for each experiment: that of its last scenario, which has every arrow."""
    return {_FAMILIES[name.partition("_")[0]]: one.source for name, (one, _) in plan.items()}


def baseline_statement(table: str) -> str:
    if table == SIMULATED:
        return (
            "The published table of gene means and dispersions is not available, so an invented "
            "one stands in. Compare the order of the RNA-seq scenarios, not their levels."
        )
    credit = CATALOGUE[table].credit if table in CATALOGUE else ""
    return f"The simulated genes have the means and dispersions of real ones. {credit}".strip()


def error_table(scores: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, runs in scores.groupby("scenario", sort=False):
        row, published = {"Scenario": title_of(name), "Runs": len(runs)}, published_for(name)
        for column in (c for c in ("validation_error", "test_error") if c in runs):
            heading = column.replace("_", " ")
            row[heading.capitalize()] = _spread(Spread(*runs[column].agg(["median", "min", "max"])))
            row[f"Published {heading}"] = (
                _spread(getattr(published, column)) if published else "none"
            )
        rows.append(row)
    return pd.DataFrame(rows)


def score_table(scores: pd.DataFrame) -> pd.DataFrame:
    headings = {
        "test_sensitivity": "Sensitivity", "test_specificity": "Specificity", "test_auc": "AUC",
        "test_log_loss": "Log loss", "n_features": "Features used",
    }  # fmt: skip
    medians = _medians(scores)[list(headings)].rename(index=title_of, columns=headings)
    return medians.reset_index(names="Scenario")


def cohort_finding(scores: pd.DataFrame, *, is_as_published: bool = True) -> list[str]:
    medians = _medians(scores)
    rises = medians["test_error"] - medians["validation_error"]
    failures = [
        f"{row.validation_error:.2f} to {row.test_error:.2f} ({title_of(name).lower()})"
        for name, row in medians[rises >= BREAKING_RISE].iterrows()
    ]
    leaning = int((medians["nuisance_effect"].abs() > medians["signal_effect"].abs()).sum())
    return [
        f"On simulated repertoires, the error rises from validation to test: {joined(failures)}."
        if failures
        else f"On simulated repertoires, no error rises by {BREAKING_RISE} in the test.",
        f"In {leaning} of {counted(len(medians), 'scenario')}, the typical model responds more to "
        "the confounder or the protocol than to the disease.",
        _agreement(scores) if is_as_published else "These settings are not the published ones.",
    ]


def batch_finding(scores: pd.DataFrame) -> list[str]:
    medians, paragraphs = _medians(scores), []
    for family, subject in [("receptors", "receptors"), ("rnaseq", "RNA-seq counts")]:
        errors = medians["test_error"].filter(like=family, axis=0)
        if parts := [f"{e:.2f} ({title_of(n).partition(': ')[2]})" for n, e in errors.items()]:
            paragraphs.append(f"On simulated {subject}, the median test error is {joined(parts)}.")
    if "false_discoveries" in medians:
        proportions = medians["false_discoveries"].dropna()
        # Both corrections give the training samples the same counts.
        settings = {
            title_of(n).split()[1].replace("no", "no batch"): s for n, s in proportions.items()
        }
        paragraphs.append(
            f"Of the genes called at a false-discovery rate of {FALSE_DISCOVERY_RATE:.0%}, the "
            f"proportion that is false is "
            f"{joined(f'{percent(s)} ({n})' for n, s in settings.items())}."
        )
    # The level of an RNA-seq error follows from the baseline, which is not the published one.
    return [*paragraphs, _agreement(scores[scores["scenario"].str.startswith("receptors")])]


def remedy_table(sweeps: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, sweep in sweeps.groupby("sweep", sort=False):
        errors, points = _curves(sweep), breaking_points(sweep)
        rows += [
            {
                "Shift": SWEEP_NAMES[name][0],
                "Remedy": REMEDY_NAMES[remedy],
                "Error without a shift": f"{errors[remedy].iloc[0]:.2f}",
                "At the largest": f"{errors[remedy].iloc[-1]:.2f}",
                "Breaks at": "not in this range" if np.isnan(point) else percent(point),
            }
            for remedy, point in points.items()
        ]
    return pd.DataFrame(rows)


def remedy_finding(sweeps: pd.DataFrame) -> list[str]:
    paragraphs = []
    for name, sweep in sweeps.groupby("sweep", sort=False):
        errors, points, sentences = _curves(sweep), breaking_points(sweep), []
        if "none" in errors:
            start, plain = percent(errors.index[0]), errors.pop("none")
            fate = (
                "holds"
                if np.isnan(points["none"])
                else f"breaks at about {percent(points['none'])}"
            )
            sentences.append(
                f"As the simulated {SWEEP_NAMES[name][1]} falls from {start}, the plain model "
                f"{fate}: its error goes from {plain.iloc[0]:.2f} to {plain.iloc[-1]:.2f}."
            )
        if not errors.empty:
            best = errors.max().idxmin()
            sentences.append(
                f"{REMEDY_NAMES[best]} has the best worst case, with errors from "
                f"{errors[best].min():.2f} to {errors[best].max():.2f}."
            )
        paragraphs.append(" ".join(sentences))
    return paragraphs


def _agreement(scores: pd.DataFrame) -> str:
    errors, misses, count = _medians(scores)["test_error"], [], 0
    for name, error in errors.items():
        if published := published_for(name):
            _, low, high = published.test_error
            count += 1
            if not low <= round(error, 3) <= high:
                misses.append(f"{title_of(name).lower()} ({error:.3f}, against {low} to {high})")
    if not count:
        return ""
    runs = counted(int(scores["scenario"].value_counts().min()), "repetition")
    return (
        f"With {runs}, {count - len(misses)} of {count} median test errors lie inside the "
        f"published range.{f' Outside: {joined(misses)}.' if misses else ''}"
    )


def _medians(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby("scenario", sort=False).median()


def _curves(sweep: pd.DataFrame) -> pd.DataFrame:
    return sweep.pivot_table("test_error", "value", "remedy", "median", sort=False)


def _spread(spread: Spread) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*spread)
