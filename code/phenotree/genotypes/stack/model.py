"""A stack of experts on one cohort: 1SmE and, with genotypes at the top, 1SmEg."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas
from phenotree.genotypes.quality.filters import Filters, eligible_people
from phenotree.genotypes.scoring.clumping import R2, WINDOW_KB
from phenotree.genotypes.stack.encoder import THRESHOLDS, GenotypeEncoder
from phenotree.genotypes.stack.snp_selector import SnpSelector
from phenotree.learning.experts import linear
from phenotree.learning.experts.expert import Expert
from phenotree.learning.experts.pool import Experts, choose_experts
from phenotree.learning.stacking import Stack, both_classes
from phenotree.learning.tuning import Folds, Member, Tuned
from phenotree.stats.logistic import fit_logistic
from phenotree.storage.archive import storable, write_archive

SCORE, COVARIATES = "polygenic_score", "covariates"
#: What a report compares.
STACK, BEST, PLAIN = "stack", "best single expert", "plain score"
_SCORE = Expert(linear.single_column, span=tuple(range(len(THRESHOLDS))), view="scores")
_COVARIATES = Expert(linear.logistic, view="covariates")


class RiskModel(BaseEstimator):
    """What the models of one cohort and of many have in common. See `MetaLearner`."""

    #: The probability above which as many training people are called cases as there are.
    threshold_: float

    def __init__(
        self,
        *,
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
        self.gwas = gwas
        self.experts = experts
        self.with_genotypes = with_genotypes
        self.filters = filters
        self.r2 = r2
        self.window_kb = window_kb
        self.max_snps = max_snps
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state

    def compared(self, cohort: GenotypeSet) -> pd.DataFrame:
        """Return the log-odds of the stack, and of the simpler models that it has to beat."""
        raise NotImplementedError

    def imputed_counts(self, cohort: GenotypeSet) -> np.ndarray:
        """Count for each person the model's SNPs that took their training mean."""
        raise NotImplementedError

    def predict_proba(self, cohort: GenotypeSet) -> np.ndarray:
        """Return the chances of control and of case, at the proportion of cases in training."""
        return both_classes(self.compared(cohort)[STACK].to_numpy())

    def predict_table(self, cohort: GenotypeSet) -> pd.DataFrame:
        columns = {
            "probability": self.predict_proba(cohort)[:, 1],
            "snps_filled": self.imputed_counts(cohort),
        }
        return cohort.people[["fid", "iid"]].assign(**columns).reset_index(drop=True)

    def save(self, path: str | Path) -> None:
        """Write the fitted model. Of the GWAS, only the weights in use are kept."""
        self._check_fitted()
        saved = copy.copy(self)
        saved.gwas = Path(self.gwas).name if isinstance(self.gwas, str | Path) else None
        write_archive(path, saved)

    def snp_selector(self, cohort: GenotypeSet) -> tuple[GenotypeSet, SnpSelector]:
        """Return the people who are fit to learn from, and the means to choose SNPs among them."""
        if not isinstance(cohort, GenotypeSet):
            raise InputError(f"Expected a cohort, not {type(cohort).__name__}. Call read_cohort.")
        filters = self.filters or Filters()
        by_effort = for_effort(self.effort, quick=100, standard=200, full=400)
        people = eligible_people(cohort, filters)
        return people, SnpSelector.of(
            people, self.gwas, filters, r2=self.r2, window_kb=self.window_kb,
            max_snps=by_effort if self.max_snps is None else self.max_snps, seed=self.random_state,
        )  # fmt: skip

    def folds(self, people: GenotypeSet, selector: SnpSelector) -> Folds:
        return Folds.of(
            people, people.status == 1, people.families, selector.fit,
            effort=self.effort, seed=self.random_state, n_jobs=self.n_jobs,
        )  # fmt: skip

    def tune_score(self, folds: Folds) -> Tuned:
        """Find the p-value threshold at which the plain score does best on the folds."""
        return tune_with_score(folds, {})[SCORE]

    def _check_fitted(self) -> None:
        if not hasattr(self, "threshold_"):
            raise InputError("This model is not fitted yet. Call fit first.")


