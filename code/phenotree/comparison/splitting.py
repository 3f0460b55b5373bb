"""One split of a labelled table, encoded by what its training rows alone show."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from phenotree.comparison.labelled import Labelled
from phenotree.comparison.protocol import TEST_SHARE
from phenotree.core.seeds import draw_seed, stream
from phenotree.impute.evaluation import hide_at_random
from phenotree.learning.splits import holdout
from phenotree.tables.kinds import infer_schema
from phenotree.tables.quantifier import Quantifier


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
        """Draw a split. Cells marked in `removed` become gaps, and are the ones to reconstruct."""
        rng = stream(seed, "split", number)
        is_test = holdout(data.labels, data.groups, TEST_SHARE, rng)
        shown = data.features if removed is None else data.features.mask(removed)
        schema = infer_schema(shown[~is_test], data.kinds)
        codes = schema.encode(shown)
        if removed is None:
            # How well columns without gaps could be filled is beside the point.
            has_gaps = np.isnan(codes[~is_test]).any(axis=0)
            hidden = hide_at_random(codes, 0.1, rng) & (has_gaps | ~has_gaps.any())
            probe, truth = np.where(hidden, np.nan, codes), codes
        else:
            probe, truth = codes, schema.encode(data.features)
        train, test = (
            Side(codes[rows], data.labels[rows], data.groups[rows], probe[rows], truth[rows])
            for rows in (~is_test, is_test)
        )
        quantifier, yardstick = (
            Quantifier(standardise=plain).fit_codes(schema, train.codes) for plain in (False, True)
        )
        return cls(number, draw_seed(rng), quantifier, yardstick, train, test)

    def features(self, filled: np.ndarray, indicators_of: np.ndarray | None = None) -> np.ndarray:
        """Return what learners see: scores, and perhaps where the rows `indicators_of` had gaps."""
        scores = self.quantifier.score_codes(filled)
        if indicators_of is None:
            return scores
        return np.hstack(
            [scores, np.isnan(indicators_of)[:, np.isnan(self.train.codes).any(axis=0)]]
        )

    def reconstruction_error(self, side: Side, filled: np.ndarray) -> float:
        """Return the root mean square error of hidden cells, relative to the training mean's."""
        truth, probe, fills = map(self.yardstick.score_codes, (side.truth, side.probe, filled))
        hidden = np.isnan(probe) & ~np.isnan(truth)
        baseline, missed = np.linalg.norm(truth[hidden]), np.linalg.norm((truth - fills)[hidden])
        return float(missed / baseline) if baseline else np.nan
