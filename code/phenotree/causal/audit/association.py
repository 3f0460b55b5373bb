"""How the outcome, the site and the features go together. No model is fitted here."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.causal.balancing import cross_table
from phenotree.stats.delong import estimate_auc, indicators
from phenotree.stats.significance import centred_ranks

LEVEL = 0.05
_TABLES = 9999
#: An AUC nearer than this to 0.5 marks nothing, however many patients make it significant.
_FAINTEST = 0.02


class SiteAssociation(NamedTuple):
    #: Cramér's V, less what chance gives. It is 1 if no site has both cases and controls.
    strength: float
    p: float
    #: How many cases can be paired with a control of their own site.
    pairs: int
    #: How many could be, were sites ignored.
    most_pairs: int


def site_association(
    labels: np.ndarray, sites: np.ndarray, rng: np.random.Generator
) -> SiteAssociation:
    """Test the table of outcome by site against random tables with the same margins."""
    table = cross_table(labels, np.unique(sites, return_inverse=True)[1])
    sizes, proportion = table.sum(axis=1), labels.mean()
    cases = np.vstack([table[:, 1], rng.multivariate_hypergeometric(sizes, labels.sum(), _TABLES)])
    chi2 = ((cases - proportion * sizes) ** 2 / sizes).sum(axis=1) / max(
        proportion * (1 - proportion), 1e-12
    )
    freedom = len(sizes) - 1
    return SiteAssociation(
        float(np.sqrt(max(chi2[0] - freedom, 0) / (len(labels) - freedom))),
        float((chi2 >= chi2[0] - 1e-9).mean()),
        int(table.min(axis=1).sum()),
        int(table.sum(axis=0).min()),
    )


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
        sums = indicators(cells) @ ranks
        return (1 / np.maximum(np.bincount(cells), 1)) @ sums**2 / variation

    cells = 2 * sites + labels
    observed, null = explained(cells), np.empty((permutations + 1, 2))
    for row in null:  # The first is the data as they are.
        proportions = explained(cells)
        row[:] = proportions.max() + 1e-12, proportions.mean() + 1e-12
        for rows in sides:
            cells[rows] = rng.permutation(cells[rows])
    overall = estimate_auc(labels, values)
    found = pd.DataFrame({
        "feature": features.columns,
        "site_explained": observed,
        "site_p": (null[:, :1] >= observed).mean(axis=0),
        "auc": overall.value,
        "auc_within_sites": estimate_auc(labels, values, strata=sites).value,
    })  # fmt: skip
    lift = np.abs(overall.value - 0.5)
    found["lost"] = lift - np.sign(overall.value - 0.5) * (found["auc_within_sites"] - 0.5)
    found["is_marker"] = lift > np.maximum(overall.margin(), _FAINTEST)
    found["is_confounded"] = (
        found["is_marker"] & (found["site_p"] <= LEVEL) & (found["lost"] >= lift / 2)
    )
    p = 2 * (null >= [observed.max(), observed.mean()]).mean(axis=0).min()
    order = ["is_confounded", "lost", "site_explained"]
    return found.sort_values(order, ascending=False, ignore_index=True), float(min(p, 1))
