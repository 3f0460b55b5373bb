import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree import genotypes as gt


def lined_up(table):
    return table.to_string(index=False, float_format=lambda value: f"{value:.12g}")


def status_table(cohort):
    table = cohort.people[["fid", "iid"]].assign(status=cohort.status.astype(int))
    return table.set_axis(["FID", "IID", "PHENO"], axis="columns").sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "write",
    [
        lambda t: t.to_csv(index=False),
        lambda t: t.assign(PHENO=t["PHENO"] + 1).to_csv(index=False, header=False, sep=" "),
        lambda t: t.drop(columns="FID").to_csv(index=False, header=False, sep="\t"),
        lambda t: lined_up(t.rename(columns={"FID": "#FID"})),
        lambda t: t.assign(age=50).rename(columns={"IID": "ID"}).to_csv(index=False, sep=";"),
        lambda t: t.assign(PHENO=t["PHENO"].map({0: "Control", 1: "Case"})).to_csv(index=False),
    ],
)
def test_phenotypes_are_joined_by_id_however_they_are_coded(cohort, tmp_path, write):
    (tmp_path / "status.txt").write_text(write(status_table(cohort)))
    read = gt.read_cohort(cohort.paths[0], tmp_path / "status.txt")
    assert read.status.tolist() == cohort.status.tolist()
    assert not read.notes


def test_unknown_status_and_absent_people_are_neither_case_nor_control(cohort, tmp_path):
    table = status_table(cohort).sort_index().assign(PHENO=cohort.status + 1)
    table.loc[:2, "PHENO"] = [-9, 0, np.nan]
    table.drop(3).to_csv(tmp_path / "status.csv", index=False)
    read = gt.read_cohort(cohort.paths[0], tmp_path / "status.csv")
    assert np.isnan(read.status[:4]).all()
    assert read.status[4:].tolist() == cohort.status[4:].tolist()
    assert read.notes == ["1 of the 123 people have no row in status.csv."]
    assert len(read.labelled()) == 119


def test_covariates_are_joined_by_id_and_never_restate_the_status(cohort, tmp_path):
    table = status_table(cohort).drop(columns="FID").rename(columns={"PHENO": "dx"})
    table = table.assign(age=np.where(table.index == 7, -9, table.index + 20))
    table.assign(dx=table["dx"].map({0: "HC", 1: "PD"})).to_csv(tmp_path / "c.csv", index=False)
    read = gt.read_cohort(cohort.paths[0], covariates=tmp_path / "c.csv", outcome="DX=PD")
    assert read.status.tolist() == cohort.status.tolist()
    assert read.covariates["age"].fillna(27).tolist() == list(range(20, 143))
    assert read.covariates.columns.tolist() == ["age"]
    assert read.covariates["age"].isna().sum() == 1


def test_numbered_people_in_families_are_joined_by_both_ids(cohort, copy, tmp_path):
    fam = cohort.people.assign(fid=np.arange(123) // 3, iid=np.arange(123) % 3 + 1)
    fam.iloc[:, :6].to_csv(copy.with_suffix(".fam"), sep=" ", header=False, index=False)
    table = fam[["fid", "iid"]].assign(age=np.arange(123) + 20.5)
    table[::-1].to_csv(tmp_path / "c.txt", sep=" ", header=False, index=False)
    table.iloc[:6, :2].to_csv(tmp_path / "keep.txt", sep=" ", header=False, index=False)
    read = gt.read_cohort(copy, covariates=tmp_path / "c.txt")
    assert read.covariates.iloc[:, 0].tolist() == table["age"].tolist()
    assert gt.read_cohort(copy, keep=tmp_path / "keep.txt").people.index.tolist() == list(range(6))
    training, test = read.split()
    assert not set(training.people["fid"]) & set(test.people["fid"])
    with pytest.raises(pt.InputError, match="needs a column FID"):
        gt.read_cohort(copy, covariates=table.drop(columns="fid"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(PHENO=-9), "missing for all 123 people"),
        (lambda t: t.assign(PHENO=np.arange(123) / 7), "not case or control: it has 123 values"),
        (lambda t: t.assign(IID="x" + t["IID"]), "None of the 123 rows.*'xsimulated"),
        (lambda t: pd.concat([t, t.assign(PHENO=1)]), "rows that differ for the same id"),
        (
            lambda t: t.assign(age=1).rename(columns={"PHENO": "pd"}),
            "Which column is the phenotype",
        ),
        (lambda t: t.assign(PHENO=0), "0 cases, 123 controls and 0 people of unknown status"),
    ],
)
def test_a_bad_phenotype_is_named(cohort, change, message):
    with pytest.raises(pt.InputError, match=message):
        gt.read_cohort(cohort.paths[0], change(status_table(cohort))).split()
