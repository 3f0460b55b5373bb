"""ComBat-seq: batch correction that keeps counts as counts.

Each gene gets a negative-binomial model with a mean and a dispersion for each batch. A count is
then moved to the same quantile of the model without batches (Zhang, Parmigiani and Johnson 2020,
NAR Genom Bioinform 2:lqaa078). Where the paper leaves a choice, it is made as R's sva makes it
by default, so that the two give the same counts.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from phenotree.causal.rnaseq import negative_binomial as nb
from phenotree.causal.rnaseq.counts import design_of, sample_levels, whole_counts
from phenotree.core.errors import InputError, listing
from phenotree.tables.io.reading import as_table

#: A gene's dispersion is sought within these doublings of its batch's common one.
_DOUBLINGS = np.linspace(-6, 6, 11)
#: With fewer reads in a batch, a gene takes the common dispersion.
_FEWEST_READS = 5
#: A count further into the upper tail has no stable quantile, and stays as it is.
_TAIL = 1e-4


class ComBatSeq(BaseEstimator):
    """Remove batch effects from counts that have a row for each sample.

    A `group`, such as the disease, is a difference to be kept. Since `fit_transform` then uses
    each sample's group, rows that a model is judged on must go through `transform` instead.

    Attributes
    ----------
    effects_
        The natural log of each batch's fold change from the average, as (batches, genes).
    dispersions_
        Shaped alike. A gene with no read in some batch is not corrected, and has none.

    Examples
    --------
    >>> import phenotree as pt
    >>> drawn = pt.causal.SCENARIOS["rnaseq_uncorrected"](genes=100).source.sample(20)
    >>> counts, batch, group = drawn["counts"], drawn["batch"], drawn["group"]
    >>> pt.causal.ComBatSeq().fit(counts, batch, group).transform(counts, batch).shape
    (20, 100)
    """

    def fit(self, counts: pd.DataFrame | np.ndarray, batch: Any, group: Any = None) -> Self:
        self._fit(counts, batch, group)
        return self

    def fit_transform(
        self, counts: pd.DataFrame | np.ndarray, batch: Any, group: Any = None
    ) -> pd.DataFrame:
        """Return the corrected counts of the samples that the models are fitted to."""
        reads, batches, means = self._fit(counts, batch, group)
        dispersions = self.dispersions_.to_numpy()
        cells = (reads > 1) & ~np.isnan(means)
        before = means[cells], dispersions[batches][cells]
        after = (
            (means / np.exp(self.effects_.to_numpy())[batches])[cells],
            np.broadcast_to(dispersions.mean(axis=0), reads.shape)[cells],
        )
        reads[cells] = _matched(reads[cells], *before, *after)
        table = as_table(counts)
        return pd.DataFrame(reads, index=table.index, columns=table.columns)

    def transform(self, counts: pd.DataFrame | np.ndarray, batch: Any) -> pd.DataFrame:
        """Divide new samples' counts by their batch's fold changes. This needs no group."""
        check_is_fitted(self)
        table, batches = as_table(counts), sample_levels("batch", batch, counts)
        if len(unknown := batches.categories.difference(self.effects_.index)):
            raise InputError(f"The batch {listing(unknown)} was not among those fitted.")
        if len(odd := table.columns.symmetric_difference(self.effects_.columns)):
            raise InputError(f"These genes are not both here and in the fit: {listing(odd)}.")
        effects = self.effects_.reindex(index=list(batches), columns=table.columns).to_numpy()
        corrected = np.rint(whole_counts(table) / np.exp(effects)).astype(np.int64)
        return pd.DataFrame(corrected, index=table.index, columns=table.columns)

    def _fit(
        self, counts: pd.DataFrame | np.ndarray, batch: Any, group: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the counts, each sample's batch, and the fitted means."""
        reads, batches = whole_counts(counts), sample_levels("batch", batch, counts)
        groups = sample_levels("group", np.zeros(len(reads)) if group is None else group, counts)
        members = [batches.codes == code for code in range(len(batches.categories))]
        if len(members) < 2 or min(map(np.sum, members)) < 2:
            found = ", ".join(f"{n} in {name!r}" for name, n in batches.value_counts().items())
            raise InputError(f"ComBat-seq needs 2 batches of 2 samples or more, not {found}.")
        design = design_of(batches, groups)
        is_fitted = np.all([reads[rows].any(axis=0) for rows in members], axis=0)
        genes = np.ascontiguousarray(reads[:, is_fitted].T)
        if not (sizes := genes.sum(axis=0)).all():
            raise InputError(
                f"Sample {sizes.argmin() + 1} has no read in any gene that every batch has."
            )

        dispersions = np.full((len(members), reads.shape[1]), np.nan)
        for row, rows in zip(dispersions, members, strict=True):
            row[is_fitted] = _dispersions(genes[:, rows], sizes[rows], groups[rows])
        by_cell = dispersions[:, is_fitted].T[:, batches.codes]
        coefficients, _ = nb.fit_log_means(genes, sizes, design, by_cell)
        levels = coefficients[:, : len(members)].T
        effects, means = np.zeros_like(dispersions), np.full(reads.shape, np.nan)
        effects[:, is_fitted] = levels - levels[batches.codes].mean(axis=0)
        means[:, is_fitted] = sizes[:, None] * np.exp(design @ coefficients.T)

        names = {"index": batches.categories, "columns": as_table(counts).columns}
        self.effects_ = pd.DataFrame(effects, **names)
        self.dispersions_ = pd.DataFrame(dispersions, **names)
        return reads, batches.codes, means


def _dispersions(counts: np.ndarray, sizes: np.ndarray, groups: pd.Categorical) -> np.ndarray:
    """Return each gene's dispersion in one batch, or a common one if the batch is too small."""
    is_informative = counts.sum(axis=1) >= _FEWEST_READS
    counts = counts[is_informative]
    has_room = len(set(groups)) == len(groups.categories) < len(sizes)
    common = nb.common_dispersion(counts, sizes, groups.codes * has_room)
    dispersions = np.full(len(is_informative), common)
    if has_room:
        heights = nb.profile_likelihood(counts, sizes, groups.codes, common * 2**_DOUBLINGS)
        dispersions[is_informative] *= 2 ** nb.peaks(_DOUBLINGS, heights)
    return dispersions


def _matched(
    counts: np.ndarray,
    means: np.ndarray,
    dispersions: np.ndarray,
    new_means: np.ndarray,
    new_dispersions: np.ndarray,
) -> np.ndarray:
    """Give each count one that has as much probability below it under the new distribution."""
    below = nb.cdf(counts - 1, means, dispersions)
    is_stable = below <= 1 - _TAIL
    # Cube roots are nearly normal (Wilson and Hilferty 1931), which gives a close first guess.
    spread, new_spread = (1 / means + dispersions) / 9, (1 / new_means + new_dispersions) / 9
    deviation = (np.cbrt(counts / means) - 1 + spread) * np.sqrt(new_spread / spread)
    near = np.floor(new_means * np.maximum(1 - new_spread + deviation, 0) ** 3)
    cases = (values[is_stable] for values in (below, new_means, new_dispersions, near))
    matched = counts.copy()
    matched[is_stable] = 1 + nb.quantile(*cases)
    return matched
