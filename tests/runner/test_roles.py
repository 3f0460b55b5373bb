import pytest

import phenotree as pt
from phenotree.runner import roles
from phenotree.runner.studies import load_study


@pytest.fixture
def reference(monkeypatch):
    monkeypatch.setattr(roles, "settable", lambda _: {"reference": None})
    study = load_study("support2")
    return lambda *pairs: roles.role_parameters({"reference": list(pairs)}, [study])["reference"]


@pytest.mark.parametrize(
    ("column", "level"),
    [("arm", "a=b"), ("Group (0=control, 1=case)", "0"), ("age>=65", "no"), ("age", "<=40")],
)
def test_a_reference_may_have_an_equals_sign_on_either_side(reference, column, level):
    assert reference(f"{column}={level}") == {column: level}


def test_references_add_up(reference):
    assert reference("arm=a", "sex = F", "arm=b") == {"arm": ["a", "b"], "sex": "F"}


@pytest.mark.parametrize("pair", ["arm", "arm=", "=a", "Group (0=control)"])
def test_a_reference_needs_a_column_and_a_level(reference, pair):
    with pytest.raises(pt.InputError, match="COL=LEVEL"):
        reference(pair)


def test_one_time_column_is_passed_as_a_name():
    assert roles.role_parameters({"time": ["days"]}, [load_study("support2")]) == {"time": "days"}
