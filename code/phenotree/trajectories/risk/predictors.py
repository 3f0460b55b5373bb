"""What a risk is computed from: each variable's score, and whether it was measured."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.impute.conditional import Normal
from phenotree.impute.gaussian import GaussianImputer
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.storage.archive import storable
from phenotree.tables.cohort import Endpoint
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Schema
from phenotree.trajectories.risk.additive import Family

_IMPUTER_ROWS, _WIDEST_IMPUTED = 10_000, 200
# The proportion of training rows whose number of missing values counts as usual.
_USUAL = 0.995
# A group gives the outcome away if it has this proportion of the patients of one side that it
# would have by chance, and by chance it would have at least so many.
_GIVES_AWAY, _FEWEST_EXPECTED = 0.05, 10


@storable("Predictors", "quantifier normal flagged rates most_missing")
@dataclass(frozen=True)
class Predictors:
    quantifier: Quantifier
    #: Gives a missing score its expected value. In a wide table, None gives it the average.
    normal: Normal | None
    #: The variables whose being missing is a predictor too, and how often each was missing.
    flagged: np.ndarray
    rates: np.ndarray
    #: A row that lacks more variables does so for some new reason, which says nothing of its risk.
    most_missing: float

    @classmethod
    def fit(
        cls, schema: Schema, codes: np.ndarray, may_flag: np.ndarray, random_state: int | None
    ) -> Self:
        sample = sample_rows(codes, _IMPUTER_ROWS, stream(random_state, "risk imputer"))
        width = sum(len(each.levels) if each.kind == "nominal" else 1 for each in schema.columns)
        if width <= _WIDEST_IMPUTED:
            imputer = GaussianImputer(random_state=random_state).fit_codes(schema, sample)
            quantifier, normal = imputer.quantifier_, imputer.model_
        else:
            quantifier, normal = Quantifier().fit_codes(schema, sample), None
        missing = np.isnan(codes)
        flagged = np.flatnonzero(may_flag & (missing.sum(axis=0) >= FEWEST_PATIENTS))
        most = float(np.quantile(missing.sum(axis=1), _USUAL, method="higher"))
        return cls(quantifier, normal, flagged, missing.mean(axis=0)[flagged], most)

    @property
    def schema(self) -> Schema:
        return self.quantifier.schema_

    @property
    def families(self) -> np.ndarray:
        return np.append(score_families(self.quantifier), [Family.MISSINGNESS] * len(self.flagged))

    @property
    def variables(self) -> np.ndarray:
        """The variable that each column comes from."""
        widths = [scale.width for scale in self.quantifier.scales_]
        return np.append(np.repeat(np.arange(len(widths)), widths), self.flagged)

    def columns(self, codes: np.ndarray, is_absent: np.ndarray | bool = False) -> np.ndarray:
        """`is_absent` marks the variables that the table lacks altogether, which says nothing."""
        scores, missing = self.quantifier.score_codes(codes), np.isnan(codes)
        scores = self.normal.complete(scores).rows if self.normal else np.nan_to_num(scores)
        is_unusual = (missing & ~np.asarray(is_absent)).sum(axis=1) > self.most_missing
        says_nothing = np.broadcast_to(is_unusual[:, None] | is_absent, codes.shape)
        flags = np.where(says_nothing[:, self.flagged], self.rates, missing[:, self.flagged])
        return np.hstack([scores, flags])


def score_families(quantifier: Quantifier) -> np.ndarray:
    is_amount = [each.kind in ("continuous", "ordinal") for each in quantifier.schema_.columns]
    widths = [scale.width for scale in quantifier.scales_]
    return np.where(is_amount, Family.AMOUNT, Family.YES_OR_NO).repeat(widths)


def without_leaks(
    schema: Schema, codes: np.ndarray, endpoint: Endpoint
) -> tuple[Schema, np.ndarray, np.ndarray]:
    """Leave out what is recorded only once the outcome is known, such as a cause of death.

    Return the schema, its codes, and the variables whose being missing gives nothing away.
    """
    missing = np.isnan(codes)
    is_leak, is_telling = _gives_away(~missing, endpoint), _gives_away(missing, endpoint)
    is_leak &= not is_leak.all()
    why = "is recorded only for patients with the event, or only for those without"
    left_out: dict[Hashable, str] = {schema.names[index]: why for index in np.flatnonzero(is_leak)}
    kept = [column for column in schema.columns if column.name not in left_out]
    schema = replace(schema, columns=kept, left_out=left_out)
    return schema, codes[:, ~is_leak], ~is_telling[~is_leak]


def _gives_away(groups: np.ndarray, endpoint: Endpoint) -> np.ndarray:
    """Mark the columns of `groups` whose rows all had the event, or all did not."""
    if not endpoint.outcome.is_event:
        return np.zeros(groups.shape[1], dtype=bool)
    sides = np.equal.outer([0, 1], endpoint.values) * endpoint.weights
    counts = sides @ groups
    expected = np.outer(sides.sum(axis=1) / max(sides.sum(), 1), counts.sum(axis=0))
    return ((expected >= _FEWEST_EXPECTED) & (counts <= _GIVES_AWAY * expected)).any(axis=0)
