"""The study's first screen: what was found, how sure it is, and what to do next."""

import shlex
from collections.abc import Hashable, Iterable

import numpy as np

from phenotree.report.wording import counted, joined, percent
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.demography import Demography, demography
from phenotree.trajectories.describe.measures import subject_of
from phenotree.trajectories.narrative.risk import prediction_statement
from phenotree.trajectories.narrative.subtypes import subtype_finding
from phenotree.trajectories.narrative.tree import (
    caveat,
    is_finding,
    risk_by_segment,
    unrelated_outcome,
)
from phenotree.trajectories.narrative.trust import verdict
from phenotree.trajectories.study import Assessment
from phenotree.trajectories.validate.structure import NO_STRUCTURE


def map_finding(cohort: PlacedCohort, assessment: Assessment) -> list[str]:
    who, ends = f"The {counted(len(cohort), cohort.unit)}", list(cohort.segment_names.values())
    unrelated = unrelated_outcome(cohort, assessment)
    if cohort.has_subtypes:
        paragraphs = [*subtype_finding(cohort), unrelated]
    elif assessment.verdict == NO_STRUCTURE:
        paragraphs = []
    elif cohort.is_branched:
        paragraphs = [f"{who} fall into {counted(len(ends), 'segment')}. {risk_by_segment(cohort)}"]
    else:
        is_shown = is_finding(cohort, assessment.verdict)
        shape = "lie along one gradient, with no subtypes" if is_shown else "are put in one order"
        paragraphs = [
            f"{who} {shape}. It runs from “{ends[0]}” to “{ends[-1]}”, and is compared here in "
            f"{counted(len(ends), 'stage')}.",
            unrelated or risk_by_segment(cohort),
        ]
    explained = [] if assessment.verdict == NO_STRUCTURE else demography(cohort)
    return [
        caveat(cohort, assessment.verdict),
        *paragraphs,
        " ".join(_demography_statement(cohort, each) for each in explained),
        adjustment_statement(cohort),
    ]


def adjustment_statement(cohort: PlacedCohort) -> str:
    if not cohort.covariates:
        return ""
    return (
        f"Adjusted for {_named(cohort, [column.name for column in cohort.covariates])}: the "
        "structure, and the effects, tests and hazard ratios. Means and risks are as observed."
    )


def certainty(cohort: PlacedCohort, assessment: Assessment) -> list[str]:
    evidence = [verdict(assessment.test) if assessment.test or not cohort.has_subtypes else ""]
    if cohort.has_subtypes:
        low, high = np.quantile(cohort.model.subtypes_["replication"], [0, 1])
        span = " to ".join(dict.fromkeys([f"{low:.2f}", f"{high:.2f}"]))
        evidence.append(
            f"Each subtype was found again in separate halves of the patients, with an overlap of "
            f"{span}, where 1 is perfect."
        )
    weak = [str(number) for number, each in enumerate(assessment.support, 1) if each < 0.5]
    if weak and cohort.is_branched:
        evidence.append(
            f"Less sure, since under half of the refits on resampled patients have "
            f"{'it' if len(weak) == 1 else 'them'}: {cohort.part} {joined(weak)}."
        )
    return [" ".join(evidence).strip(), prediction_statement(assessment.areas)]


def next_steps(cohort: PlacedCohort, assessment: Assessment, study: str) -> list[str]:
    if assessment.verdict == NO_STRUCTURE:
        return [
            "Report no subtypes or stages. Check on the first page that the columns you care about "
            "were used. More patients, or more related variables, may yet show structure."
        ]
    steps, results = [], f"data/derived/{study}"
    if names := dict.fromkeys(name for each in demography(cohort) for name in each.columns):
        flags = " ".join(f"--adjust {shlex.quote(str(name))}" for name in names)
        ignored = joined(name for name in names if cohort.data.roles.get(name) == "ignored")
        steps.append(
            f"To see what is left without {_named(cohort, names)}, run again with "
            f"{flags}{f', and no longer ignore {ignored}' * bool(ignored)}."
        )
    place = "subtype, under its number in “segment”" if cohort.has_subtypes else "pseudotime"
    return [
        *steps,
        f"{results}/patients.csv has each patient's {place}.",
        "Before you rely on it, check it in a second cohort: python run_all.py --table SECOND.csv "
        f"--analysis validation --set {shlex.quote(f'model={results}/model.phenotree')}",
    ]


def _named(cohort: PlacedCohort, columns: Iterable[Hashable]) -> str:
    return joined(subject_of(name, cohort.label(name)) for name in columns)


def _demography_statement(cohort: PlacedCohort, found: Demography) -> str:
    what = f"Subtype {found.segment}" if found.segment else "Pseudotime"
    names = _named(cohort, found.columns)
    return (
        f"{what} is {'mostly' if found.explained >= 0.5 else 'in large part'} a matter of {names}, "
        f"which explain{'s' * (len(found.columns) == 1)} {percent(found.explained)} of it."
    )
