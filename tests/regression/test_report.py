import docx
import numpy as np
import pytest

import phenotree as pt
from phenotree.manuscript import write_manuscript
from phenotree.regression import fit_plan, narrative, open_regression, shift_imputations
from phenotree.regression.analysis import completed
from phenotree.report import Workspace


@pytest.fixture
def study(tmp_path):
    def run(table, **options):
        table.to_csv(tmp_path / "mine.csv", index=False)
        opened = open_regression(str(tmp_path / "mine.csv"), **options)
        found = fit_plan(opened.plan, n_imputations=5)
        return opened, found, shift_imputations(found, effort="quick")

    return run


def test_the_tipping_point_is_where_a_refit_loses_the_association(study, simulate):
    table = simulate()[1][["died", "crp", "age"]]
    _, found, sensitivity = study(table, outcomes="died", predictors=["crp", "age"])
    shifted, shift = sensitivity.tipping_points.loc["crp"]
    assert (shifted, shift < 0, found.table.loc["crp", "low"] > 0) == ("crp", True, True)
    fits = []
    for imputation in found.imputations:
        crp = completed(found.plan, imputation)[0]
        crp += shift * table["crp"].std() * (table["crp"].isna() & (table["died"] == 1)).to_numpy()
        copy = table.assign(crp=np.maximum(crp, table["crp"].min()))
        fits.append(pt.regress(copy, outcome="died", predictors=["crp", "age"]).loc["crp"])
    pooled = pt.pool(
        [fit["estimate"] for fit in fits], [fit["standard_error"] ** 2 for fit in fits]
    )
    assert abs(pooled.low) < 0.1 * pooled.standard_error


@pytest.mark.parametrize(
    ("roles", "is_complete"),
    [({"outcomes": "died", "time": "years"}, False), ({"outcomes": "score"}, True)],
)
def test_the_manuscript_states_the_run_and_no_rare_level(
    study, simulate, tmp_path, roles, is_complete
):
    table = simulate()[not is_complete].rename(columns={"age": "<b>{age}$_$\x07"})
    table.loc[table.index[table["died"] == 1][:2], "site"] = "Erdheim–Chester"
    predictors = ["site", table.columns[0], "crp", "smoker"]
    parts = study(table, **roles, predictors=predictors)
    file = write_manuscript(Workspace(tmp_path, "mine"), narrative.manuscript(*parts, 7))
    document = docx.Document(file)
    text = " ".join(node.text for node in document.element.xpath("//w:t"))
    assert "Erdheim" not in text
    assert "site: a rare level vs lung withheld" in text
    assert "<b>{age}$_$" in text
    assert "random seed 7" in text
    assert ("imputed 5 times" in text) == ("Bartlett" in text) == (not is_complete)
    assert ("Efron" in text) == ("time" in roles)
    assert (
        len(document.inline_shapes)
        == len(list(file.parent.glob("*.pdf")))
        == (2 if is_complete else 5)
    )


def test_the_command_refuses_before_any_notebook_runs(cli, simulate):
    simulate()[1].to_csv("mine.csv", index=False)
    status, _, errors = cli(
        "run", "--table", "mine.csv", "--analysis", "regression", "--outcome", "died"
    )
    assert (status, "--predictor COL" in errors) == (2, True)
