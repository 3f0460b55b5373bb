"""`phenotree genotypes …`. Each command imports what it needs, so that `--help` is instant."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from phenotree.core.effort import Effort
from phenotree.core.errors import InputError
from phenotree.report.console import Out, Seed, file_option, give_csv, note
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import genotype_sets, refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd

    from phenotree.genotypes.io.genotype_set import GenotypeSet

app = typer.Typer(
    help="Polygenic risk from genotypes, in one cohort or across repositories.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_MODEL = Path("genotypes.phenotree")

Files = Annotated[
    list[Path],
    Argument(
        metavar="COHORT",
        help="A .bed or .pgen with its lists, a VCF or a BCF. By chromosome: several, or a folder.",
    ),
]
Threshold = Annotated[float, Option(metavar="P", help="Use SNPs with p up to this.")]
Phenotype = Annotated[Path | None, file_option("The status by id. Default: that of the .fam.")]
Covariates = Annotated[Path | None, file_option("Covariates by id.")]
Outcome = Annotated[str | None, Option(metavar="COL", help="The status's column, or COL=LEVEL.")]
Keep = Annotated[Path | None, file_option("The ids of the people to use.")]
Gwas = Annotated[Path | None, file_option("GWAS statistics. Default: a scan inside the folds.")]
Learners = Annotated[
    list[str] | None, Option("--learner", metavar="NAME", help="Repeatable. Default: all.")
]
HowHard = Annotated[Effort, Option(help="How many folds and settings to try.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use.")]
Model = Annotated[Path, file_option("Where the model goes.")]
Experts = Annotated[
    list[Path], Option("--expert", metavar="FILE", help="Once for each repository.")
]


@contextmanager
def _without_collector() -> Iterator[None]:
    """Imports make many objects and no garbage. Sweeping them takes a third of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@app.command()
@_without_collector()
def score(
    files: Files,
    gwas: Annotated[
        Path, Argument(help="GWAS statistics, a score's weights, or a folder of PGS Catalog files.")
    ],
    threshold: Threshold = 1.0,
    clump: Annotated[bool, Option("--clump", help="Use only the SNPs that lead clumps.")] = False,
    min_match: Annotated[
        float | None,
        Option(help="The least proportion of weights to match. Default: 0.75 for the Catalog's."),
    ] = None,
    summary: Annotated[Path | None, file_option("For a folder: where its match rates go.")] = None,
    jobs: Jobs = None,
    seed: Seed = 0,
    out: Out = None,
) -> None:
    """Give each person's polygenic score as CSV. For a folder, every score and its percentile."""
    from phenotree.genotypes.scoring.alignment import describe_counts
    from phenotree.genotypes.scoring.polygenic import polygenic_score

    if gwas.is_dir():
        if clump or threshold < 1:
            raise InputError("--clump and --threshold are for one GWAS, not a folder of scores.")
        return _score_folder(files, gwas, min_match, summary, jobs, seed, out)
    if summary:
        raise InputError(f"--summary is for a folder of scores, and {gwas} is not one.")
    cohort = _open_genotypes(files, [out], [gwas])
    scores = polygenic_score(
        cohort, gwas, threshold=threshold, clump=clump, min_match=min_match, n_jobs=jobs
    )
    give_csv(cohort.people[["fid", "iid"]].assign(score=scores.to_numpy()), out)
    return note(describe_counts(scores.attrs["alignment"]))


@app.command()
@_without_collector()
def clump(
    files: Files,
    gwas: Annotated[Path, Argument(help="GWAS statistics.")],
    r2: Annotated[float, Option(help="SNPs this correlated with a lead join its clump.")] = 0.1,
    window_kb: Annotated[float, Option(metavar="KB", help="How far a clump reaches.")] = 250,
    threshold: Threshold = 1.0,
    jobs: Jobs = None,
    out: Out = None,
) -> None:
    """Give each SNP of a GWAS with the one that leads its clump, as CSV."""
    from phenotree.genotypes.scoring import clumping
    from phenotree.genotypes.scoring.alignment import describe_counts

    cohort = _open_genotypes(files, [out], [gwas])
    clumps = clumping.clump(
        cohort, gwas, r2=r2, window_kb=window_kb, threshold=threshold, n_jobs=jobs
    )
    _give_large_csv(clumps, out)
    note(
        describe_counts(clumps.attrs["alignment"]), f"They form {clumps['is_lead'].sum():,} clumps."
    )


