"""A stack across repositories that may not share genotypes: nSmE and nSmEg.

There are three steps, which can run on separate machines. Each repository trains an expert. Each
then gives every expert's opinion of its own people. One place combines those opinions.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenotree.core.errors import InputError, listing
from phenotree.core.parallel import parallel_map
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas
from phenotree.genotypes.quality.filters import Filters
from phenotree.genotypes.scoring.clumping import R2, WINDOW_KB
from phenotree.genotypes.stack.encoder import GenotypeEncoder, encode_covariates
from phenotree.genotypes.stack.model import SCORE, STACK, RiskModel, threshold_of, tune_with_score
from phenotree.learning.encoding import TableEncoder
from phenotree.learning.experts.pool import Experts, choose_experts
from phenotree.learning.stacking import Combiner, best_of
from phenotree.learning.tuning import Folds, Member, Views
from phenotree.storage.archive import read_archive, storable
from phenotree.tables.cells import level_key
from phenotree.tables.roles import Names


@storable("RepositoryExpert", "repository learner encoder member n_people is_scanned key")
@dataclass(frozen=True)
class RepositoryExpert:
    """A repository's best expert. It leaves the repository, and holds no row of anybody."""

    repository: str
    learner: str
    encoder: GenotypeEncoder
    member: Member
    n_people: int
    #: Whether its SNPs were chosen by a scan of its own people, and not from a GWAS.
    is_scanned: bool
    #: Tells this fit from any other, so that files of different runs are never mixed.
    key: str


@storable("PrivateRecord", "key people")
@dataclass(frozen=True)
class PrivateRecord:
    """Who trained an expert and who was held out. It has ids, and stays in the repository."""

    key: str
    #: fid, iid and `out_of_fold`, which is NaN for those held out.
    people: pd.DataFrame


@storable("Opinions", "repository keys log_odds is_case is_held_out covariates genotypes")
@dataclass(frozen=True)
class Opinions:
    """All that leaves a repository about its people. Rows have no ids, nor the file's order."""

    repository: str
    #: Of the experts, in the order of the columns of `log_odds`.
    keys: list[str]
    log_odds: np.ndarray
    is_case: np.ndarray
    is_held_out: np.ndarray
    covariates: pd.DataFrame
    #: For nSmEg alone: the experts' SNPs. Otherwise it has no columns.
    genotypes: np.ndarray


def train_expert(
    repository: str, training: GenotypeSet, held_out: GenotypeSet, settings: RiskModel
) -> tuple[RepositoryExpert, PrivateRecord]:
    """Choose a repository's own SNPs and its best expert, which sees nothing but genotypes."""
    experts = choose_experts(settings.experts)
    revealing = [name for name, expert in experts.items() if expert.embeds_rows]
    if revealing and settings.experts is not None:
        raise InputError(
            f"{listing(revealing)} may hold training rows, so cannot leave a repository."
        )
    try:
        people, selector = settings.snp_selector(training)
        folds = settings.folds(people, replace(selector, with_covariates=False))
    except InputError as error:
        raise InputError(f"In the repository {repository!r}: {error}") from error
    tuned = tune_with_score(folds, {n: e for n, e in experts.items() if n not in revealing})
    learner = best_of({name: each.member for name, each in tuned.items()})
    member, out_of_fold, _ = tuned[learner]
    loosest = threshold_of(member) if learner == SCORE else 0 if selector.has_gwas else -1
    key = hashlib.sha256(repository.encode() + out_of_fold.tobytes()).hexdigest()
    record = pd.concat([people.people.assign(out_of_fold=out_of_fold), held_out.people])
    expert = RepositoryExpert(
        repository, learner, folds.encoder.trimmed(loosest), member, len(people),
        not selector.has_gwas, key,
    )  # fmt: skip
    return expert, PrivateRecord(key, record[["fid", "iid", "out_of_fold"]])


