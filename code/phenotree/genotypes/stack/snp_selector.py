"""Everything that is decided about SNPs from training people: quality, effects and clumps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number
from phenotree.core.seeds import stream
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas
from phenotree.genotypes.quality.ancestry import ancestry_weights, project
from phenotree.genotypes.quality.filters import Filters, snp_quality
from phenotree.genotypes.scoring.alignment import align
from phenotree.genotypes.scoring.association import check_independent, score_tests
from phenotree.genotypes.scoring.clumping import is_lead
from phenotree.genotypes.scoring.weights import weights_in
from phenotree.genotypes.stack.encoder import GenotypeEncoder
from phenotree.learning.encoding import TableEncoder
from phenotree.stats.estimates import auc
from phenotree.stats.significance import q_values

_FEWEST_FEATURES, _FALSE_DISCOVERIES = 10, 0.2


@dataclass(frozen=True)
class SnpSelector:
    """What is known of a cohort's SNPs without looking at anybody, and how to choose among them."""

    #: By position among the cohort's SNPs: those that can be found again in another cohort, with
    #: the GWAS's `effect`, `p` and `log10p` if there is one.
    candidates: pd.DataFrame
    filters: Filters
    r2: float
    window_kb: float
    max_snps: int
    seed: int | None
    #: Whether the experts see covariates and ancestry. The scan allows for them in any case.
    with_covariates: bool = True

    @classmethod
    def of(
        cls,
        cohort: GenotypeSet,
        gwas: Gwas | None,
        filters: Filters,
        *,
        r2: float,
        window_kb: float,
        max_snps: int,
        seed: int | None,
    ) -> Self:
        check_number("max_snps", max_snps, 1, whole=True)
        distinct = align(cohort.snps, cohort.snps).in_cohort
        if gwas is None:
            return cls(pd.DataFrame(index=distinct), filters, r2, window_kb, max_snps, seed)
        effects = weights_in(cohort, gwas, needs_p=True).additive_effects()
        selector = cls(
            effects[effects.index.isin(distinct)], filters, r2, window_kb, max_snps, seed
        )
        snps, _, covariates = selector.describe(cohort)
        check_independent(cohort, snps[["effect", "p"]], covariates)
        return selector

    @property
    def has_gwas(self) -> bool:
        return "p" in self.candidates

    @property
    def alignment(self) -> dict[str, int]:
        """What became of the GWAS's rows, if there is one."""
        return self.candidates.attrs.get("alignment", {})

    def describe(self, training: GenotypeSet) -> tuple[pd.DataFrame, TableEncoder, np.ndarray]:
        """Return the usable SNPs with their means, effects and ancestry weights; the covariates'
        encoder; and the people's covariates and ancestry."""
        quality = snp_quality(training.take_snps(self.candidates.index), self.filters)
        passes = quality["fails"].isna().to_numpy()
        if not passes.any():
            failed = quality["fails"].value_counts()
            reasons = "".join(f", {n:,} fail on {why}" for why, n in failed[failed > 0].items())
            raise InputError(
                f"None of the {len(training.snps):,} SNPs can be used: "
                f"{len(training.snps) - len(quality):,} are strand-ambiguous, repeated or not in "
                f"the GWAS{reasons}."
            )
        snps = self.candidates[passes].assign(mean=2 * quality["frequency"].to_numpy()[passes])
        usable, means = training.take_snps(snps.index), snps["mean"].to_numpy()
        weights = ancestry_weights(usable, means, stream(self.seed, "ancestry"))
        ancestry = project(usable, means, weights)
        table = TableEncoder.of(training.covariates)
        covariates = np.hstack([table.transform(training.covariates)["features"], ancestry])
        if not self.has_gwas:
            snps = snps.assign(**score_tests(usable, means, covariates))
        snps = snps.assign(**{f"PC{number}": each for number, each in enumerate(weights.T, 1)})
        return snps.fillna({"effect": 0, "p": 1, "log10p": 0}), table, covariates

    def choose(self, training: GenotypeSet) -> tuple[pd.DataFrame, TableEncoder]:
        """Also mark the SNPs that lead clumps, and those of them that the experts will see."""
        snps, table, _ = self.describe(training)
        p, log10p = snps["p"].to_numpy(), snps.pop("log10p").to_numpy()
        leads = is_lead(training.take_snps(snps.index), -log10p, self.r2, self.window_kb)
        ranked = np.flatnonzero(leads)[np.argsort(-log10p[leads], kind="stable")]
        count = max((q_values(p)[leads] < _FALSE_DISCOVERIES).sum(), _FEWEST_FEATURES)
        is_feature = np.isin(np.arange(len(p)), ranked[: min(count, self.max_snps)])
        names = training.snps.iloc[snps.index].set_axis(snps.index)
        return names.join(snps).assign(is_lead=leads, is_feature=is_feature), table

    def ancestry(self, training: GenotypeSet, *others: GenotypeSet) -> tuple[int, list[np.ndarray]]:
        """Count the usable SNPs, and place people on the components of the training people."""
        snps, _, _ = self.describe(training)
        weights = snps.filter(like="PC").to_numpy(float)
        return len(snps), [
            project(p.take_snps(snps.index), snps["mean"].to_numpy(), weights)
            for p in (training, *others)
        ]

    def fit(self, training: GenotypeSet, labels: np.ndarray) -> GenotypeEncoder:
        snps, table = self.choose(training)
        if not self.with_covariates:
            snps, table = snps.filter(regex="^(?!PC)"), TableEncoder.of(training.covariates[[]])
        encoder = GenotypeEncoder(snps, table).trimmed()
        scores = encoder.transform(training)["scores"]
        encoder = replace(
            encoder,
            score_means=scores.mean(axis=0),
            score_deviations=np.maximum(scores.std(axis=0), 1e-9),
        )
        if not self.has_gwas:  # A score would flatter the very people that the scan was run on.
            return encoder
        return replace(encoder, shown_score=int(np.argmax([auc(labels, s) for s in scores.T])))