@app.command()
def train(
    files: Files,
    phenotype: Phenotype = None,
    covariates: Covariates = None,
    outcome: Outcome = None,
    keep: Keep = None,
    gwas: Gwas = None,
    learners: Learners = None,
    with_genotypes: Annotated[
        bool, Option("--with-genotypes", help="Show the meta-learners the SNPs too (1SmEg).")
    ] = False,
    effort: HowHard = Effort.standard,
    jobs: Jobs = None,
    seed: Seed = 0,
    model: Model = _MODEL,
) -> None:
    """Fit a stack on three quarters of a cohort, and test it on the rest (1SmE)."""
    from phenotree.genotypes import narrative
    from phenotree.genotypes.stack.evaluation import evaluate
    from phenotree.genotypes.stack.model import MetaLearner

    cohort = _open(files, [model], [gwas], phenotype, covariates, outcome, keep)
    training, test = cohort.split(random_state=seed)
    fitted = MetaLearner(
        gwas=gwas, experts=learners, with_genotypes=with_genotypes, effort=effort.value,
        n_jobs=jobs, random_state=seed,
    ).fit(training)  # fmt: skip
    fitted.save(model)
    print(f"{model}: {narrative.verdict(evaluate(fitted, test))}")
    note(narrative.covariates_statement(training), narrative.saved_model_note(fitted))


@app.command()
def predict(
    model: Annotated[Path, Argument(help="From train, stack or a run.")],
    files: Files,
    covariates: Covariates = None,
    out: Out = None,
) -> None:
    """Give each person's probability of being a case, as CSV."""
    from phenotree.genotypes import narrative
    from phenotree.genotypes.stack.model import RiskModel
    from phenotree.storage.archive import read_archive

    cohort = _open(files, [out], [model], covariates=covariates)
    fitted = read_archive(model, RiskModel, "a genotype model")
    give_csv(fitted.predict_table(cohort), out)
    note(narrative.imputation_statement(fitted, cohort))


@app.command()
def expert(
    files: Files,
    name: Annotated[str, Option(help="The repository's name, and that of the two files written.")],
    phenotype: Phenotype = None,
    covariates: Covariates = None,
    outcome: Outcome = None,
    keep: Keep = None,
    gwas: Gwas = None,
    learners: Learners = None,
    effort: HowHard = Effort.standard,
    jobs: Jobs = None,
    seed: Seed = 0,
) -> None:
    """nSmE step 1, in each repository: write NAME.expert to send, and NAME.private to keep."""
    from phenotree.genotypes.stack.repositories import RepositoryStack, train_expert
    from phenotree.storage.archive import write_archive

    sent, kept = Path(f"{name}.expert"), Path(f"{name}.private")
    cohort = _open(files, [sent, kept], [gwas], phenotype, covariates, outcome, keep)
    settings = RepositoryStack(
        gwas=gwas, experts=learners, effort=effort.value, n_jobs=jobs, random_state=seed
    )
    trained, record = train_expert(sent.stem, *cohort.split(random_state=seed), settings)
    write_archive(kept, record)
    write_archive(sent, trained)
    print(
        f"{sent}: {trained.learner} on {len(trained.encoder.snps):,} SNPs, with an AUC of "
        f"{trained.member.aucs.mean():.3f} on the folds. Send it to every repository. Keep {kept}."
    )


