from pathlib import Path

import pytest

import phenotree as pt
from phenotree.report import Workspace, workspace
from phenotree.report.theme import new_figure, short, wrapped
from phenotree.storage.atomic import write_text


def run(out, number, text):
    """Stand in for a notebook that reads the one before it."""
    work = Workspace(out, "mine")
    if number == 1:
        text += Path(work.locate("mine.csv")).read_text()
    else:
        text += work.need(f"{number - 1}.txt", f"0{number - 1}").read_text()
    write_text(work.results / f"{number}.txt", text)
    work.made(f"{number}.txt", f"0{number}")


@pytest.mark.parametrize(("changed", "to_run"), [(0, "01"), (1, "02"), (2, "03")])
def test_a_stale_result_names_the_first_notebook_to_run(tmp_path, changed, to_run):
    (tmp_path / "mine.csv").write_text("a")
    for number in (1, 2, 3, 1, 4):  # The same result again makes nothing stale.
        run(tmp_path, number, "old")
    if changed:
        run(tmp_path, changed, "new")
    else:
        (tmp_path / "mine.csv").write_text("b")
    with pytest.raises(pt.InputError, match=f"Run the notebook {to_run} first"):
        run(tmp_path, 4, "old")
    for number in (1, 2, 3, 4):
        run(tmp_path, number, "new")


def test_long_names_stay_distinct():
    names = [f"Left ventricular ejection fraction by echocardiography at day {n}" for n in (1, 7)]
    assert len({short(name) for name in names}) == len({wrapped(name, 20) for name in names}) == 2


@pytest.mark.parametrize(("title", "kind"), [("Creatinine", "png"), ("肌酐", "svg+xml")])
def test_a_script_that_the_font_lacks_is_left_to_the_browser(tmp_path, monkeypatch, title, kind):
    shown = []
    monkeypatch.setattr(workspace, "display", lambda data, **_: shown.append(data))
    figure, axes = new_figure(1)
    axes.set_title(title)
    Workspace(tmp_path, "mine").show_figure(figure, "one", "A caption.")
    assert set(shown[0]) == {f"image/{kind}", "text/plain"}
    assert title in (tmp_path / "figures/mine/one.svg").read_text("utf-8")
