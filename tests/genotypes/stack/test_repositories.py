import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import phenotree as pt
from phenotree import genotypes as gt
from phenotree.genotypes.stack.repositories import give_opinions, train_expert
from phenotree.storage.archive import read_archive

FEW = ["elastic_net", "splines"]


def test_a_repositorys_own_people_get_out_of_fold_opinions(world):
    status = np.random.default_rng(1).permutation(world[0].status)
    training, test = world[0].with_status(status).split()
    settings = gt.RepositoryStack(experts=["logistic"], effort="quick")
    expert, record = train_expert("here", training, test, settings)
    in_sample = expert.member.log_odds(expert.encoder.transform(training))
    given = give_opinions(world[0].with_status(status), record, [expert], with_genotypes=True)
    seen = ~given.is_held_out
    assert roc_auc_score(training.status, in_sample) > 0.65
    assert roc_auc_score(given.is_case[seen], given.log_odds[seen, 0]) < 0.58
    assert not given.genotypes[seen].any()
    with pytest.raises(pt.InputError, match="'SVC' may hold training rows"):
        train_expert("here", training, test, gt.RepositoryStack(experts=[SVC()]))


def test_the_three_commands_match_one_fit_and_send_no_ids_or_genotypes(world, cli, tmp_path):
    cohort = replace(world[0], covariates=world[0].covariates.assign(age=np.arange(900) % 50 + 20))
    cohort.people[["iid"]].join(cohort.covariates).to_csv(tmp_path / "c.csv", index=False)
    parts = {name: cohort.take(slice(at, None, 3)) for at, name in enumerate("abc")}
    experts = [word for name in parts for word in ("--expert", f"{name}.expert")]
    options = ["--gwas", world[1], "--effort", "quick", "--learner", FEW[0], "--learner", FEW[1]]
    for name, part in parts.items():
        part.write(tmp_path / name)
        assert (
            cli("genotypes", "expert", name, "--name", name, "--covariates", "c.csv", *options)[0]
            == 0
        )
    for name in parts:
        shared = ["--covariates", "c.csv", "--share", "age", "--private", f"{name}.private"]
        assert cli("genotypes", "opinions", name, *shared, *experts)[0] == 0
    opinions = [f"{name}.opinions" for name in parts]
    status, printed, _ = cli("genotypes", "stack", *opinions, *experts, "--effort", "quick")
    assert status == 0

    given = read_archive(tmp_path / "a.opinions")
    assert given.covariates.columns.tolist() == ["age"]
    assert (given.log_odds.shape, given.genotypes.size) == ((300, 3), 0)
    for sent in ("a.opinions", "a.expert", "genotypes.phenotree"):
        with zipfile.ZipFile(tmp_path / sent) as archive:
            assert not any(b"simulated" in archive.read(name) for name in archive.namelist())

    training, test = ({n: p.split()[side] for n, p in parts.items()} for side in (0, 1))
    model = gt.RepositoryStack(gwas=world[1], experts=FEW, share="age", effort="quick", n_jobs=1)
    aucs = gt.evaluate(model.fit(training), test).summary()["auc"]
    assert f"AUC of {aucs['stack']:.3g}" in printed
    assert aucs["stack"] > aucs.drop("stack").mean()
    assert (
        cli(
            "genotypes",
            "predict",
            "genotypes.phenotree",
            "a",
            "--covariates",
            "c.csv",
            "--out",
            "p.csv",
        )[0]
        == 0
    )
    predicted = pd.read_csv(tmp_path / "p.csv")["probability"].to_numpy()
    assert predicted == pytest.approx(model.predict_proba(parts["a"])[:, 1], abs=1e-4)

    for arguments, message in [
        (["stack", *opinions, *experts[:4]], "not those of these 2 experts"),
        (["stack", "a.private", *experts], "a.private. It is not a repository's opinions"),
        (["opinions", "b", "--private", "a.private", *experts], "300 of the 300 people of 'a'"),
        (["score", "a", world[1], "--out", "a.fam"], "would overwrite an input"),
    ]:
        status, _, error = cli("genotypes", *arguments)
        assert (status, message in error) == (2, True), error
