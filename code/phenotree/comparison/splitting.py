"""One split of a labelled cohort, encoded by what its training rows alone show."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from phenotree.comparison.protocol import TEST_PROPORTION
from phenotree.core.errors import InputError, listing
from phenotree.core.seeds import draw_seed, stream
from phenotree.impute.evaluation import hide_at_random
from phenotree.learning.labelled import Labelled
from phenotree.learning.splits import holdout, sample_groups
from phenotree.tables.kinds import EMPTY
from phenotree.tables.quantifier import Quantifier

_FEWEST_IN_CLASS = 10


def comparable(data: Labelled) -> Labelled:
    """Keep the usable variables, or refuse a cohort that has an empty one."""
    if empty := [name for name, why in data.cohort.schema.left_out.items() if why == EMPTY]:
        raise InputError(
            f"No imputer can learn from an empty column: {listing(empty)}. Ignore or remove it."
        )
    return data.screened()


def sample_of(data: Labelled, most_rows: int, rng: np.random.Generator) -> Labelled:
    sample = data.take(sample_groups(data.groups, most_rows, rng))
    if (fewest := min(sample.labels.sum(), (~sample.labels).sum())) < _FEWEST_IN_CLASS:
        advice = " A higher effort compares more rows." if len(sample) < len(data) else ""
        raise InputError(
            f"Too few rows: {len(sample):,} labelled rows are compared, and one class has only "
            f"{fewest} of them. Each needs {_FEWEST_IN_CLASS}.{advice}"
        )
    return sample


class Side(NamedTuple):
    """The training rows, or the test rows."""

    codes: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    #: To measure reconstruction: the codes with some more cells hidden, and those cells' truth.
    probe: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Split:
    number: int
    seed: int
    quantifier: Quantifier
    #: Plain z-scores, in which reconstruction is measured.
    yardstick: Quantifier
    train: Side
    test: Side

    @classmethod
    def of(
        cls, data: Labelled, number: int, seed: int | None, removed: np.ndarray | None = None
    ) -> Self:
        """Draw a split. Cells marked in `removed` go missing, and are the ones to reconstruct."""
        rng = stream(seed, "split", number)
        is_test = holdout(data.labels, data.groups, TEST_PROPORTION, rng)
        shown = cohort = data.cohort
        if removed is not None:
            table = cohort.table[data.variables].mask(removed)
            shown = replace(cohort, table=table, names=data.variables, known_schema=None)
        schema = shown.take(~is_test).schema
        codes = shown.encode(schema)
        if removed is None:
            # How well complete columns could be imputed is beside the point.
            is_incomplete = np.isnan(codes[~is_test]).any(axis=0)
            hidden = hide_at_random(codes, 0.1, rng) & (is_incomplete | ~is_incomplete.any())
            probe, truth = np.where(hidden, np.nan, codes), codes
        else:
            probe, truth = codes, cohort.encode(schema)
        train, test = (
            Side(codes[rows], data.labels[rows], data.groups[rows], probe[rows], truth[rows])
            for rows in (~is_test, is_test)
        )
        quantifier, yardstick = (
            Quantifier(standardise=plain).fit_codes(schema, train.codes) for plain in (False, True)
        )
        return cls(number, draw_seed(rng), quantifier, yardstick, train, test)

    def features(self, imputed: np.ndarray, indicators_of: np.ndarray | None = None) -> np.ndarray:
        """Return what learners see: scores, and perhaps what the rows `indicators_of` lacked."""
        scores = self.quantifier.score_codes(imputed)
        if indicators_of is None:
            return scores
        return np.hstack(
            [scores, np.isnan(indicators_of)[:, np.isnan(self.train.codes).any(axis=0)]]
        )

    def reconstruction_error(self, side: Side, imputed: np.ndarray) -> float:
        """Return the root mean square error of hidden cells, relative to the training mean's."""
        truth, probe, estimates = map(self.yardstick.score_codes, (side.truth, side.probe, imputed))
        hidden = np.isnan(probe) & ~np.isnan(truth)
        baseline, missed = (
            np.linalg.norm(truth[hidden]),
            np.linalg.norm((truth - estimates)[hidden]),
        )
        return float(missed / baseline) if baseline else np.nan
