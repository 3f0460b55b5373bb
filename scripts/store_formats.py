"""Record the format version under development in `tests/stored/vN/`: its schemas, and test files.

    python scripts/store_formats.py              # The schemas alone.
    python scripts/store_formats.py --new        # Also the files of types that this version adds.
    python scripts/store_formats.py tree stack   # Also the files of these recipes.

Beside each file, `NAME.answers.json` maps Python expressions to what they gave. The tests ask the
same of every later phenotree, so ask only what the manual documents. All data are simulated.
Version 1's files were made by commit 4e22666, from every recipe that is not marked as later.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import phenotree as pt
import phenotree.loading  # It imports every storable class.
from phenotree.storage.archive import FORMAT_VERSION, write_archive
from phenotree.storage.schema import SCHEMAS

STORED = Path(__file__).parents[1] / "tests" / "stored"
#: The SHA-256 of each released version's `schemas.txt`. A release adds its line.
RELEASED = {
    1: "402b60e67a7f9aeec6ef105274daf04a47c5537a2cc271efaf0e31fd6c430735",
    2: "35f65222294b60563432fd8ea88ef266d373cbd0bbd6088898c7179eba70ae73",
}
IMPUTERS = (
    "mean", "median", "knn", "svd", "svd_complete", "ppca", "gaussian", "boosted", "mice_pmm",
    "mice_bayes", "mice_forest", "missforest",
)  # fmt: skip
PLACED = ("model.transform(patients)", "model.root_rule_", "model.text_columns")
STACKED = ("model.predict_proba(patients)", "model.predict(patients)", "model.classes_")
SCORED = ("model.predict_table(people)", "model.threshold_")
OUTCOMES = ["pid", "died", "years", "status"]

#: A recipe yields a file's name, the object to save in it, and the questions to ask of it.
type Saved = Iterator[tuple[str, object, tuple[str, ...]]]
type Recipe = Callable[[Path], Saved]
RECIPES: dict[str, tuple[Recipe, int]] = {}


def recipe(*, since: int) -> Callable[[Recipe], Recipe]:
    """Register a recipe of format version `since`. It is given a folder for its working files."""

    def register(make: Recipe) -> Recipe:
        RECIPES[make.__name__] = make, since
        return make

    return register


@cache
def cohort(shape: str = "fork", n_patients: int = 300, visits: int = 1) -> pd.DataFrame:
    table = pt.datasets.simulate_cohort(
        n_patients, shape=shape, n_variables=10, missing=0.05, visits=visits
    ).table
    other_cause = np.random.default_rng(0).random(n_patients).repeat(visits) < 0.3
    status = np.where(table["died"] == 0, "alive", np.where(other_cause, "transplant", "dead"))
    return table.assign(status=status)


@recipe(since=1)
def imputers(_: Path) -> Saved:
    table = cohort(n_patients=100).iloc[:, :7]
    for name in IMPUTERS:
        small = {"missforest": {"n_trees": 3, "rounds": 1}, "mice_forest": {"rounds": 1}}.get(name)
        model = pt.TrajectoryModel(id="pid", imputer=name, imputer_options=small, n_nodes=6)
        yield f"imputer_{name}", model.fit(table), (*PLACED, "model.imputer_.transform(patients)")


@recipe(since=2)
def skipped_questions(_: Path) -> Saved:
    table = cohort()[["lab_1", "died"]]
    table = table.assign(lab_1=table["lab_1"].mask(table["died"] == 0))
    asked = ("model.transform(patients)['lab_1']", "model.skipped_")
    yield "skipped_questions", pt.ConstantImputer().fit(table), asked


@recipe(since=2)
def subtypes(_: Path) -> Saved:
    table = cohort()[["lab_1", "lab_5", "lab_6", "binary_2"]].copy()
    table.iloc[::3, :3] += 100
    model = pt.TrajectoryModel(adjust=["binary_2"]).fit(table)
    yield "subtypes", model, ("model.transform(patients)", "model.subtypes_")


@recipe(since=2)
def risk(_: Path) -> Saved:
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", ignore=["status"])
    asked = ("model.predict(patients)", "model.explain(patients)")
    yield "risk", model.set_params(n_nodes=3).fit(cohort()).risk_, asked
    guide = model.set_params(guide="outcome").fit(cohort()).geometry_.embedding.guide
    yield "guide", guide, ("model.curves.heights[0]", "model.predicts")


@recipe(since=2)
def forecasts(_: Path) -> Saved:
    table = cohort(n_patients=60, visits=3).iloc[:, [0, 1, 2, 3, 4, -3]]
    model = pt.TrajectoryModel(id="pid", visit="visit", outcomes=["died"], n_nodes=4).fit(table)
    yield "forecasts", model, ("model.forecast(patients.assign(pid=1, visit=1), ahead=1)",)


@recipe(since=1)
def tree(_: Path) -> Saved:
    roles = partial(pt.TrajectoryModel, id="pid", outcomes=["died"], ignore=["status"])
    timed = partial(roles, time="years")
    fork = timed().fit(cohort())
    yield "tree", fork, PLACED
    yield "tree_horizon", timed(horizon=3, n_nodes=10).fit(cohort()), PLACED
    yield "tree_no_time", roles(describe=["years"], n_nodes=8, root=2).fit(cohort()), PLACED
    yield "gradient", timed().fit(cohort("gradient")), PLACED
    yield "no_structure", timed().fit(cohort("noise")), PLACED
    yield "visits", timed(visit="visit", n_nodes=10).fit(cohort(n_patients=120, visits=3)), PLACED
    competing = timed(outcomes=["status", "died"], ignore=(), events={"status": "dead"}, horizon=4)
    yield "competing", competing.set_params(n_nodes=10).fit(cohort()), PLACED
    unguided = pt.TrajectoryModel(ignore=OUTCOMES, root="lowest:lab_1", topology="curve", n_nodes=8)
    yield "no_outcome", unguided.fit(cohort()), PLACED
    measured = roles(outcomes=["years"], ignore=["died", "status"], n_nodes=8)
    yield "continuous_outcome", measured.fit(cohort()), PLACED
    published = roles(
        ignore=["years", "status"], outcomes_in_tree=True, standardise=True, optimal_scaling=False,
        n_nodes=10, n_components=3, trimming_radius=5.0, kinds={"binary_2": ["no", "yes"]},
    )  # fmt: skip
    yield "published_options", published.fit(cohort()), PLACED
    overgrown = timed(n_nodes=20, branch_penalty=0, min_segment_size=5).fit(cohort())
    stability = overgrown.stability(cohort(), n_resamples=10, min_support=0.8, n_jobs=1)
    yield "after_stability", stability.model, PLACED


@recipe(since=1)
def unfinished(_: Path) -> Saved:
    """The notebooks save the model after each step."""
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], ignore=["years", "status"], n_nodes=6)
    yield "unfitted", model, ("model.n_nodes", "model.outcomes")
    yield "step_1", model.fit_quantifier(cohort()), ("model.quantifier_.transform(patients)",)
    yield "step_2", model.fit_imputer(cohort()), ("model.imputer_.transform(patients)",)
    yield "step_3", model.fit_tree(cohort()), ("model.imputer_.transform(patients)",)
    yield "unfitted_stack", pt.StackedClassifier(experts=["lda"]), ("model.experts",)
    yield "unfitted_predictor", pt.variants.Predictor(), ("model.random_state",)


@recipe(since=1)
def parts(_: Path) -> Saved:
    awkward = with_awkward_columns(cohort().drop(columns=OUTCOMES))
    asked = ("model.transform(awkward)", "model.left_out_")
    yield "quantifier", pt.Quantifier(optimal_scaling=True).fit(awkward), (*asked, "model.kinds_")
    yield "constant_imputer", pt.ConstantImputer(strategy="zero").fit(awkward), asked
    points = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    asked = ("model.nodes_", "model.edges_", "model.predict([[0, 1], [1, 0], [-1, -1]])")
    yield "principal_tree", pt.PrincipalTree(n_nodes=5).fit(points), asked


@recipe(since=1)
def stack(_: Path) -> Saved:
    table = cohort(n_patients=120)
    variables, quick = table.iloc[:, 1:6], partial(pt.StackedClassifier, effort="quick", n_jobs=1)
    yield "stack_default", quick().fit(variables, table["died"]), STACKED
    words = table["died"].map({0: "no", 1: "yes"})
    model = quick(experts=["lda", "naive_bayes", "svm"], with_features=True)
    yield "stack_with_features", model.fit(variables, words, groups=table["pid"]), STACKED


@recipe(since=2)
def fourier_svm(_: Path) -> Saved:
    from phenotree.learning.experts.svm import fourier_svm

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 2))
    fit = fourier_svm(rows, rows.prod(axis=1) > 0, 2, np.ones(1), rng)
    yield "fourier_svm", fit, ("model.log_odds(model.frequencies.T[:5])",)


@recipe(since=1)
def skops(_: Path) -> Saved:
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    table = cohort(n_patients=120)
    classifiers = {
        "logistic": LogisticRegression(),
        "forest": RandomForestClassifier(3, max_depth=3),
        "tree": DecisionTreeClassifier(max_depth=3),
        "svc": SVC(),
        "pipeline": make_pipeline(StandardScaler(), GaussianNB()),
        "boosting": GradientBoostingClassifier(n_estimators=3),
        "imputing": make_pipeline(SimpleImputer(), LogisticRegressionCV(Cs=2, cv=2)),
        "ours_inside": make_pipeline(pt.Quantifier(), pt.GaussianImputer(), LogisticRegression()),
    }
    for name, classifier in classifiers.items():
        model = pt.StackedClassifier(experts=[classifier, "logistic"], effort="quick", n_jobs=1)
        yield f"skops_{name}", model.fit(table.iloc[:, 1:6], table["died"]), STACKED


@recipe(since=1)
def variants(work: Path) -> Saved:
    sources = pt.variants.simulate_sources(work, n_genes=24, per_gene=25)
    table = pt.variants.build_store(sources.clinvar, work / "store.parquet", **sources.sources)
    predictor = pt.variants.Predictor().fit(table)
    yield "variant_predictor", predictor, ("model.predict(variants)",)


@recipe(since=1)
def genotypes(work: Path) -> Saved:
    people, gwas = simulate_people(work)
    options = {"effort": "quick", "max_snps": 8, "n_jobs": 1}
    asked = (*SCORED, "model.snps_", "model.experts_", "model.meta_learners_", "model.prevalence_")
    yield "genotypes_default", pt.genotypes.MetaLearner(**options).fit(people), asked
    options["experts"] = ["lda", "naive_bayes"]
    model = pt.genotypes.MetaLearner(
        gwas=gwas, with_genotypes=True, filters=pt.genotypes.Filters(frequency=0.02), **options
    )
    yield "genotypes_gwas", model.fit(people.with_covariates(None)), asked
    halves = {"a": people.take(slice(150)), "b": people.take(slice(150, None))}
    model = pt.genotypes.RepositoryStack(share=["age"], with_genotypes=True, **options)
    yield "repositories", model.fit(halves), (*SCORED, "model.summary()")


@recipe(since=1)
def repository_files(work: Path) -> Saved:
    """What the three commands of a stack across repositories hand to each other."""
    people, _ = simulate_people(work)
    for name, rows in {"a": slice(150), "b": slice(150, None)}.items():
        people.take(rows).write(work / name)
        run("genotypes", "expert", name, f"--name={name}", "--learner=lda", cwd=work)
    for name in "ab":
        experts = ("--expert=a.expert", "--expert=b.expert", "--with-genotypes")
        run("genotypes", "opinions", name, f"--private={name}.private", *experts, cwd=work)
    asked = {
        "expert": ("model.repository", "model.learner", "model.key"),
        "opinions": ("model.repository", "model.log_odds[:5]", "model.is_case[:20]"),
        "private": ("model.key", "model.people.head()"),
    }
    for path in sorted(work.glob("[ab].*")):
        if questions := asked.get(path.suffix[1:]):
            yield path.name, pt.load(path), questions


@recipe(since=1)
def folds(work: Path) -> Saved:
    """What one genotype notebook hands to the next."""
    people, _ = simulate_people(work)
    model = pt.genotypes.MetaLearner(effort="quick", max_snps=3, n_jobs=1)
    yield "folds", model.folds(*model.snp_selector(people.take(slice(120)))), ("model.labels[:20]",)


def with_awkward_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Add the kinds of column whose levels or names are not plain text."""
    row = np.arange(len(table))
    added = {
        "band": pd.cut(table["lab_1"], [0, 90, 110, 300]),
        "flag": row % 3 == 0,
        "tick": pd.Series("x", table.index).where(row % 4 == 0),
        "constant": 1,
        "count": row % 7,
        "weight": np.where(row % 50 == 3, -999, 60 + row % 41),
        "site": np.where(row % 100 == 5, "rare", np.array(["n", "e", "s", "w"])[row % 4]),
    }
    return table.assign(**added).rename(columns={"count": 7})