def give_opinions(
    cohort: GenotypeSet,
    record: PrivateRecord,
    experts: Sequence[RepositoryExpert],
    *,
    share: Names = None,
    with_genotypes: bool = False,
) -> Opinions:
    """Ask every expert about a repository's people. `share` names the covariates that may leave.

    The repository's own expert has seen its training people, so its folds answer for them.
    """
    experts = _in_order(experts)
    own = next((expert for expert in experts if expert.key == record.key), None)
    if own is None:
        raise InputError(
            "The expert that was trained with this private record is not among those given."
        )
    ids, wanted = (
        pd.MultiIndex.from_frame(t[["fid", "iid"]]) for t in (cohort.people, record.people)
    )
    rows = ids.get_indexer(wanted)
    if lost := int(((rows < 0) | np.isnan(cohort.status[rows])).sum()):
        raise InputError(
            f"{lost:,} of the {len(rows):,} people of {own.repository!r} are absent from this "
            "cohort or have no status. Give the same files as when its expert was trained."
        )
    people = cohort.take(rows).with_covariates(share)
    out_of_fold = record.people["out_of_fold"].to_numpy()
    was_seen, views = ~np.isnan(out_of_fold), _views(experts, people)
    log_odds = _log_odds(experts, views)
    place = [expert.key for expert in experts].index(own.key)
    log_odds[was_seen, place] = out_of_fold[was_seen]
    if own.is_scanned:  # These SNPs were chosen because they suit these very people.
        views[place]["genotypes"][was_seen] = 0
    order = np.lexsort(log_odds.T)
    return Opinions(
        own.repository,
        [expert.key for expert in experts],
        log_odds[order],
        people.status[order] == 1,
        ~was_seen[order],
        people.covariates.iloc[order].reset_index(drop=True),
        _genotypes(views)[order][:, slice(None if with_genotypes else 0)].copy(),
    )


@storable(
    "RepositoryStack",
    "gwas experts with_genotypes filters r2 window_kb max_snps effort n_jobs random_state share",
    fitted="experts_ covariates_ combiner_ threshold_",
)
class RepositoryStack(RiskModel):
    """Combine the best expert of each repository.

    Parameters
    ----------
    share
        The covariates that may leave a repository, for the meta-learners to see. The others serve
        only its own association scan.
    gwas, experts, with_genotypes, filters, r2, window_kb, max_snps, effort, n_jobs, random_state
        As for `MetaLearner`.

    Examples
    --------
    >>> import phenotree as pt
    >>> gt = pt.genotypes
    >>> cohort = gt.simulate_status(gt.simulate_genotypes("simulated", 200, 100), n_causal=2)
    >>> sites = {"north": cohort.take(slice(100)), "south": cohort.take(slice(100, None))}
    >>> model = gt.RepositoryStack(experts=["logistic"], effort="quick", n_jobs=1).fit(sites)
    >>> model.summary()["repository"].tolist()
    ['north', 'south']
    """

    def __init__(
        self,
        *,
        share: Names = None,
        gwas: Gwas | None = None,
        experts: Experts = None,
        with_genotypes: bool = False,
        filters: Filters | None = None,
        r2: float = R2,
        window_kb: float = WINDOW_KB,
        max_snps: int | None = None,
        effort: str = "standard",
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            gwas=gwas, experts=experts, with_genotypes=with_genotypes, filters=filters, r2=r2,
            window_kb=window_kb, max_snps=max_snps, effort=effort, n_jobs=n_jobs,
            random_state=random_state,
        )  # fmt: skip
        self.share = share

    def fit(self, repositories: Mapping[str, GenotypeSet]) -> Self:
        """Run all three steps here, with the repositories in parallel."""
        _check_count(len(repositories))
        settings = clone(self).set_params(n_jobs=1)
        if isinstance(self.gwas, str | Path):  # A worker may be in another folder.
            settings.gwas = Path(self.gwas).absolute()
        trained = parallel_map(partial(_train, settings), repositories.items(), self.n_jobs)
        experts = [expert for expert, _ in trained]
        opinions = [
            give_opinions(
                cohort, record, experts, share=self.share, with_genotypes=self.with_genotypes
            )
            for cohort, (_, record) in zip(repositories.values(), trained, strict=True)
        ]
        return self.combine(experts, opinions)

    def combine(self, experts: Sequence[RepositoryExpert], opinions: Sequence[Opinions]) -> Self:
        """Learn from the opinions of people who were not held out."""
        self.experts_ = _in_order(experts)
        everyone = pooled(self.experts_, opinions)
        self.with_genotypes = bool(everyone.genotypes.size)
        rows = np.flatnonzero(~everyone.is_held_out)
        folds = Folds.of(
            everyone.covariates.take(rows), everyone.is_case[rows], np.arange(len(rows)),
            TableEncoder.of, effort=self.effort, seed=self.random_state, n_jobs=self.n_jobs,
        ).seen_through(lambda views: views | {"genotypes": everyone.genotypes[rows]})  # fmt: skip
        self.covariates_: TableEncoder = folds.encoder
        self.combiner_ = Combiner.of(
            everyone.log_odds[rows], folds, for_all=["features"], for_rivals=["genotypes"]
        )
        self.threshold_ = self.combiner_.threshold
        return self

    def compared(self, cohort: GenotypeSet) -> pd.DataFrame:
        self._check_fitted()
        views = _views(self.experts_, cohort)
        genotypes = _genotypes(views)[:, slice(None if self.with_genotypes else 0)]
        covariates = encode_covariates(self.covariates_, cohort)
        return self._compare(_log_odds(self.experts_, views), covariates, genotypes)

    def compared_from(self, opinions: Opinions) -> pd.DataFrame:
        """Do as `compared` does, for people whose genotypes are elsewhere."""
        covariates = self.covariates_.transform(opinions.covariates)["features"]
        return self._compare(opinions.log_odds, covariates, opinions.genotypes)

    def imputed_counts(self, cohort: GenotypeSet) -> np.ndarray:
        snps = pd.concat(expert.encoder.snps for expert in self.experts_)
        snps = snps.drop_duplicates(["id", "chrom", "pos"], ignore_index=True)
        return replace(self.experts_[0].encoder, snps=snps).imputed_counts(cohort)

    def summary(self) -> pd.DataFrame:
        """Describe each repository's expert, with its AUC on that repository's folds."""
        rows = [
            (
                e.repository,
                e.n_people,
                e.learner,
                e.member.setting,
                len(e.encoder.snps),
                e.member.aucs.mean(),
            )
            for e in self.experts_
        ]
        table = pd.DataFrame(
            rows, columns=["repository", "people", "expert", "setting", "snps", "auc"]
        )
        return table.assign(weight=self.combiner_.weights())

    def _compare(
        self, log_odds: np.ndarray, covariates: np.ndarray, genotypes: np.ndarray
    ) -> pd.DataFrame:
        table = pd.DataFrame(log_odds, columns=[f"expert of {e.repository}" for e in self.experts_])
        views = {"features": covariates, "genotypes": genotypes}
        table.insert(0, STACK, self.combiner_.log_odds(log_odds, views))
        return table


