"""The commands that fit and use a stack, in one cohort or across repositories."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from phenotree.core.effort import Effort
from phenotree.genotypes.commands.shared import Files, Jobs, protect_inputs
from phenotree.report.console import Out, Seed, file_option, give_csv, note
from phenotree.storage.paths import refuse_overwriting

if TYPE_CHECKING:
    from phenotree.genotypes.io.genotype_set import GenotypeSet

_MODEL = Path("genotypes.phenotree")

Phenotype = Annotated[Path | None, file_option("The status by id. Default: that of the .fam.")]
Covariates = Annotated[Path | None, file_option("Covariates by id.")]
Outcome = Annotated[str | None, Option(metavar="COL", help="The status's column, or COL=LEVEL.")]
Keep = Annotated[Path | None, file_option("The ids of the people to use.")]
Gwas = Annotated[Path | None, file_option("GWAS statistics. Default: a scan inside the folds.")]
Learners = Annotated[
    list[str] | None, Option("--learner", metavar="NAME", help="Repeatable. Default: all.")
]
HowHard = Annotated[Effort, Option(help="How many folds and settings to try.")]
Model = Annotated[Path, file_option("Where the model goes.")]
Experts = Annotated[
    list[Path], Option("--expert", metavar="FILE", help="Once for each repository.")
]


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

    protect_inputs(files, outputs, [phenotype, covariates, keep, *inputs])
    cohort = read_cohort(files, phenotype, covariates, outcome=outcome, keep=keep)
    note(*cohort.notes)
    return cohort
