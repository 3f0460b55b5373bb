import ast
import shlex

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.tables.outcomes import Outcome, split_event

UNKNOWN = np.nan


def status(name, cells, events=None, has_time=False):
    table = pd.DataFrame({name: cells})
    return Outcome.of(table[name], events, has_time=has_time).status(table)


@pytest.mark.parametrize(
    ("name", "event", "other"),
    [
        ("died", 1, 0),
        ("y", True, False),
        ("status", 2, 1),
        ("status", "Dead", "alive"),
        ("status", "died", "discharged"),
        ("OS_STATUS", "1:DECEASED", "0:LIVING"),
        ("DFS_STATUS", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("outcome", "Not recovered", "Recovered"),
        ("outcome", "Non-survivor", "Survivor"),
        ("died", "1 - Yes", "2 - No"),
        ("Vital status (0=alive, 1=dead)", 1, 0),
        ("Vital status (1=alive, 0=dead)", 0, 1),
        ("Status [1: died; 2: censored]", 1, 2),
        ("status dead=0 alive=1", 0, 1),
        ("Survival (0=alive 1=dead)", 1, 0),
        ("Died (1=yes, 2=no)", 1, 2),
        ("Alive (1=yes, 2=no)", 2, 1),
        ("survived", "no", "yes"),
        ("alive_30d", 0, 1),
        ("isAlive", 0, 1),
        ("isCensored", False, True),
        ("CNSR", 0, 1),
        ("Relapse-free", "No", "Yes"),
        ("seizure_free", 0, 1),
        ("Free of disease", 0, 1),
        ("no_recurrence", 0, 1),
        ("Alive without relapse", 0, 1),
        ("Not recovered", "Yes", "No"),
        ("non_survivor", 1, 0),
        ("survival_event", 1, 0),
        ("Non-fatal MI", 1, 0),
        ("Non-cardiac death", 1, 0),
        ("Death not due to cancer", 1, 0),
        ("Died (no/yes)", 1, 0),
        ("Died (1-year)", 1, 0),
        ("Died (0 - yes, 1 - no)", 0, 1),
        ("Status (0 dead, 1 alive)", 0, 1),
        ("No evidence of disease", 0, 1),
        ("Absence of relapse", 0, 1),
        ("Freedom from AF", 0, 1),
        ("Didn't die", 0, 1),
        ("lived", 0, 1),
        ("status", "Recurrence", "No evidence of disease"),
        ("status", "Progressed", "Stable disease"),
    ],
)
def test_the_event_is_read_from_the_name_and_the_levels(name, event, other):
    assert status(name, [event, other, other]).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "answer",
    ["Don't know", "Don’t know", "Refused", "Prefer not to say", "Not sure", "Not evaluable", "?"],
)
def test_a_non_answer_is_unknown(answer):
    np.testing.assert_array_equal(status("stroke", ["Yes", "No", answer]), [1, 0, UNKNOWN])


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("died", [0, 1, 9, None], [0, 1, UNKNOWN, UNKNOWN]),
        ("Died (0=no, 1=yes, 2=unknown)", [0, 1, 2], [0, 1, UNKNOWN]),
        ("status", ["Alive", "Dead", "Lost to follow-up"], [0, 1, UNKNOWN]),
        ("status", ["alive", "dead, cardiac", "dead, other"], [0, 1, 1]),
        ("status", ["Alive", "Dead", "Moved away"], [0, 1, UNKNOWN]),
        ("event", ["None", "Stroke", "Status unknown", "Missing data"], [0, 1, UNKNOWN, UNKNOWN]),
        ("died", ["No", "Yes", "Unknown/not reported"], [0, 1, UNKNOWN]),
        ("cause", [0, 0, 3, 7], [0, 0, 1, 1]),
        ("rankin", [0, 2, 3, 6], [0, 2, 3, 6]),
        ("pain", ["mild", "moderate", "severe"], [0, 1, 2]),
        ("readmitted", ["NO", "<30", ">30"], [0, 1, 1]),
        ("stay", [2.5, 11.0, 4.25], [2.5, 11, 4.25]),
        ("died", [1, None, None], [1, 0, 0]),
        ("died", ["x", None, None], [1, 0, 0]),
    ],
)
def test_other_forms_of_outcome(name, cells, expected):
    np.testing.assert_array_equal(status(name, cells), expected)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("arm", ["A", "B"]),
        ("result", ["poor", "fair", "good"]),
        ("status", ["alive", "dead", "transplant"]),
        ("stroke", ["no", "possible", "yes"]),
        ("survival", [0, 1]),
        ("Event-free survival", [0, 1]),
        ("Dead or alive", [0, 1]),
        ("responder", ["no", "yes"]),
        ("Not adherent", [0, 1]),
        ("Event not observed", [0, 1]),
        ("No late relapse", [0, 1]),
        ("event_absent", [0, 1]),
        ("PFSCNSR", [0, 1]),
        ("stillalive", [0, 1]),
        ("notdead", [0, 1]),
        ("status", ["No evidence of disease", "Alive with disease"]),
        ("died", [1, 2, 3]),
        ("died", [1, 2]),
        ("alive", [1, 2]),
        ("died", [-1, 0, 1]),
        ("Group (1=A, 2=B)", [1, 2]),
    ],
)
def test_doubt_is_refused_with_an_option_that_settles_it(name, cells):
    with pytest.raises(pt.InputError, match="Which level of the outcome") as refusal:
        status(name, cells)
    flag, _, option = str(refusal.value).partition("--outcome ")[2].partition(" or events=")
    column, level = split_event(pd.DataFrame(columns=[name]), shlex.split(flag)[0])
    from_python = status(name, cells, ast.literal_eval(option.removesuffix("."))[name])
    assert status(column, cells, level).tolist() == from_python.tolist()
    assert from_python.sum() == 1