@storable(
    "MetaLearner",
    "gwas experts with_genotypes filters r2 window_kb max_snps effort n_jobs random_state",
    fitted="stack_ encoder_ score_with_covariates_ prevalence_ threshold_",
)
class MetaLearner(RiskModel):
    """Tune experts on one cohort, and combine their out-of-fold predictions.

    Parameters
    ----------
    gwas
        Summary statistics from other people, as a file or a table. Without them, each fold runs
        its own association scan.
    experts
        Names from the pool, scikit-learn classifiers, or a dict of either. None takes the pool.
        The polygenic score is always added.
    with_genotypes
        Let the meta-learners see the chosen SNPs too, and not only what the experts say.
    filters
        Which SNPs and people are fit to learn from. None takes the defaults of `Filters`.
    r2, window_kb
        SNPs this close and this correlated form a clump.
    max_snps
        The most SNPs that experts see one by one. None follows the effort.
    effort
        "quick", "standard" or "full": how many folds and settings to try.
    n_jobs
        Cores to use. None takes all.
    random_state
        The seed.

    Attributes
    ----------
    snps_
        The SNPs in use, with their training means and effects.
    experts_, meta_learners_
        Each one's setting and scores on the folds.
    prevalence_
        The proportion of cases in training, which the probabilities assume.

    Examples
    --------
    >>> import phenotree as pt
    >>> gt = pt.genotypes
    >>> cohort = gt.simulate_status(gt.simulate_genotypes("simulated", 200, 100), n_causal=2)
    >>> training, test = cohort.split()
    >>> model = gt.MetaLearner(experts=["logistic"], effort="quick").fit(training)
    >>> list(model.predict_table(test))
    ['fid', 'iid', 'probability', 'snps_filled']
    """

    def fit(self, cohort: GenotypeSet) -> Self:
        """Learn from everyone whose status is known. `cohort.split()` keeps some for a test."""
        choose_experts(self.experts)  # A mistake there should not wait for the genotypes.
        return self.fit_folds(self.folds(*self.snp_selector(cohort)))

    def fit_folds(self, folds: Folds) -> Self:
        """Go on from SNPs that are already chosen in each fold, without reading genotypes."""
        tuned = tune_with_score(folds, choose_experts(self.experts))
        also = ["genotypes"] if self.with_genotypes else []
        self.stack_ = Stack.of(folds, tuned, also, trusted=[SCORE, COVARIATES])
        self.encoder_: GenotypeEncoder = folds.encoder.trimmed(threshold_of(tuned[SCORE].member))
        usual = np.column_stack([tuned[n].out_of_fold for n in (SCORE, COVARIATES) if n in tuned])
        self.score_with_covariates_ = fit_logistic(usual, folds.labels, ridge=0.1).parameters
        self.prevalence_ = float(folds.labels.mean())
        self.threshold_ = self.stack_.combiner.threshold
        return self

    @property
    def snps_(self) -> pd.DataFrame:
        return self.encoder_.snps

    @property
    def experts_(self) -> pd.DataFrame:
        return self.stack_.summary()

    @property
    def meta_learners_(self) -> pd.DataFrame:
        return self.stack_.combiner.summary()

    @property
    def embeds_rows_(self) -> list[str]:
        """The experts from which training people's genotypes could be read back."""
        return [name for name, member in self.stack_.members.items() if member.embeds_rows]

    def compared(self, cohort: GenotypeSet) -> pd.DataFrame:
        self._check_fitted()
        views = self.encoder_.transform(cohort)
        opinions = self.stack_.opinions(views)
        columns = {
            STACK: self.stack_.combiner.log_odds(opinions.to_numpy(), views),
            BEST: opinions[self.stack_.best_expert],
            PLAIN: opinions[SCORE],
        }
        if COVARIATES in opinions:
            intercept, *weights = self.score_with_covariates_
            columns["score with covariates"] = intercept + opinions[[SCORE, COVARIATES]] @ weights
            columns["covariates alone"] = opinions[COVARIATES]
        return pd.DataFrame(columns)

    def imputed_counts(self, cohort: GenotypeSet) -> np.ndarray:
        return self.encoder_.imputed_counts(cohort)


def tune_with_score(folds: Folds, experts: Mapping[str, Expert]) -> dict[str, Tuned]:
    """Tune `experts`, the polygenic score and, if there are any, the covariates alone."""
    alone = {COVARIATES: _COVARIATES} if folds.views["covariates"].size else {}
    tuned = folds.tune({**experts, SCORE: _SCORE, **alone})
    member = tuned[SCORE].member
    worded = replace(member, setting=f"p ≤ {THRESHOLDS[threshold_of(member)]:g}")
    return tuned | {SCORE: tuned[SCORE]._replace(member=worded)}


def threshold_of(member: Member) -> int:
    """Return which of the thresholds a fitted polygenic score uses."""
    assert isinstance(member.fit, linear.LinearFit)
    return int(member.fit.weights[0, 1:].argmax())