def simulate_people(work: Path) -> tuple[Any, Path]:
    everyone = pt.genotypes.simulate_genotypes(work / "everyone", 600, 60, n_populations=1)
    ages = pd.DataFrame({"age": np.random.default_rng(0).integers(40, 80, 600).astype(float)})
    everyone = pt.genotypes.simulate_status(replace(everyone, covariates=ages), n_causal=4)
    scan = pt.genotypes.association_scan(everyone.take(slice(300, None)))
    scan.to_csv(work / "gwas.csv", index=False)
    return everyone.take(slice(300)), work / "gwas.csv"


def run(*arguments: str, cwd: Path) -> None:
    subprocess.run([sys.executable, "-m", "phenotree", *arguments], cwd=cwd, check=True)


def write_inputs(folder: Path, work: Path) -> None:
    """Write the new rows that the models are asked about. Every version shares them."""
    folder.mkdir(parents=True)
    work.mkdir()
    patients = cohort().head(12).copy()
    patients.loc[0, "lab_1"], patients.loc[1, "binary_2"] = 900, "unseen"
    patients.iloc[2, 1:7] = np.nan
    patients.to_csv(folder / "patients.csv", index=False)
    people = simulate_people(work)[0].take(slice(12))
    people.write(folder / "people")
    people.people[["iid"]].join(people.covariates).to_csv(folder / "ages.csv", index=False)
    sources = pt.variants.simulate_sources(work, n_genes=24, per_gene=25)
    table = pt.variants.build_store(sources.clinvar, work / "store.parquet", **sources.sources)
    table.iloc[::40].to_parquet(folder / "variants.parquet")


