"""How the outcome, the site and the features go together. No model is fitted here."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from phenotree.causal.balancing import cross_table
from phenotree.stats.estimates import Z95
from phenotree.stats.significance import centred_ranks

LEVEL = 0.05
_TABLES = 9999
#: An AUC nearer than this to 0.5 marks nothing, however many patients make it significant.
_FAINTEST = 0.02


class Entanglement(NamedTuple):
    #: Cramér's V, less what chance gives. It is 1 if no site has both cases and controls.
    strength: float
    p: float
    #: How many cases can be paired with a control of their own site.
    pairs: int
    #: How many could be, were sites ignored.
    most_pairs: int


def entanglement(labels: np.ndarray, sites: np.ndarray, rng: np.random.Generator) -> Entanglement:
    """Test the table of outcome by site against random tables with the same margins."""
    table = cross_table(labels, np.unique(sites, return_inverse=True)[1])
    sizes, share = table.sum(axis=1), labels.mean()
    cases = np.vstack([table[:, 1], rng.multivariate_hypergeometric(sizes, labels.sum(), _TABLES)])
    chi2 = ((cases - share * sizes) ** 2 / sizes).sum(axis=1) / max(share * (1 - share), 1e-12)
    freedom = len(sizes) - 1
    return Entanglement(
        float(np.sqrt(max(chi2[0] - freedom, 0) / (len(labels) - freedom))),
        float((chi2 >= chi2[0] - 1e-9).mean()),
        int(table.min(axis=1).sum()),
        int(table.sum(axis=0).min()),
    )


def stratified_auc(
    values: np.ndarray, labels: np.ndarray, strata: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's AUC over pairs from one stratum, and each cell's influence on it.

    Strata are weighted as in van Elteren's test, and gaps are passed over. Influences add up to
    the variance of DeLong, DeLong and Clarke-Pearson (1988, Biometrics 44:837).
    """
    strata = np.zeros(len(labels)) if strata is None else strata
    gains, weights = np.zeros(values.shape), np.zeros(values.shape)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        ranks, is_seen = centred_ranks(values[rows]), ~np.isnan(values[rows])
        size = np.maximum(is_seen.sum(axis=0), 1)
        for sign, side in [(1, labels[rows]), (-1, ~labels[rows])]:
            if side.any():
                gains[rows[side]] = sign * (ranks[side] - centred_ranks(values[rows[side]])) / size
                weights[rows[side]] = is_seen[side] * is_seen[~side].sum(axis=0) / size
    total = np.where(weights.any(axis=0), weights[labels].sum(axis=0), np.nan)
    excess = gains[labels].sum(axis=0) / total
    return 0.5 + excess, (gains - excess * weights) / total


def margin(influences: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the half-width of a 95% interval for each column. A group's rows count as one."""
    return Z95 * np.sqrt(((_indicators(groups) @ influences) ** 2).sum(axis=0))


def site_links(
    features: pd.DataFrame,
    labels: np.ndarray,
    sites: np.ndarray,
    permutations: int,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, float]:
    """Describe each feature, and give the p that none differs by site once the outcome is fixed.

    Sites are permuted within each class. A feature is held against the strongest of each
    permutation (Westfall and Young 1993), which allows for how many there are. The overall test
    also looks at their mean, for a batch often moves thousands a little.
    """
    values = features.to_numpy(dtype=float)
    ranks, sides = np.zeros(values.shape), [np.flatnonzero(labels == side) for side in (0, 1)]
    for rows in sides:
        ranks[rows] = centred_ranks(values[rows])
    variation = np.maximum((ranks**2).sum(axis=0), 1e-12)

    def explained(cells: np.ndarray) -> np.ndarray:
        sums = _indicators(cells) @ ranks
        return (1 / np.maximum(np.bincount(cells), 1)) @ sums**2 / variation

    cells = 2 * sites + labels
    observed, null = explained(cells), np.empty((permutations + 1, 2))
    for row in null:  # The first is the data as they are.
        shares = explained(cells)
        row[:] = shares.max() + 1e-12, shares.mean() + 1e-12
        for rows in sides:
            cells[rows] = rng.permutation(cells[rows])
    overall, influences = stratified_auc(values, labels)
    found = pd.DataFrame({
        "feature": features.columns,
        "site_share": observed,
        "site_p": (null[:, :1] >= observed).mean(axis=0),
        "auc": overall,
        "auc_within_sites": stratified_auc(values, labels, sites)[0],
    })  # fmt: skip
    lift = np.abs(overall - 0.5)
    found["lost"] = lift - np.sign(overall - 0.5) * (found["auc_within_sites"] - 0.5)
    found["is_marker"] = lift > np.maximum(margin(influences, np.arange(len(labels))), _FAINTEST)
    found["rides"] = found["is_marker"] & (found["site_p"] <= LEVEL) & (found["lost"] >= lift / 2)
    p = 2 * (null >= [observed.max(), observed.mean()]).mean(axis=0).min()
    order = ["rides", "lost", "site_share"]
    return found.sort_values(order, ascending=False, ignore_index=True), float(min(p, 1))


def _indicators(levels: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(levels)), (levels, np.arange(len(levels)))))
