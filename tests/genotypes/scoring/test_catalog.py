import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import rankdata

import phenotree as pt
from phenotree import genotypes as gt
from phenotree.genotypes.scoring import polygenic
from phenotree.genotypes.scoring.percentiles import adjusted_percentiles

COLUMNS = {
    "id": "rsID", "chrom": "chr_name", "pos": "chr_position", "a1": "effect_allele",
    "a2": "other_allele", "effect": "effect_weight",
}  # fmt: skip


def write_score(path, table, pgs_id, build="GRCh37"):
    header = f"###PGS CATALOG SCORING FILE\n#pgs_id={pgs_id}\n#trait_reported=Simulated, tall\n"
    rows = table[list(COLUMNS)].rename(columns=COLUMNS).to_csv(sep="\t", index=False)
    path.write_text(f"{header}#genome_build={build}\n{rows}")


@pytest.fixture(scope="module")
def folder(world, tmp_path_factory):
    """Eleven scores of different SNPs, and four that must be refused."""
    folder, rng = tmp_path_factory.mktemp("scores"), np.random.default_rng(0)
    snps = world[0].snps.query("a2 != 'T' or a1 != 'A'")
    for number in range(11):
        table = snps.sample(100 + 150 * number, random_state=number)
        table = table.assign(effect=rng.normal(size=len(table)))
        write_score(folder / f"good{number}.txt", table, f"PGS{number}")
    write_score(folder / "moved.txt", table.assign(pos=table["pos"] + 7), "MOVED", "GRCh38")
    write_score(folder / "chance.txt", table.assign(id="", pos=table["pos"] + 6000), "CHANCE")
    sparse = table.assign(id="", pos=table["pos"] + (np.arange(len(table)) % 2))
    write_score(folder / "sparse.txt", sparse, "SPARSE")
    (folder / "broken.txt.gz").write_bytes(b"\x1f\x8b\x08\0cut")
    (folder / "good0.txt.md5").write_text("not a score")
    return folder


def test_each_score_of_a_folder_is_the_score_alone(world, folder, monkeypatch):
    monkeypatch.setattr(polygenic, "_RUN", 512)
    scores = gt.polygenic_scores(world[0], folder, n_jobs=2)
    pd.testing.assert_frame_equal(
        scores.sums, gt.polygenic_scores(world[0], folder, n_jobs=1).sums, check_exact=True
    )
    copies = world[0].genotypes().astype(float)
    copies = pd.DataFrame(copies, columns=world[0].snps["id"]).pipe(lambda t: t.fillna(t.mean()))
    for number in range(11):
        table = pd.read_csv(folder / f"good{number}.txt", sep="\t", comment="#")
        expected = copies[table["rsID"]].to_numpy() @ table["effect_weight"]
        assert scores.sums[f"PGS{number}"].to_numpy() == pytest.approx(expected)
    row = scores.summary.loc["PGS1", ["trait", "build", "match_rate", "given", "refused"]]
    assert row.tolist() == ["Simulated, tall", "GRCh37", 1, 250, ""]
    assert (scores.sums.shape, len(scores.summary)) == ((900, 11), 15)


def test_single_precision_is_far_finer_than_plink_prints(world, folder, monkeypatch):
    exact = gt.polygenic_scores(world[0], folder).sums
    monkeypatch.setattr(polygenic, "_MOST_EXACT_PRODUCTS", 0)
    error = (gt.polygenic_scores(world[0], folder).sums - exact).abs() / exact.std()
    assert 0 < error.max(axis=None) < 1e-6


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("moved.txt", r"another genome build \(GRCh38\).*1,600 of the 1,600 ids"),
        ("chance.txt", "another genome build.*alleles differ at"),
        ("sparse.txt", "800 of 1,600 SNPs are aligned.*50.0%, and min_match is 75%"),
        ("broken.txt.gz", "damaged or cut short"),
    ],
)
def test_a_score_that_does_not_fit_is_refused_with_its_counts(world, folder, name, message):
    with pytest.raises(pt.InputError, match=f"{name}.*{message}"):
        gt.polygenic_scores(world[0], [folder / name])


