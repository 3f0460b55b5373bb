"""Columns outside the model that help to impute those in it."""

from collections.abc import Hashable, Sequence

import numpy as np

from phenotree.core.errors import InputError
from phenotree.impute.multiple.design import Variable
from phenotree.stats.significance import centred_ranks
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import find_column
from phenotree.tables.roles import Names, as_list

#: The least rank correlation with an incomplete variable, given all that is already used.
LEAST_CORRELATION = 0.1
MOST_AUXILIARIES = 10
_DONORS_A_COLUMN = 10
_JUDGED_ROWS = 20_000


def stated_auxiliaries(cohort: Cohort, names: Names) -> list[Hashable]:
    found = list(dict.fromkeys(find_column(cohort.table, name) for name in as_list(names)))
    for name in found:
        if name not in cohort.schema.names:
            why = cohort.schema.left_out.get(name) or f"is given as {cohort.roles[name]}"
            raise InputError(f"{name!r} cannot be an auxiliary variable: it {why}.")
    return found


def choose_auxiliaries(
    in_model: Sequence[Variable], candidates: dict[Hashable, Variable], targets: Sequence[int]
) -> list[Hashable]:
    """Pick in turn the candidate that adds the most about any incomplete variable in `targets`.

    One that tells nothing more of the values can neither remove bias nor add precision.
    """
    targets = [index for index in targets if in_model[index].missing.any()]
    if not targets or not candidates:
        return []
    rows = np.arange(0, len(in_model[0].values), len(in_model[0].values) // _JUDGED_ROWS + 1)
    variables = [each.take(rows) for each in (*in_model, *candidates.values())]
    columns = np.hstack([_ranks(each) for each in variables])
    owners = np.repeat(np.arange(len(variables)), [each.width for each in variables])
    missing = np.array([each.missing for each in variables])
    searches = [_Search(columns, owners, missing, target, len(in_model)) for target in targets]
    room = min((~in_model[index].missing).sum() for index in targets) // _DONORS_A_COLUMN
    room -= sum(each.width for each in in_model)
    chosen: list[Hashable] = []
    while len(chosen) < MOST_AUXILIARIES:
        strengths = np.max([each.strengths() for each in searches], axis=0)
        strengths[np.bincount(owners)[owners] > room] = 0
        if not strengths.any():
            break
        best = owners[strengths.argmax()]
        chosen.append(list(candidates)[best - len(in_model)])
        room -= variables[best].width
        for each in searches:
            each.allow_for(owners == best)
    return chosen


class _Search:
    """Partial correlations with one variable, among the rows that have it."""

    def __init__(
        self, columns: np.ndarray, owners: np.ndarray, missing: np.ndarray, target: int, known: int
    ) -> None:
        seen = columns[~missing[target]]
        seen = seen - seen.sum(axis=0) / max(len(seen), 1)
        self._own = owners == target
        self._least = max(LEAST_CORRELATION, 3 / np.sqrt(max(len(seen), 1)))
        self._left = seen / np.maximum(np.linalg.norm(seen, axis=0), 1e-12)
        # A column that is missing along with the target has nothing to add.
        lacking = missing[:, missing[target]]
        self._is_usable = (2 * lacking.sum(axis=1) <= lacking.shape[1])[owners] & (owners >= known)
        self.allow_for((owners < known) & ~self._own)

    def allow_for(self, chosen: np.ndarray) -> None:
        basis = self._left[:, chosen]
        inverse = np.linalg.pinv(basis.T @ basis, rcond=1e-9, hermitian=True)
        self._left -= basis @ (inverse @ (basis.T @ self._left))

    def strengths(self) -> np.ndarray:
        """Return each column's partial correlation, or 0 if it is weak or may be chance."""
        sizes = np.maximum(np.linalg.norm(self._left, axis=0), 1e-4)
        found = np.abs(self._left[:, self._own].T @ self._left) / sizes[self._own, None] / sizes
        return found.max(axis=0) * (self._is_usable & (found.max(axis=0) >= self._least))


def _ranks(variable: Variable) -> np.ndarray:
    columns = variable.columns(variable.values)
    return centred_ranks(np.where(variable.missing[:, None], np.nan, columns))
