import shutil
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import gammaln
from sklearn.metrics import roc_auc_score

import phenotree as pt
from phenotree import genotypes as gt
from phenotree.genotypes.io.passes import missing_counts
from phenotree.genotypes.io.plink import write_set
from phenotree.genotypes.stack.repositories import give_opinions, train_expert
from phenotree.storage.archive import read_archive

FEW = ["elastic_net", "splines"]
needs_plink = pytest.mark.skipif(not shutil.which("plink1.9"), reason="plink1.9 is not installed")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A simulated cohort of 900, and a GWAS of 900 others."""
    folder = tmp_path_factory.mktemp("genotypes")
    everyone = gt.simulate_genotypes(folder / "all", 1800, 2000)
    everyone = gt.simulate_status(everyone, n_causal=4, heritability=0.8, interaction=0.5)
    gt.association_scan(everyone.take(slice(900, None))).to_csv(folder / "gwas.csv", index=False)
    return everyone.take(slice(900)), folder / "gwas.csv"


@pytest.fixture(scope="module")
def fitted(world):
    training, test = world[0].with_covariates([]).split()
    return gt.MetaLearner(gwas=world[1], effort="quick").fit(training), test


def plink(prefix, folder, *options):
    command = ["plink1.9", "--bfile", prefix, "--allow-no-sex", "--out", folder / "out", *options]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return lambda suffix: pd.read_csv(folder / f"out.{suffix}", sep=r"\s+")


def assert_same_as_plink(prefix, gwas, folder, r2=0.1, window_kb=250):
    cohort = gt.read_cohort(prefix)
    clumps = gt.clump(cohort, gwas, r2=r2, window_kb=window_kb)
    table = gt.read_gwas(gwas)
    table = table[table["id"].isin(clumps["id"])][["id", "a1", "effect", "p"]]
    table.to_csv(folder / "gwas.tsv", sep="\t", index=False, header=["SNP", "A1", "BETA", "P"])
    options = ["--clump-p1", 1, "--clump-p2", 1, "--clump-r2", r2, "--clump-kb", window_kb]
    theirs = plink(prefix, folder, "--clump", folder / "gwas.tsv", *options)("clumped")
    leads = {
        member.removesuffix("(1)"): lead
        for lead, members in zip(theirs["SNP"], theirs["SP2"], strict=True)
        for member in [lead, *members.split(",")]
        if member != "NONE"
    }
    assert dict(zip(clumps["id"], clumps["lead"], strict=True)) == leads
    sums = plink(prefix, folder, "--score", folder / "gwas.tsv", "header", "sum")("profile")
    ours = gt.polygenic_score(cohort, gwas).to_numpy()
    assert ours == pytest.approx(sums["SCORESUM"].to_numpy(), rel=1e-5, abs=1e-6)


@needs_plink
@pytest.mark.parametrize(
    ("prefix", "gwas"),
    [
        ("snpstats_chr10/chr10", "snpstats_chr10/base_gwas.tsv"),
        ("1000g_eur_chr22/1000G_eur_chr22", "1000g_eur_chr22/ukb_height_chr22.fastGWA.gz"),
    ],
)
def test_clumps_and_scores_are_plinks_on_real_genotypes(real_data, tmp_path, prefix, gwas):
    bed = real_data(f"genotypes/{prefix}.bed")
    assert_same_as_plink(bed.with_suffix(""), real_data(f"genotypes/{gwas}"), tmp_path)


@needs_plink
@pytest.mark.parametrize(
    ("people", "r2", "window_kb"), [(900, 0.1, 250), (61, 0.5, 60), (9, 0.31, 12)]
)
def test_clumps_and_scores_are_plinks_at_the_edges(world, tmp_path, people, r2, window_kb):
    world[0].take(slice(people)).write(tmp_path / "set")
    assert_same_as_plink(tmp_path / "set", world[1], tmp_path, r2, window_kb)


def test_quality_matches_direct_counts_and_the_exact_test(world):
    cohort = world[0].take(slice(5, 400, 3)).take_snps(slice(60))
    dosages, quality = cohort.genotypes(), gt.snp_quality(cohort)
    assert quality["call_rate"].to_numpy() == pytest.approx(1 - np.isnan(dosages).mean(axis=0))
    assert quality["frequency"].to_numpy() == pytest.approx(np.nanmean(dosages, axis=0) / 2)
    assert missing_counts(cohort).tolist() == np.isnan(dosages).sum(axis=1).tolist()
    for column, p in zip(dosages[cohort.status == 0].T, quality["hardy_weinberg"], strict=True):
        total, copies = int(np.isfinite(column).sum()), int(np.nansum(column))
        mixed = np.arange(copies % 2, min(copies, 2 * total - copies) + 1, 2)
        counts = np.array([mixed, (copies - mixed) // 2, total - (copies + mixed) // 2])
        chances = np.exp((logs := mixed * np.log(2) - gammaln(counts + 1).sum(axis=0)) - logs.max())
        seen = chances[mixed == (column == 1).sum()]
        assert p == pytest.approx(chances[chances <= seen * (1 + 1e-9)].sum() / chances.sum())


def test_each_filter_catches_its_fault_and_mixed_ancestry_is_none(tmp_path):
    cohort = gt.simulate_genotypes(tmp_path / "raw", 4000, 500, fst=0.15)
    assert (gt.snp_quality(cohort)["hardy_weinberg"] < 1e-6).mean() > 0.2
    dosages = cohort.genotypes()
    dosages[:400, 0], dosages[:, 1], dosages[:, 2] = np.nan, np.arange(4000) < 9, 1
    dosages[:, 3] = 2 * (np.arange(4000) % 2)
    write_set(tmp_path / "faulty", cohort.people, cohort.snps, [dosages])
    fails = gt.snp_quality(gt.read_cohort(tmp_path / "faulty"))["fails"]
    assert fails[:4].tolist() == ["call rate", "allele frequency", *["Hardy–Weinberg"] * 2]
    assert (fails[4:] == "Hardy–Weinberg").mean() < 0.01


def test_the_scan_is_the_score_test_given_covariates(world):
    cohort = world[0].take_snps(slice(20))
    scan, dosages = gt.association_scan(cohort), cohort.genotypes().astype(float)
    design = pd.get_dummies(cohort.covariates).to_numpy(float)
    null = sm.GLM(cohort.status, design, sm.families.Binomial()).fit()
    for column, row in zip(dosages.T, scan.itertuples(), strict=True):
        column = np.where(np.isnan(column), np.nanmean(column), column)[:, None]
        assert row.p == pytest.approx(null.score_test(exog_extra=column)[1][0], rel=1e-3)
        full = sm.Logit(cohort.status, np.hstack([column, design])).fit(disp=0)
        assert row.effect == pytest.approx(full.params[0], rel=0.1, abs=1e-3)


def test_ancestry_is_fitted_on_training_people_and_places_the_others(world):
    training, test = world[0].split()
    people, selection = gt.MetaLearner().selection(training)
    _, (own, projected) = selection.ancestry(people, test)
    assert own.shape[1] == 2  # Three populations.
    centres = pd.DataFrame(own).groupby(people.covariates["population"].to_numpy()).mean()
    nearest = np.linalg.norm(projected[:, None] - centres.to_numpy(), axis=2).argmin(axis=1)
    assert (centres.index[nearest] == test.covariates["population"]).mean() > 0.97
    assert np.array_equal(selection.ancestry(people, test.take([3]))[1][1], projected[[3]])


def test_the_stack_beats_the_plain_score_when_snps_interact(fitted):
    model, test = fitted
    evaluation = gt.evaluate(model, test)
    summary, chances = evaluation.summary(), model.predict_proba(test)
    assert summary["auc"]["stack"] == pytest.approx(roc_auc_score(test.status, chances[:, 1]))
    assert summary["gain_low"]["plain score"] > 0
    assert chances.sum(axis=1) == pytest.approx(1)
    assert evaluation.confusion().sum(axis=1).tolist() == np.bincount(test.status == 1).tolist()
    assert len(model.experts_) == 14


def test_shuffled_phenotypes_teach_nothing_even_on_the_folds(world):
    status = np.random.default_rng(0).permutation(world[0].status)
    training, test = world[0].with_status(status).split()
    model = gt.MetaLearner(experts=FEW, with_genotypes=True, effort="quick").fit(training)
    # SNPs chosen outside the folds would put these near 0.7.
    assert model.experts_["auc"].max() < 0.58
    assert model.meta_learners_["auc"].max() < 0.58
    low, high = gt.evaluate(model, test).summary().loc["stack", ["low", "high"]]
    assert low < 0.5 < high


def test_a_gwas_of_the_cohorts_own_people_is_refused(tmp_path):
    cohort = gt.simulate_status(gt.simulate_genotypes(tmp_path / "set", 300, 20_000))
    gwas = gt.association_scan(cohort.take(slice(150)))
    with pytest.raises(pt.InputError, match="run on people of this cohort"):
        gt.MetaLearner(gwas=gwas).fit(cohort)
    people, _ = gt.MetaLearner(gwas=gwas).selection(cohort.take(slice(150, None)))
    assert len(people) == 150


def test_a_saved_model_scores_a_cohort_with_other_alleles_order_and_gaps(fitted, tmp_path):
    model, test = fitted
    model.save(tmp_path / "model.phenotree")
    loaded, expected = pt.load(tmp_path / "model.phenotree"), model.predict_proba(test)
    assert np.array_equal(loaded.predict_proba(test), expected)
    assert loaded.predict_proba(test.take([7])) == pytest.approx(expected[[7]])

    other = test.take_snps(np.random.default_rng(0).permutation(2000))
    flip = str.maketrans("ACGT", "TGCA")
    snps = other.snps.assign(
        id=".", chrom="chr" + other.snps["chrom"], a1=other.snps["a2"].str.translate(flip),
        a2=other.snps["a1"].str.translate(flip),
    )  # fmt: skip
    write_set(tmp_path / "other", other.people, snps, [2 - other.genotypes()])
    assert loaded.predict_proba(gt.read_cohort(tmp_path / "other")) == pytest.approx(
        expected, abs=1e-5
    )

    strongest = model.snps_.nsmallest(2, "p", keep="first")["id"]
    is_lost, dosages = test.snps["id"].isin(strongest).to_numpy(), test.genotypes()
    dosages[:, is_lost] = np.nan
    write_set(tmp_path / "gaps", test.people, test.snps, [dosages])
    absent = loaded.predict_table(test.take_snps(~is_lost))
    gaps = loaded.predict_table(gt.read_cohort(tmp_path / "gaps"))
    pd.testing.assert_frame_equal(absent, gaps, atol=0.01)
    in_model = test.snps["id"].isin(model.snps_["id"])
    assert absent["snps_filled"].tolist() == np.isnan(dosages[:, in_model]).sum(axis=1).tolist()
    with pytest.raises(pt.InputError, match="Too few SNPs of the model match the cohort's 20"):
        loaded.predict_proba(test.take_snps(slice(20)))


def test_results_do_not_depend_on_the_number_of_workers(world, monkeypatch):
    monkeypatch.setattr("phenotree.learning.tuning._CELLS_FOR_WORKERS", 0)
    monkeypatch.setattr("phenotree.learning.tuning._ROWS_FOR_WORKERS", 0)
    one, two = (
        gt.MetaLearner(experts=FEW, effort="quick", n_jobs=jobs).fit(world[0]) for jobs in (1, 2)
    )
    assert one.predict_proba(world[0]) == pytest.approx(two.predict_proba(world[0]), abs=1e-9)
    with pytest.raises(pt.InputError, match="needs the covariates 'population'"):
        one.predict_proba(world[0].with_covariates([]))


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
    with pytest.raises(pt.InputError, match="'svm' may hold training rows"):
        train_expert("here", training, test, gt.RepositoryStack(experts=["svm"]))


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


def test_a_users_files_go_through_every_notebook(world, run_all, tmp_path):
    world[0].take(slice(750)).write(tmp_path / "mine")
    world[0].take(slice(750, None)).write(tmp_path / "second")
    table = world[0].people[["iid"]].join(world[0].covariates)
    table.to_csv(tmp_path / "covariates.csv", index=False)
    (tmp_path / "mine.toml").write_text(
        f"""table = "mine.bed"
        notebooks = ["genotypes", "repositories"]
        [parameters]
        covariates = "covariates.csv"
        gwas = "{world[1]}"
        validation = "second"
        repository = "population"
        with_genotypes = true
        experts = {FEW}
        """
    )
    result = run_all(tmp_path / "mine.toml", "--effort", "quick", "--jobs", 1, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    results = tmp_path / "data/derived/mine"
    predictions, summary = (pd.read_csv(results / f"{n}.csv") for n in ("predictions", "held_out"))
    assert summary["auc"][0] == pytest.approx(
        roc_auc_score(predictions["status"], predictions["probability"])
    )
    assert "It beats the plain score" in (tmp_path / "reports/index.html").read_text()
    assert not any(
        "simulated1" in page.read_text() for page in tmp_path.glob("reports/mine/*.html")
    )
