from pathlib import Path

import pandas as pd
import pytest

import phenotree as pt
from phenotree.trajectories.commands import place


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("place")
    table = pt.datasets.simulate_visits(60, n_variables=4).table
    roles = {"id": "pid", "visit": "year", "outcomes": ["died"], "time": "years"}
    pt.TrajectoryModel(**roles, n_nodes=4).fit(table).save(folder / "model.phenotree")
    table.drop(columns=["died", "years"]).to_csv(folder / "visits.csv", index=False)
    return folder / "model.phenotree", folder / "visits.csv"


def test_place_forecasts_and_draws_one_patient_privately(files, tmp_path):
    out, figure = tmp_path / "out.csv", tmp_path / "one.png"
    place(*files, out, ahead=1, patient="sim000002", draw=figure)
    expected = pt.load(files[0]).forecast(pd.read_csv(files[1]), ahead=1).loc[["sim000002"]]
    assert pd.read_csv(out)["risk"].tolist() == pytest.approx(expected["risk"].tolist())
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert figure.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"ahead": 1, "patient": "sim000002", "draw": Path("reports/a/b.png")}, "to be shared"),
        ({"ahead": 1, "patient": "sim000002", "draw": Path("b.txt")}, "kind of figure"),
        ({"ahead": 1, "draw": Path("b.png")}, "--draw needs --patient"),
        ({"ahead": 1, "patient": "nobody"}, "no patient 'nobody'"),
    ],
)
def test_place_refuses_what_it_cannot_draw(files, tmp_path, monkeypatch, options, why):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pt.InputError, match=why):
        place(*files, **options)
    assert not list(tmp_path.iterdir())