def read_inputs(folder: Path) -> dict[str, Any]:
    """Return the names that a question may use, besides `model`."""
    patients = pt.read_table(folder / "patients.csv")
    return {
        "patients": patients,
        "awkward": with_awkward_columns(patients.drop(columns=OUTCOMES)),
        "people": pt.genotypes.read_cohort(folder / "people", covariates=folder / "ages.csv"),
        "variants": pd.read_parquet(folder / "variants.parquet"),
    }


def ask(model: object, question: str, inputs: dict[str, Any]) -> Any:
    """Return a model's answer as JSON would hold it. A table is a dict of columns."""
    return _plain(eval(question, {"model": model, **inputs}))


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, pd.Series | np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if pd.isna(value):
        return None
    if isinstance(value, float):
        return float(f"{value:.9g}")
    return value if isinstance(value, int | str) else str(value)


def snapshot() -> str:
    """Spell out today's schemas. The blank lines let git merge changes to neighbouring types."""
    ours = (each for each in SCHEMAS.values() if each.cls.__module__.startswith("phenotree."))
    return "\n".join(f"{each}\n" for each in sorted(ours, key=lambda each: each.name))


def store(make: Recipe, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        if not (STORED / "inputs").exists():
            write_inputs(STORED / "inputs", Path(work, "inputs"))
        inputs = read_inputs(STORED / "inputs")
        for name, model, questions in make(Path(work)):
            path = folder / (name if "." in name else f"{name}.phenotree")
            getattr(model, "save", partial(write_archive, model=model))(path)
            lines = (f"{json.dumps(q)}: {json.dumps(ask(model, q, inputs))}" for q in questions)
            Path(f"{path}.answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
            print(f"{path}: {path.stat().st_size:,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recipes", nargs="*", choices=RECIPES)
    parser.add_argument("--new", action="store_true", help="Run this version's recipes.")
    arguments = parser.parse_args()
    if FORMAT_VERSION in RELEASED:
        parser.error(f"Format {FORMAT_VERSION} is released. Raise FORMAT_VERSION to change it.")
    folder = STORED / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    (folder / "schemas.txt").write_text(snapshot())
    for name, (make, since) in RECIPES.items():
        if name in arguments.recipes or (arguments.new and since == FORMAT_VERSION):
            store(make, folder)


if __name__ == "__main__":
    main()
