"""Say how a table was read, so that a wrong reading cannot pass unseen."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from phenotree.core.errors import listing
from phenotree.stats.censoring import CENSORED, COMPETING, EVENT
from phenotree.stats.disclosure import count_text, counts_text
from phenotree.tables.cohort.follow_up import Endpoint
from phenotree.tables.cohort.patients import MAYBE_IDENTIFIER
from phenotree.tables.cohort.timeline import Timeline, by_patient


def state_reading(
    endpoints: Sequence[Endpoint],
    timeline: Timeline,
    patients: np.ndarray,
    groups: np.ndarray,
    identifiers: Mapping[Hashable, str],
    labels: Mapping[str, str],
) -> str:
    sentences = []
    for endpoint in endpoints[:1]:
        sentences += [
            _counts(endpoint, timeline, patients, labels.get(str(endpoint.outcome.name))),
            _clock(endpoint, timeline, patients, labels),
        ]
    if others := [endpoint.outcome.definition for endpoint in endpoints[1:]]:
        sentences.append(f"Other outcomes: {'; '.join(others)}.")
    if copies := patients.max() - groups.max():
        sentences.append(
            "Patients who are copies of others, and count once: "
            f"{count_text(copies, patients.max() + 1)}."
        )
    if suspects := [name for name, why in identifiers.items() if why == MAYBE_IDENTIFIER]:
        sentences.append(f"Left out: {listing(suspects)}, which {MAYBE_IDENTIFIER}.")
    return " ".join(filter(None, sentences))


def _counts(endpoint: Endpoint, timeline: Timeline, patients: np.ndarray, label: str | None) -> str:
    outcome, status = endpoint.outcome, endpoint.status
    if not outcome.is_event:
        return f"Outcome: {outcome.definition}."
    is_by_row = bool((status < by_patient(status, patients, "max")).any())
    if not is_by_row:
        status = status[timeline.first_rows(patients)]
    counts = [
        *((status == kind).sum() for kind in (EVENT, COMPETING, CENSORED)),
        np.isnan(status).sum(),
    ]
    event, competing, neither, unknown = counts_text(counts)
    sentences = [
        f"Event: {outcome.called(outcome.events, label)} ({event}).",
        f"Competing: {outcome.called(outcome.competing, label)} ({competing})."
        if outcome.competing
        else "",
        f"{'No event' if endpoint.times is None else 'Censored'}: {neither}.",
        f"Unknown: {unknown}." if counts[-1] else "",
        "These count rows, since the outcome differs between a patient's visits." * is_by_row,
    ]
    return " ".join(filter(None, sentences))


def _clock(
    endpoint: Endpoint, timeline: Timeline, patients: np.ndarray, labels: Mapping[str, str]
) -> str:
    if endpoint.times is None or endpoint.horizon is None:
        return ""
    risk = f"Risk is of the event {endpoint.by_horizon(labels)}"
    if patients.max() + 1 < len(patients) and not (timeline.is_timed or timeline.restarts):
        return (
            f"{risk}, and is learned from first visits alone. To use the others, give their times "
            "as visit, on the clock of the follow-up."
        )
    text = f"{risk}{', counted from each visit' * (timeline.is_timed or timeline.restarts)}."
    if timeline.restarts:
        text += " Follow-up time shrinks between visits, so it is taken to start at each row."
    if unused := int(np.isnan(endpoint.times).sum()):
        count = count_text(unused, len(patients))
        text += f" Rows with no time, or after the end of follow-up, inform no risk: {count}."
    return text
