"""One simulated set of patients, written down in the ways that clinics do."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight

import phenotree as pt
from phenotree.tables.cohort import Cohort
from phenotree.tables.cohort.clocks import unit_of

ROLES = {"id": "id", "outcomes": ["status"], "events": {"status": "died"}, "horizon": 700}


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    fates = rng.exponential([2000, 1200, 3000], (150, 3)).round() + 1
    patients = pd.DataFrame({
        "id": [f"P{number}" for number in range(150)],
        "age": rng.integers(30, 90, 150),
        "status": np.array(["censored", "died", "transplant"])[fates.argmin(axis=1)],
        "days": fates.min(axis=1),
        "day": [np.arange(0, end, 300) for end in fates.min(axis=1)],
    })  # fmt: skip
    table = patients.explode("day", ignore_index=True).astype({"day": float})
    return table.assign(**{name: rng.normal(size=len(table)).round(2) for name in "abc"})


def risk(cohort):
    values, weights = cohort.endpoints[0].observe()
    return np.average(values[~np.isnan(values)], weights=weights[~np.isnan(values)])


def incidence(rows):
    kind = rows["status"].map({"censored": 0, "died": 1, "transplant": 2})
    curve = CumIncidenceRight(rows["days"] - rows["day"], kind, freq_weights=np.ones(len(rows)))
    return curve.cinc[0][curve.times <= 700][-1]


def start_stop(table):
    stop = np.minimum(table["day"] + 300, table["days"])
    return table.assign(days=stop, status=table["status"].where(stop == table["days"], "censored"))


def dated(table, form="%Y-%m-%d"):
    entry = pd.Timestamp(2010, 1, 1) + pd.to_timedelta(table["age"] * 17, "D")
    dates = {"entry": 0, "seen": table["day"], "exit": table["days"]}
    return table.assign(
        **{
            name: (entry + pd.to_timedelta(days, "D")).dt.strftime(form)
            for name, days in dates.items()
        }
    )


def untimed(status, value):
    return lambda table: table.assign(days=table["days"].mask(table["status"] == status, value))


def with_late_rows(table):
    late = table.drop_duplicates("id")[:40]
    return pd.concat([table, late.assign(day=late["days"] + 5)])


FORMS = {
    "outcome on every row": (lambda t: t, "days", "day"),
    "shuffled": (lambda t: t.sample(frac=1, random_state=0), "days", "day"),
    "start/stop": (start_stop, "days", "day"),
    "start/stop as a pair": (start_stop, ["day", "days"], None),
    "start/stop with the final outcome": (
        lambda t: start_stop(t).assign(status=t["status"]), "days", "day",
    ),
    "outcome on one row": (
        lambda t: t.assign(**{name: t[name].where(t["day"] == 0) for name in ("status", "days")}),
        "days", "day",
    ),
    "time left": (lambda t: t.assign(days=t["days"] - t["day"]), "days", "day"),
    "visits in years": (lambda t: t.assign(year=t["day"] / 365.25), "days", "year"),
    "dates": (dated, ["entry", "exit"], "seen"),
    "day first": (lambda t: dated(t, "%d/%m/%Y"), ["entry", "exit"], "seen"),
    "dates as numbers": (
        lambda t: dated(t, "%Y%m%d").astype({"exit": int}), ["entry", "exit"], "seen",
    ),
    "dated visits": (dated, "days", "seen"),
    "rows after the end": (with_late_rows, "days", "day"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_risk_is_the_cumulative_incidence_from_each_visit(visits, form):
    rewrite, time, visit = FORMS[form]
    table = rewrite(visits)
    cohort = Cohort.of(table, **ROLES, time=time, visit=visit)
    assert risk(cohort) == pytest.approx(incidence(visits))
    counts = visits.drop_duplicates("id")["status"].value_counts()
    assert cohort.reading().startswith(
        "Event: died ({died}). Competing: transplant ({transplant}). Censored: {censored}. "
        "Risk is of the event within 700 days, counted from each visit.".format(**counts)
    )
    assert risk(Cohort.like(table, cohort.roles, cohort.schema, cohort.follow_up)) == risk(cohort)


@pytest.mark.parametrize("visit", [None, "number"])
def test_visits_at_unknown_times_inform_no_risk(visits, visit):
    table = visits.assign(number=visits["day"] // 300 + 1)
    cohort = Cohort.of(table, **ROLES, time="days", visit=visit)
    assert risk(cohort) == pytest.approx(incidence(visits[visits["day"] == 0]))
    assert "first visits alone" in cohort.reading()


@pytest.mark.parametrize("rewrite", [lambda table: table, start_stop])
def test_without_follow_up_a_patient_counts_once(visits, rewrite):
    cohort = Cohort.of(rewrite(visits), **ROLES | {"horizon": None}, visit="day")
    assert risk(cohort) == pytest.approx((visits.drop_duplicates("id")["status"] == "died").mean())


@pytest.mark.parametrize(
    ("rewrite", "roles", "message"),
    [
        (untimed("censored", np.nan), {}, "blank for all patients without"),
        (untimed("died", np.nan), {}, "blank for all patients with the"),
        (untimed("censored", 0), {}, "is 0 for all"),
        (dated, {"time": "exit"}, "'exit' holds dates, and time needs a duration"),
        (lambda t: dated(t, "%Y%m%d").astype({"exit": int}), {"time": "exit"}, "holds dates"),
        (lambda t: t.assign(days=43_000 + t["days"]), {}, "holds dates"),
        (dated, {"time": ["exit", "entry"]}, "ends before it starts"),
        (dated, {"time": ["entry", "days"]}, "only one holds dates"),
        (lambda t: t.assign(seen="01/02/2020"), {"visit": "seen"}, "day or the month first"),
        (lambda t: t.assign(end=t["days"] / 365), {"time": "end", "visit": "day"}, "one clock"),
        (lambda t: t, {"horizon": 0}, "more than 0"),
    ],
)  # fmt: skip
def test_follow_up_that_would_bias_the_risk_is_refused(visits, rewrite, roles, message):
    with pytest.raises(pt.InputError, match=message):
        Cohort.of(rewrite(visits), **ROLES | {"time": "days"} | roles)


def test_the_default_horizon_passes_over_follow_up_of_zero():
    table = pd.DataFrame({"died": [0, 1] * 50, "days": [0] * 60 + [30] * 40})
    assert Cohort.of(table, outcomes="died", time="days").follow_up.horizon == 30


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Time from day of surgery (months)", "month"),
        ("Years since day 0", "year"),
        ("time_from_day_of_surgery_in_months", "month"),
        ("OS_MONTHS", "month"),
        ("fuYrs", "year"),
        ("Time from day of surgery", None),
        ("day_of_death", "day"),
        ("followup", None),
    ],
)
def test_the_unit_is_found_in_a_name(name, unit):
    assert unit_of(name) == unit


IDENTIFIERS = {
    "Name": lambda number: f"Person {number:03}",
    "Hospital No.": lambda number: 4000 + 7 * number,
    "who": lambda number: f"Person {number:03}",
    "k": lambda number: 81_234_567 + 1_013 * number,
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_a_repeated_identifier_is_never_a_variable(visits, name):
    table = visits.assign(**{name: visits["id"].str[1:].astype(int).map(IDENTIFIERS[name])})
    assert Cohort.of(table, id="id").schema.left_out[name] == "is an identifier"
    with pytest.raises(pt.InputError, match=f"'{name}' looks like a patient's identifier.*--id"):
        Cohort.of(table.drop(columns="id").sample(frac=1, random_state=0))


def test_what_may_be_an_identifier_is_left_out_and_a_site_is_kept(visits):
    sites = np.random.default_rng(0).choice(
        [f"site {letter}" for letter in "ABCDEFGHIJKL"], len(visits)
    )
    table = visits[["a", "b"]].assign(who=visits["id"], site=sites)[
        visits["id"].duplicated(keep=False)
    ]
    cohort = Cohort.of(table)
    assert cohort.schema.names == ["a", "b", "site"]
    assert "--id" in cohort.reading()
    assert "who" in Cohort.of(table, kinds={"who": "nominal"}).schema.names


def test_copies_share_a_group_and_natural_ties_do_not(visits):
    copies = pd.concat([visits.drop_duplicates("id")[:12]] * 10).assign(id=range(120))
    cohort = Cohort.of(copies, id="id")
    assert (cohort.groups.tolist(), len(cohort.first_rows)) == ([*range(12)] * 10, 12)
    assert "copies of others, and count once: 108" in cohort.reading()
    rng = np.random.default_rng(0)
    findings = pd.DataFrame(rng.normal(size=(500, 1)) + 0.3 * rng.normal(size=(500, 25)) > 0.5)
    assert Cohort.of(findings.assign(age=rng.integers(20, 90, 500))).n_copies == 0
    measured = pd.DataFrame(rng.normal(100, 20, (3000, 3)).round())
    assert (measured.duplicated().any(), Cohort.of(measured).n_copies) == (True, 0)


def test_a_redcap_export_gives_every_visit_its_patients_outcome(tmp_path):
    zero = "5.397605e-79"  # As SAS transport files are often converted.
    (tmp_path / "export.csv").write_text(
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,age,alive,urea\n"
        f"A,,,65,{zero},\nA,labs,1,,,7.2\nA,labs,2,,,7.9\nA,labs,3,,,9.4\n"
        "B,,,51,1,\nB,labs,1,,,4.1\n"
    )
    table = pt.read_table(tmp_path / "export.csv")
    cohort = Cohort.of(table, id="record_id", outcomes="alive", visit="redcap_repeat_instance")
    assert cohort.endpoints[0].values.tolist() == [1, 1, 1, 0]
    assert risk(cohort) == pytest.approx(0.5)


def test_the_reading_uses_the_label_of_the_outcome():
    table = pd.DataFrame({"event": [0, 1] * 10, "y": [0, 1] * 10, "age": range(20)})
    labels = {"event": "Death", "y": "Stroke"}
    assert Cohort.of(table, outcomes="event").reading(labels).startswith("Event: Death (10).")
    assert Cohort.of(table, outcomes="y").reading(labels).startswith("Event: Stroke = 1 (10).")


def test_start_and_stop_may_have_different_units():
    table = pd.DataFrame({"id": [1, 1, 2], "start_days": [0, 14, 7], "stop_weeks": [2, 5, 4]})
    cohort = Cohort.of(
        table.assign(died=[0, 1, 0]), id="id", outcomes="died", time=["start_days", "stop_weeks"]
    )
    assert cohort.endpoints[0].times.tolist() == [5, 3, 3]


@pytest.mark.parametrize(
    ("times", "message"),
    [([*range(1, 19), 9999, 9999], "9999.*code"), ([201801, 201905, 202011, 202012] * 5, "dates")],
)
def test_codes_and_calendar_months_are_no_follow_up_times(times, message):
    with pytest.raises(pt.InputError, match=message):
        Cohort.of(pd.DataFrame({"died": [0, 1] * 10, "t": times}), outcomes="died", time="t")


@pytest.mark.parametrize("name", ["Patient Study ID", "PatientKey", "RID"])
def test_a_repeated_number_is_known_by_its_name(name):
    with pytest.raises(pt.InputError, match="identifier, and its values repeat"):
        Cohort.of(pd.DataFrame({name: [*range(20)] * 2, "crp": range(40)}))