@pytest.mark.parametrize(
    ("cells", "events", "expected"),
    [
        ([0, 1, 2], 2, [0, 2, 1]),
        (["censored", "transplant", "died"], "died", [0, 2, 1]),
        (["alive", "relapse", "dead", "lost to follow-up"], "relapse", [0, 1, 2, 0]),
        (["discharged", "died"], None, [2, 1]),
        (["died without relapse", "relapse"], "relapse", [2, 1]),
        (["censored", "died", "recovered"], "died", [0, 1, 2]),
        (["alive", "died", "emigrated", "loss to follow-up"], "died", [0, 1, 0, 0]),
        (["administrative censoring", "died", "completed study"], "died", [0, 1, 0]),
        (["remission", "relapse"], None, [0, 1]),
        ([1, 2, 3], {"event": 1, "censored": 2}, [1, 0, 2]),
        ([0, 1, 2], [1, 2], [0, 1, 1]),
        ([1, 1], None, [1, 1]),
    ],
)
def test_with_follow_up_other_levels_compete(cells, events, expected):
    assert status("status", cells, events, has_time=True).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "events", "message"),
    [
        ([0, 0, 0, 1, 2], None, "holds two kinds of event.*events="),
        ([0, 1, 1, 2, 2], None, "holds two kinds of event"),
        (["none", "stroke", "death"], None, "holds two kinds of event"),
        ([1, 2, 3], 1, "Which level .* means censored"),
        (["alive", "died", "deid"], "died", "has 'deid' in a few rows only"),
        ([0, 0, 0], None, "has one value only, 0. No risk"),
        ([1] * 9 + [None], None, "If a blank means that there was no event.*status=1"),
    ],
)
def test_what_cannot_be_followed_is_refused(cells, events, message):
    with pytest.raises(pt.InputError, match=message):
        status("status", cells, events, has_time=True)


def test_naming_the_event_leaves_unknowns_unknown_and_rare_levels_apart():
    causes = status("y", [f"c{i:02}" for i in range(25)] * 3 + ["Unknown"], "c19")
    assert (np.nansum(causes), np.isnan(causes[-1])) == (3, True)
    assert np.isnan(status("y", [0, 1] * 20 + [-999], 1)[-1])
    assert status("died", [1] * 9 + [None], 1).tolist() == [1] * 9 + [0]
