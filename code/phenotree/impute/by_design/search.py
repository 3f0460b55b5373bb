"""Learn from a table which of its blanks are by design."""

import numpy as np

from phenotree.core.sampling import sample_rows
from phenotree.impute.by_design.death import find_visits_after_death
from phenotree.impute.by_design.questions import find_skipped_questions
from phenotree.impute.by_design.skips import Skip
from phenotree.tables.schema import Schema

_MOST_CELLS, _FEWEST_SAMPLED_ROWS = 2_000_000, 2_000


def find_skips(schema: Schema, codes: np.ndarray) -> list[Skip]:
    """Return the rules that the training rows bear out."""
    wanted = max(_FEWEST_SAMPLED_ROWS, _MOST_CELLS // codes.shape[1])
    if len(codes) > wanted:  # Not at a fixed stride, which could pick the same visit of everyone.
        codes = sample_rows(codes, wanted, np.random.default_rng(0))
    targets = np.flatnonzero(np.isnan(codes).any(axis=0))
    if not len(targets):
        return []
    after_death = find_visits_after_death(schema, codes, targets)
    # Death alone would also rule out a visit that was missed while the patient lived.
    timed = {(skip.column, skip.gate) for skip in after_death}
    questions = find_skipped_questions(schema, codes, targets)
    return [*after_death, *(skip for skip in questions if (skip.column, skip.gate) not in timed)]
