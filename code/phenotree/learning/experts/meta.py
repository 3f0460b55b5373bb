"""Meta-learners, in which no expert's opinion can count against itself.

A fold's training rows carry opinions from fits that saw the fold's test rows. A learner that is
free to read experts backwards exploits that: it wins on the folds, and fails on new rows.
"""

from functools import partial

import numpy as np

from phenotree.learning.experts.expert import Expert
from phenotree.learning.experts.linear import LinearFit
from phenotree.learning.experts.trees import boosted_trees
from phenotree.stats.logistic import fit_logistic

DEFAULT = "weighted_average"


def meta_learners(is_trusted: np.ndarray) -> dict[str, Expert]:
    """Return learners for rows that begin with opinions. The default sees the view "plain".

    The averages do not shrink a trusted opinion, so the others have to earn their weight.
    """
    average, n_opinions = partial(_average, is_trusted=is_trusted), len(is_trusted)
    return {
        DEFAULT: Expert(average, "ridge {1:.3g}", (1000, 1), (False,), view="plain"),
        "sparse_average": Expert(average, "penalty {1:.3g}", (1000, 3), (True,)),
        "boosted_trees": Expert(
            partial(boosted_trees, n_rising=n_opinions),
            "{0} leaves, {1:.0f} rounds",
            (15, 150),
            (4, 2, 10),
        ),
    }


def _average(
    rows: np.ndarray,
    labels: np.ndarray,
    is_sparse: bool,
    penalties: np.ndarray,
    rng: np.random.Generator,
    *,
    is_trusted: np.ndarray,
) -> LinearFit:
    """Fit a ridge logistic regression. If it `is_sparse`, opinions get a lasso penalty instead."""
    is_opinion = np.arange(rows.shape[1]) < len(is_trusted)
    is_shrunk = ~np.pad(is_trusted, (0, rows.shape[1] - len(is_trusted)))
    fits, model, has_lasso = [], None, is_opinion & is_sparse
    for penalty in penalties:
        model = fit_logistic(
            rows,
            labels,
            ridge=np.where(is_shrunk & ~has_lasso, penalty, 0.1 * is_opinion),
            lasso=np.sqrt(penalty) / 2 * (is_shrunk & has_lasso),
            nonnegative=is_opinion,
            start=model,
        )
        fits.append(model.parameters)
    return LinearFit(np.array(fits))
