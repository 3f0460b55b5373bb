"""The order of events, on simulated cohorts whose order was planted."""

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.trajectories import PlacedCohort, narrative, plots

# Neither alphabetical nor by size: the last to start ends farthest from normal.
ONSETS = {"tau": 0.1, "amyloid": 0.3, "volume": 0.5, "memory": 0.7}


def staged(count=600, seed=0):
    rng = np.random.default_rng(seed)
    is_control = np.arange(count) < count / 4
    stage = rng.random(count) * ~is_control
    table = pd.DataFrame({
        name: (4 + 3 * onset) * np.clip((stage - onset) / 0.25, 0, 1) + rng.normal(size=count)
        for name, onset in ONSETS.items()
    })  # fmt: skip
    return table.assign(
        volume=-table["volume"],
        noise=rng.normal(size=count),
        group=np.where(is_control, "control", "case"),
    )


def longest(events):
    """A root amid the controls has a stub of curve behind it."""
    return events[events["trajectory"] == events["trajectory"].mode()[0]]


@pytest.mark.parametrize(
    "options", [{"reference": {"group": "control"}}, {"root": "lowest:tau", "ignore": ["group"]}]
)
def test_a_planted_order_is_found(options):
    table = staged()
    model = pt.TrajectoryModel(topology="curve", **options).fit(table)
    everywhere = model.event_order(table, n_resamples=50)
    events = longest(everywhere)
    assert "noise" not in set(everywhere["marker"])
    assert events["marker"].tolist() == list(ONSETS)
    assert events["direction"].tolist() == ["high", "high", "low", "high"]
    assert (events["onset_low"] < events["onset_high"]).all()
    chances = events.filter(like="p_position_").to_numpy()
    np.testing.assert_allclose([chances.sum(axis=0), chances.sum(axis=1)], 1)
    assert np.diag(chances).min() > 0.9
    pd.testing.assert_frame_equal(everywhere, model.event_order(table, n_resamples=50))

    cohort = PlacedCohort(model, table, {"volume": "Brain volume (mL)"})
    axes = plots.positional_variance(cohort, events).axes[0]
    np.testing.assert_allclose(axes.collections[0].get_array(), chances)
    assert axes.get_yticklabels()[2].get_text() == "low brain volume"
    assert "high tau, high amyloid and low brain" in narrative.event_statement(cohort, events)


def test_twin_markers_share_their_places_and_repeat_rows_add_no_certainty():
    table = staged()
    table["twin"] = table["amyloid"] + np.random.default_rng(1).normal(0, 0.2, len(table))
    table["pid"] = range(len(table))
    model = pt.TrajectoryModel(id="pid", topology="curve", reference={"group": "control"}).fit(
        table
    )
    once, often = (
        longest(model.event_order(pd.concat([table] * copies), n_resamples=100)).set_index("marker")
        for copies in (1, 6)
    )
    assert once.loc[["amyloid", "twin"], ["position_low", "position_high"]].to_numpy().tolist() == [
        [2, 3],
        [2, 3],
    ]
    assert (often["onset_high"] - often["onset_low"]).sum() > 0.7 * (
        once["onset_high"] - once["onset_low"]
    ).sum()


def test_clusters_have_no_order():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 6, (3, 6))
    table = pd.DataFrame(centres[rng.integers(3, size=300)] + rng.normal(size=(300, 6)))
    with pytest.raises(pt.InputError, match="no trajectory: the subtypes are separate clusters"):
        pt.TrajectoryModel().fit(table).event_order(table)