def read_experts(paths: Sequence[Path]) -> list[RepositoryExpert]:
    return [read_archive(path, RepositoryExpert, "a repository's expert") for path in paths]


def pooled(experts: Sequence[RepositoryExpert], opinions: Sequence[Opinions]) -> Opinions:
    """Put the repositories' rows together, if they answer the same questions."""
    _check_count(len(experts))
    opinions = sorted(opinions, key=lambda each: each.repository)
    first, sources = opinions[0], [each.repository for each in opinions]
    if len(set(sources)) < len(sources):
        raise InputError(f"A repository's opinions are given twice, among {listing(sources)}.")
    names = {level_key(name): name for name in first.covariates}
    for each in opinions:
        if each.keys != [expert.key for expert in experts]:
            raise InputError(
                f"The opinions from {each.repository!r} are not those of these {len(experts)} "
                "experts. Ask for them again, with every expert."
            )
        if set(map(level_key, each.covariates)) != names.keys():
            raise InputError(
                f"{first.repository!r} shares the covariates "
                f"{listing(first.covariates) or 'none'}, "
                f"but {each.repository!r} shares {listing(each.covariates) or 'none'}."
            )
        if each.genotypes.shape[1] != first.genotypes.shape[1]:
            raise InputError(
                f"Of {first.repository!r} and {each.repository!r}, only one shares genotypes."
            )

    def stacked(field: str) -> Any:
        return np.concatenate([getattr(each, field) for each in opinions])

    tables = [
        each.covariates.rename(columns=lambda name: names[level_key(name)]) for each in opinions
    ]
    return Opinions(
        "all", first.keys, stacked("log_odds"), stacked("is_case"), stacked("is_held_out"),
        pd.concat(tables, ignore_index=True), stacked("genotypes"),
    )  # fmt: skip


def _train(
    settings: RiskModel, named: tuple[str, GenotypeSet]
) -> tuple[RepositoryExpert, PrivateRecord]:
    name, cohort = named
    return train_expert(str(name), cohort, cohort.take([]), settings)


def _check_count(count: int) -> None:
    if count < 2:
        raise InputError(f"A stack across repositories needs two or more, not {count}.")


def _in_order(experts: Sequence[RepositoryExpert]) -> list[RepositoryExpert]:
    names = [expert.repository for expert in experts]
    if len(set(names)) < len(names):
        raise InputError(f"Two experts have the same repository's name, among {listing(names)}.")
    return sorted(experts, key=lambda expert: expert.repository)


def _views(experts: Sequence[RepositoryExpert], cohort: GenotypeSet) -> list[Views]:
    return [expert.encoder.transform(cohort) for expert in experts]


def _log_odds(experts: Sequence[RepositoryExpert], views: list[Views]) -> np.ndarray:
    return np.column_stack([e.member.log_odds(own) for e, own in zip(experts, views, strict=True)])


def _genotypes(views: list[Views]) -> np.ndarray:
    return np.hstack([own["genotypes"] for own in views])