def test_one_published_score_must_match_too_unless_the_user_says_otherwise(world, folder):
    with pytest.raises(pt.InputError, match="800 of 1,600"):
        gt.polygenic_score(world[0], folder / "sparse.txt")
    assert gt.polygenic_score(world[0], folder / "sparse.txt", min_match=0.5).attrs["n_snps"] == 800


def test_percentiles_are_even_within_each_population(world, folder):
    scores = gt.polygenic_scores(world[0], folder)
    population = world[0].covariates["population"].to_numpy()
    assert np.abs(scores.sums.rank(pct=True).groupby(population).mean() - 0.5).max(axis=None) > 0.15
    assert np.abs(scores.percentiles.groupby(population).mean() - 50).max(axis=None) < 4


def test_percentiles_are_even_within_real_populations(real_data, tmp_path):
    cohort = gt.read_cohort(real_data("genotypes/hapmap3_multipop/data.bed"))
    known = pd.read_csv(
        real_data("genotypes/hapmap3_multipop/relationships_w_pops_121708.txt"), sep="\t"
    )
    population = known.set_index("IID")["population"][cohort.ids].to_numpy()
    # Weights that lean towards the alleles of one population, as a GWAS's stratification does.
    frequencies = [
        gt.snp_quality(cohort.take(population == p))["frequency"] for p in ("CEU", "YRI")
    ]
    effect = np.random.default_rng(0).normal(0.03 * np.subtract(*frequencies), 0.1)
    write_score(tmp_path / "score.txt", cohort.snps.assign(effect=effect), "PGS1")
    scores = gt.polygenic_scores(cohort, tmp_path)
    assert np.ptp(scores.sums["PGS1"].rank(pct=True).groupby(population).mean()) > 0.4
    assert np.ptp(scores.percentiles["PGS1"].groupby(population).mean()) < 25


def test_mean_and_spread_are_those_of_two_regressions():
    rng = np.random.default_rng(0)
    components = rng.normal(size=(500, 2))
    score = 3 * components[:, 0] + rng.normal(size=500) * np.exp(0.5 * components[:, 1])
    design = sm.add_constant(components)
    residuals = sm.OLS(score, design).fit().resid
    variance = sm.GLM(residuals**2, design, sm.families.Gamma(sm.families.links.Log())).fit().mu
    expected = (rankdata(residuals / np.sqrt(variance)) - 0.5) / 5
    ours, constant = adjusted_percentiles(np.column_stack([score, np.ones(500)]), components).T
    assert ours == pytest.approx(expected, abs=0.41)
    assert (constant == 50).all()


def test_the_command_gives_scores_percentiles_and_match_rates(world, folder, cli, tmp_path):
    for name, snps in (("chr1", slice(900)), ("chr2", slice(900, None))):
        world[0].take_snps(snps).write(tmp_path / name)
    files = ["chr1.bed", "chr2.bed"]
    status, printed, notes = cli("genotypes", "score", *files, folder, "--summary", "rates.csv")
    table, scores = pd.read_csv(io.StringIO(printed)), gt.polygenic_scores(world[0], folder)
    assert (status, table.columns[:4].tolist()) == (0, ["fid", "iid", "PGS0", "PGS0_percentile"])
    assert table["PGS3"].to_numpy() == pytest.approx(scores.sums["PGS3"].to_numpy())
    assert "PGS3: 100.0% matched" in notes
    assert "SPARSE: refused" in notes
    assert pd.read_csv(tmp_path / "rates.csv", index_col=0)["match_rate"]["SPARSE"] == 0.5
    status, printed, _ = cli("genotypes", "clump", *files, world[1], "--r2", 0.5)
    leads = gt.clump(world[0], world[1], r2=0.5)["lead"]
    assert pd.read_csv(io.StringIO(printed))["lead"].tolist() == leads.tolist()


def test_scoring_loads_neither_the_learners_nor_the_table_reader(world, folder, tmp_path):
    arguments = ["genotypes", "score", world[0].paths[0], folder, "--out", tmp_path / "scores.csv"]
    command = [sys.executable, "-X", "importtime", "-m", "phenotree", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("sklearn", "clevercsv", "statsmodels") if name in imports]
