"""Migrations work on plain records, whichever module declares them."""

from sklearn.pipeline import Pipeline

from phenotree.storage import migrations
from phenotree.storage.migrations import Step, apply, migrate
from phenotree.storage.records import Record


def test_fields_are_added_renamed_and_dropped_wherever_the_record_is():
    step = Step()
    step.add("A", option=[])
    step.add("A", if_has="mean_", scale_=1)
    step.rename("A", mean_="centre_")
    step.drop("A", "old")
    fitted, unfitted = Record("A", {"old": 0, "mean_": 5}), Record("A", {"old": 0})
    tree = apply(
        [step], Record("B", {"parts": {"x": [(fitted,)]}, "y": Pipeline([("a", unfitted)])})
    )
    assert tree.fields["parts"] == {
        "x": [(Record("A", {"option": [], "centre_": 5, "scale_": 1}),)]
    }
    assert tree.fields["y"].steps == [("a", Record("A", {"option": []}))]
    assert fitted == Record("A", {"old": 0, "mean_": 5})


def test_steps_of_one_version_use_the_older_name_and_see_inner_records_changed():
    first, second = Step(), Step()
    first.rename_type("Inner", "Renamed")
    second.add("Inner", size=2)
    second.edit("Outer")(lambda record: record.fields["inner"])
    tree = Record("Outer", {"inner": Record("Inner", {})})
    assert apply([first, second], tree) == Record("Renamed", {"size": 2})


def test_a_file_goes_through_each_later_version_in_turn(monkeypatch):
    steps = {2: Step(), 3: Step()}
    steps[2].rename_type("A", "B")
    steps[3].rename_type("B", "C")
    monkeypatch.setattr(migrations, "steps_to", lambda version: [steps[version]])
    assert [migrate(Record("A", {}), start, 3).type for start in (1, 2, 3)] == ["C", "A", "A"]
