"""The genotype study's tables and sentences."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.stack.evaluation import Evaluation
from phenotree.genotypes.stack.model import BEST, PLAIN, STACK, MetaLearner, RiskModel
from phenotree.genotypes.stack.repositories import RepositoryStack
from phenotree.learning.encoding import TableEncoder
from phenotree.learning.tuning import Tuned
from phenotree.report.wording import counted, interval, joined, percent, unused_columns

_FAIR_RIVAL = "score with covariates"


def people_table(parts: Mapping[str, GenotypeSet]) -> pd.DataFrame:
    rows = [
        (name, len(part), int((part.status == 1).sum()), int((part.status == 0).sum()))
        for name, part in parts.items()
    ]
    return pd.DataFrame(rows, columns=["", "People", "Cases", "Controls"])


def filter_table(quality: pd.DataFrame) -> pd.DataFrame:
    failed = quality["fails"].value_counts(sort=False)
    counts = {f"fail on {why}": count for why, count in failed.items()}
    return count_table(counts | {"pass": int(quality["fails"].isna().sum())}, "SNPs that")


def count_table(counts: Mapping[str, int], heading: str) -> pd.DataFrame:
    return pd.DataFrame({heading: list(counts), "Count": list(map(int, counts.values()))})


def quality_finding(
    cohort: GenotypeSet, training: GenotypeSet, used: GenotypeSet, n_snps: int, n_components: int
) -> str:
    unknown, untyped = int(np.isnan(cohort.status).sum()), len(training) - len(used)
    return " ".join(
        [
            f"{len(used):,} people train the models, {percent(np.mean(used.status))} of them "
            "cases.",
            *[f"{unknown:,} have no status."] * bool(unknown),
            *[f"{untyped:,} are left out for their call rate."] * bool(untyped),
            f"{n_snps:,} of {counted(len(cohort.snps), 'SNP')} can be used.",
            f"Ancestry has {counted(n_components, 'component')}.",
            covariates_statement(used),
            *cohort.notes,
        ]
    )


def covariates_statement(training: GenotypeSet) -> str:
    encoder = TableEncoder.of(training.covariates)
    unused = unused_columns(encoder.quantifier.left_out_) if encoder.quantifier else ""
    return f"Covariates: {joined(encoder.names) or 'none'}. {unused}".strip()


def selection_finding(snps: pd.DataFrame, score: Tuned, *, has_gwas: bool) -> str:
    source = "the GWAS" if has_gwas else "a scan that each fold ran on its own training people"
    return (
        f"By {source}, {counted(len(snps), 'SNP')} form {counted(snps['is_lead'].sum(), 'clump')}, "
        f"and the experts are given the first {snps['is_feature'].sum():,}. The polygenic score "
        f"does best at {score.member.setting}, with an AUC of {score.curve.max():.3f} on the folds."
    )


def fold_table(summary: pd.DataFrame, heading: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            heading: summary.index.str.replace("_", " "),
            "Best setting": summary["setting"],
            "AUC (95% interval)": _intervals(summary, "auc", "low", "high"),
            "Log loss": summary["log_loss"],
        }
    )


def experts_finding(model: MetaLearner) -> str:
    experts, combiner = model.experts_, model.stack_.combiner
    best, winner = (name.replace("_", " ") for name in (model.stack_.best_expert, combiner.winner))
    return (
        f"Of {counted(len(experts), 'expert')}, {best} does best on the folds, with an AUC of "
        f"{experts['auc'].max():.3f}. The meta-learner is {winner}, at "
        f"{model.meta_learners_['auc'][combiner.winner]:.3f}. Both were chosen on these folds, so "
        "only the people held out can say how good they are."
    )


def held_out_table(summary: pd.DataFrame) -> pd.DataFrame:
    gains = _intervals(summary.round(3), "gain", "gain_low", "gain_high")
    return pd.DataFrame(
        {
            "Model": summary.index,
            "AUC (95% interval)": _intervals(summary, "auc", "low", "high"),
            "The stack's gain": np.where(summary.index == STACK, "", gains),
        }
    )


def verdict(evaluation: Evaluation, who: str = "people held out") -> str:
    """Say whether the stack beats the plain score, and whether covariates alone explain that."""
    summary = evaluation.summary()
    if summary.isna().all(axis=None):
        return f"The {len(evaluation.labels):,} {who} have too few cases or controls for a test."
    rivals = [name for name in (PLAIN, _FAIR_RIVAL, BEST) if name in summary.index]
    sentences = [_against(summary.loc[name], f"the {name}") for name in rivals]
    return " ".join([_stack_auc(summary, len(evaluation.labels), who), *sentences])


def repositories_verdict(evaluation: Evaluation) -> str:
    summary, parts = evaluation.summary(), evaluation.by_part()["auc"]
    singles, own = summary.drop(STACK), parts.xs(STACK, level="model")
    best = singles["auc"].idxmax()
    return (
        f"{_stack_auc(summary, len(evaluation.labels), 'people held out')} Within repositories, "
        f"where their differing proportions of cases cannot help, it has {own.min():.3f} to "
        f"{own.max():.3f}. {_against(singles.loc[best], f'the best expert, the {best}')} "
        f"A single repository's expert has {singles['auc'].mean():.3f} on average."
    )


def repository_table(model: RepositoryStack) -> pd.DataFrame:
    names = ["Repository", "People", "Expert", "Setting", "SNPs", "AUC on its folds", "Weight"]
    return model.summary().set_axis(names, axis="columns")


def imputation_statement(model: RiskModel, cohort: GenotypeSet) -> str:
    typical = counted(int(np.median(model.imputed_counts(cohort))), "SNP")
    return (
        f"For a typical person, {typical} of the model took the training mean, being absent or "
        "missing."
    )


def saved_model_note(model: MetaLearner) -> str:
    if not model.embeds_rows_:
        return ""
    return (
        f"The saved model holds training people's genotypes and covariates, in "
        f"{joined(model.embeds_rows_)}. Share it only as you would the data, or fit it without."
    )


def _stack_auc(summary: pd.DataFrame, count: int, who: str) -> str:
    value, low, high = summary.loc[STACK, ["auc", "low", "high"]]
    chance = ", which may be chance" if low <= 0.5 else ""
    return f"On {count:,} {who}, the stack has an AUC of {interval(value, low, high)}{chance}."


def _against(row: pd.Series, rival: str) -> str:
    verb = (
        "beats" if row["gain_low"] > 0
        else "loses to" if row["gain_high"] < 0
        else "cannot be told from"
    )  # fmt: skip
    gain = f"{row['gain']:+.3f}, from {row['gain_low']:+.3f} to {row['gain_high']:+.3f}"
    return f"It {verb} {rival} ({gain})."


def _intervals(table: pd.DataFrame, *columns: str) -> list[str]:
    return [interval(*row) for row in table[list(columns)].to_numpy()]