@app.command()
def opinions(
    files: Files,
    private: Annotated[Path, file_option("This repository's NAME.private.")],
    experts: Experts,
    phenotype: Phenotype = None,
    covariates: Covariates = None,
    outcome: Outcome = None,
    share: Annotated[
        list[str] | None, Option(metavar="COL", help="A covariate that may leave. Repeatable.")
    ] = None,
    with_genotypes: Annotated[
        bool, Option("--with-genotypes", help="Let genotypes at the experts' SNPs leave (nSmEg).")
    ] = False,
) -> None:
    """nSmE step 2, in each repository: ask every expert, and write NAME.opinions to send."""
    from phenotree.genotypes.stack.repositories import PrivateRecord, give_opinions, read_experts
    from phenotree.storage.archive import read_archive, write_archive

    sent = private.with_suffix(".opinions")
    cohort = _open(files, [sent], [private, *experts], phenotype, covariates, outcome)
    record = read_archive(private, PrivateRecord, "a repository's private record")
    given = give_opinions(
        cohort, record, read_experts(experts), share=share, with_genotypes=with_genotypes
    )
    write_archive(sent, given)
    also = [
        *map(str, given.covariates),
        *[f"{given.genotypes.shape[1]:,} genotypes"] * with_genotypes,
    ]
    print(
        f"{sent}: for {len(given.is_case):,} people without ids, it holds {len(experts)} opinions, "
        f"{', '.join([*also, 'the status'])}, and who is held out."
    )


@app.command()
def stack(
    opinions: Annotated[list[Path], Argument(help="Each repository's NAME.opinions.")],
    experts: Experts,
    effort: HowHard = Effort.standard,
    seed: Seed = 0,
    model: Model = _MODEL,
) -> None:
    """nSmE step 3, in one place: combine the opinions, and test on the people held out."""
    from phenotree.genotypes import narrative
    from phenotree.genotypes.stack.evaluation import evaluate_opinions
    from phenotree.genotypes.stack.repositories import Opinions, RepositoryStack, read_experts
    from phenotree.storage.archive import read_archive

    refuse_overwriting(model, [*opinions, *experts])
    given = [read_archive(path, Opinions, "a repository's opinions") for path in opinions]
    fitted = RepositoryStack(effort=effort.value, random_state=seed)
    fitted.combine(read_experts(experts), given).save(model)
    evaluation = evaluate_opinions(fitted, given)
    print(f"{model}: {narrative.repositories_verdict(evaluation)}\n")
    print(evaluation.by_part().round(3).to_string())


def _score_folder(
    files: list[Path],
    folder: Path,
    min_match: float | None,
    summary: Path | None,
    jobs: int | None,
    seed: int,
    out: Path | None,
) -> None:
    from phenotree.genotypes.scoring.catalog import polygenic_scores, scoring_files
    from phenotree.genotypes.scoring.weights import MIN_MATCH

    paths = scoring_files(folder)
    refuse_overwriting(summary, [out])
    cohort = _open_genotypes(files, [out, summary], [*paths])
    least = MIN_MATCH if min_match is None else min_match
    scores = polygenic_scores(cohort, paths, min_match=least, n_jobs=jobs, random_state=seed)
    _give_large_csv(scores.table(cohort), out)
    if summary:
        give_csv(scores.summary.reset_index(), summary)
    note(*scores.notes())


def _give_large_csv(table: pd.DataFrame, out: Path | None) -> None:
    from phenotree.genotypes.io.text import csv_bytes

    if out:
        with replacing(out) as draft:
            draft.write_bytes(csv_bytes(table))
    else:
        sys.stdout.buffer.write(csv_bytes(table))


def _open_genotypes(
    files: list[Path], outputs: list[Path | None], inputs: list[Path | None]
) -> GenotypeSet:
    """Leave the status unread, and with it the slow imports of the table reader."""
    from phenotree.genotypes.io.genotype_set import GenotypeSet

    _refuse_overwriting(files, outputs, inputs)
    return GenotypeSet.open(files)


def _refuse_overwriting(
    files: list[Path], outputs: list[Path | None], inputs: list[Path | None]
) -> None:
    for output in outputs:
        refuse_overwriting(output, [*chain.from_iterable(genotype_sets(files)), *inputs])


def _open(
    files: list[Path],
    outputs: list[Path | None],
    inputs: list[Path | None],
    phenotype: Path | None = None,
    covariates: Path | None = None,
    outcome: str | None = None,
    keep: Path | None = None,
) -> GenotypeSet:
    from phenotree.genotypes.io.reading import read_cohort

    _refuse_overwriting(files, outputs, [phenotype, covariates, keep, *inputs])
    cohort = read_cohort(files, phenotype, covariates, outcome=outcome, keep=keep)
    note(*cohort.notes)
    return cohort
