"""Turn any cohort into the matrices that a fitted model's experts take."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import centred, missing_counts, weighted_sums
from phenotree.genotypes.scoring.alignment import Alignment, align, no_overlap
from phenotree.learning.encoding import TableEncoder
from phenotree.learning.tuning import Views
from phenotree.storage.archive import storable
from phenotree.tables.cells import level_key

#: A score is made for each of these p-values. Changing them changes the saved format.
THRESHOLDS = (5e-8, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5, 1.0)
#: With fewer of its SNPs than this, a model would say little but the average.
_LEAST_PRESENT = 0.1


@storable("GenotypeEncoder", "snps covariates score_means score_deviations shown_score")
@dataclass(frozen=True)
class GenotypeEncoder:
    #: Each SNP with its training `mean`, `effect`, `p`, ancestry weights PC1…, whether it
    #: `is_lead` of a clump and so in the scores, and whether it `is_feature` of the experts.
    snps: pd.DataFrame
    covariates: TableEncoder
    score_means: np.ndarray = field(default_factory=lambda: np.zeros(len(THRESHOLDS)))
    score_deviations: np.ndarray = field(default_factory=lambda: np.ones(len(THRESHOLDS)))
    #: Which threshold's score is among the features, if any.
    shown_score: int | None = None

    def trimmed(self, loosest: int = len(THRESHOLDS) - 1) -> Self:
        """Drop the SNPs that nothing needs, if no score beyond the `loosest` will be used."""
        limit = THRESHOLDS[max(loosest, self.shown_score or 0)] if loosest >= 0 else -1
        snps = self.snps.assign(is_lead=self.snps["is_lead"] & (self.snps["p"] <= limit))
        is_needed = snps["is_lead"] | snps["is_feature"] | snps.filter(like="PC").any(axis=1)
        snps.loc[~snps["is_lead"] & ~snps["is_feature"], ["effect", "p"]] = 0, 1
        snps.attrs = {}
        return replace(self, snps=snps[is_needed].reset_index(drop=True))

    def locate(self, cohort: GenotypeSet) -> Alignment:
        found = align(cohort.snps, self.snps)
        if len(found.in_cohort) < _LEAST_PRESENT * len(self.snps):
            raise no_overlap(cohort.snps, self.snps, found, "the model")
        return found

    def imputed_counts(self, cohort: GenotypeSet) -> np.ndarray:
        """Count for each person the model's SNPs that are absent or missing."""
        found = self.locate(cohort).in_cohort
        return len(self.snps) - len(found) + missing_counts(cohort.take_snps(found))

    def transform(self, cohort: GenotypeSet) -> Views:
        """An absent SNP, like a missing genotype, takes the training mean."""
        found = self.locate(cohort)
        present, snps = cohort.take_snps(found.in_cohort), self.snps.iloc[found.in_other]
        means = np.where(found.is_swapped, 2 - snps["mean"], snps["mean"])
        signs = np.where(found.is_swapped, -1, 1)

        bins = np.searchsorted(THRESHOLDS, snps["p"])[:, None] == np.arange(len(THRESHOLDS))
        effects = bins * (snps["effect"] * snps["is_lead"]).to_numpy()[:, None]
        weights = np.hstack([effects, self._ancestry_weights(found.in_other)])
        sums = weighted_sums(present, centred(means), weights * signs[:, None])
        scores, ancestry = np.hsplit(sums, [len(THRESHOLDS)])
        scores = (scores.cumsum(axis=1) - self.score_means) / self.score_deviations

        is_feature, wanted = snps["is_feature"].to_numpy(), np.flatnonzero(self.snps["is_feature"])
        scales = signs / np.sqrt(np.maximum(means * (1 - means / 2), 0.02))
        dosages = (present.take_snps(is_feature).genotypes() - means[is_feature]) * scales[
            is_feature
        ]
        genotypes = np.zeros((len(cohort), len(wanted)), dtype=np.float32)
        genotypes[:, np.searchsorted(wanted, found.in_other[is_feature])] = np.nan_to_num(dosages)

        covariates = np.hstack([encode_covariates(self.covariates, cohort), ancestry])
        shown = scores[:, [] if self.shown_score is None else [self.shown_score]]
        features = np.hstack([genotypes, shown, covariates], dtype=np.float32)
        return {
            "features": features,
            "genotypes": features[:, : len(wanted)],
            "scores": scores,
            "covariates": covariates,
        }

    def _ancestry_weights(self, present: np.ndarray) -> np.ndarray:
        """Let the SNPs that are present make up for the rest, or everyone would seem admixed."""
        weights, means = self.snps.filter(like="PC").to_numpy(float), self.snps["mean"].to_numpy()
        variances = weights**2 * (means * (2 - means))[:, None]
        return (
            weights[present]
            * variances.sum(axis=0)
            / np.maximum(variances[present].sum(axis=0), 1e-12)
        )


def encode_covariates(encoder: TableEncoder, cohort: GenotypeSet) -> np.ndarray:
    given = set(map(level_key, cohort.covariates))
    if lacking := [name for name in encoder.names if level_key(name) not in given]:
        raise InputError(
            f"The model needs the covariates {listing(lacking)}. Give a file that has them."
        )
    return encoder.transform(cohort.covariates)["features"]
