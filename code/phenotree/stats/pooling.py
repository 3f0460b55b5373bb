"""Combine the analyses of several completed tables."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from phenotree.core.errors import InputError, check_number, listing


class _Interval(NamedTuple):
    estimate: np.ndarray
    standard_error: np.ndarray
    #: The ends of the 95% interval.
    low: np.ndarray
    high: np.ndarray


class Pooled(_Interval):
    """Arrays with an entry for each term. It unpacks as estimate, standard_error, low, high."""

    p: np.ndarray
    df: np.ndarray
    #: The fraction of missing information.
    fmi: np.ndarray
    terms: pd.Index | None

    @classmethod
    def of(
        cls, estimate: np.ndarray, error: np.ndarray, df: Any, fmi: Any, terms: pd.Index | None
    ) -> Self:
        """Refer estimates to Student's t."""
        half = stdtrit(df, 0.975) * error
        pooled = cls(estimate, error, estimate - half, estimate + half)
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled.p = 2 * stdtr(df, -np.abs(estimate / error))
        pooled.df, pooled.fmi, pooled.terms = df, fmi, terms
        return pooled

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each term, under its name."""
        names = ["estimate", "low", "high", "p", "df", "fmi", "standard_error"]
        columns = np.broadcast_arrays(*(np.ravel(getattr(self, name)) for name in names))
        return pd.DataFrame(dict(zip(names, columns, strict=True)), index=self.terms)


def pool(estimates: ArrayLike, variances: ArrayLike, *, residual_df: float = 1e9) -> Pooled:
    """Apply Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999).

    Parameters
    ----------
    estimates, variances
        The estimates and their squared standard errors, with a row for each completed table.
        Rows that name their terms, as Series do, are matched by name.
    residual_df
        The degrees of freedom that the analysis would have had with complete data.

    Returns
    -------
    Pooled
        The arrays `estimate`, `standard_error`, `low`, `high`, `p`, `df` and `fmi`, and the names
        as `terms`. Its `to_frame()` gives them as a table.

    Examples
    --------
    >>> import pandas as pd
    >>> import phenotree as pt
    >>> slopes = pd.DataFrame({"crp": [1.0, 1.2, 1.4]})
    >>> pt.pool(slopes, [[0.04], [0.04], [0.04]]).to_frame().round(2)
         estimate   low  high     p    df   fmi  standard_error
    crp       1.2  0.46  1.94  0.01  6.12  0.67            0.31
    """
    estimates, variances, terms = _by_name(estimates, variances)
    if estimates.shape != variances.shape or estimates.ndim == 0 or len(estimates) < 2:
        raise InputError("Pooling needs an estimate and a variance from each of 2 or more tables.")
    if (variances < 0).any():
        raise InputError("A variance is negative. Give the estimates first, then their variances.")
    check_number("residual_df", complete_df := min(residual_df, 1e9), 1e-9)
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    lost = between / np.where(total > 0, total, 1)
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - lost)
    df = observed_df / (1 + observed_df * lost**2 / (count - 1))
    fmi = lost + (1 - lost) * 2 / (df + 3)
    return Pooled.of(estimates.mean(axis=0), np.sqrt(total), df, fmi, terms)


def _by_name(estimates: Any, variances: Any) -> tuple[np.ndarray, np.ndarray, pd.Index | None]:
    """Return arrays in which every table has its terms in the first table's order."""
    estimates, variances = (
        [row for _, row in given.iterrows()] if isinstance(given, pd.DataFrame) else given
        for given in (estimates, variances)
    )
    terms = None
    if isinstance(estimates, list | tuple) and all(isinstance(e, pd.Series) for e in estimates):
        terms = estimates[0].index if estimates else None
        for number, each in enumerate(estimates, 1):
            if len(odd := each.index.symmetric_difference(terms, sort=False)):
                raise InputError(
                    f"Tables 1 and {number} differ in the terms {listing(odd)}. "
                    "Fit the same model, with the same levels, to each."
                )
        if terms is not None and terms.is_unique and np.shape(estimates) == np.shape(variances):
            variances = [
                _named_like(row, each)[terms]
                for row, each in zip(variances, estimates, strict=True)
            ]
            estimates = [each[terms] for each in estimates]
    return np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float), terms


def _named_like(variances: Any, estimates: pd.Series) -> pd.Series:
    is_named = isinstance(variances, pd.Series) and set(variances.index) == set(estimates.index)
    return variances if is_named else pd.Series(np.asarray(variances), estimates.index)
