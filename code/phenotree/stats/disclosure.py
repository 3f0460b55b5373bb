"""Keep small counts out of reports: none from 1 to 4 can be read, or worked out by subtraction.

Primary suppression withholds such a count. Complementary suppression then withholds others beside
it, until what is withheld under any total is at least two cells that add up to five or more.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from phenotree.stats.estimates import FEWEST_PATIENTS

WITHHELD = "withheld"
#: The quartiles of fewer patients are close to a list of their values.
FEWEST_FOR_QUARTILES = 2 * FEWEST_PATIENTS

type Membership = np.ndarray | sparse.csr_array


def is_small(counts: ArrayLike) -> np.ndarray:
    return np.greater(counts, 0) & np.less(counts, FEWEST_PATIENTS)


def is_disclosive(count: ArrayLike, total: ArrayLike) -> np.ndarray:
    """Say whether a count, or the rest of its total, is small."""
    return is_small(count) | is_small(np.subtract(total, count))


def count_text(count: int, total: int) -> str:
    """Write a count out of a total that the reader knows."""
    if is_small(count):
        return f"under {FEWEST_PATIENTS}"
    return f"all but under {FEWEST_PATIENTS}" if is_small(total - count) else f"{count:,}"


def proportion_text(count: int, total: int) -> str:
    """Write a count as a percentage of its total or, if that would give it away, as a bound."""
    if is_disclosive(count, total):
        return count_text(count, total)
    return f"{100 * count / max(total, 1):.{3 if count > 0.99 * total else 2}g}%"


def counts_text(counts: ArrayLike) -> list[str]:
    """Write counts whose total the reader knows."""
    counts = np.asarray(counts)
    return [
        WITHHELD if hidden else f"{count:,.0f}"
        for count, hidden in zip(counts, suppress(counts), strict=True)
    ]


def revealing_moments(event_times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Mark the moments to leave out of a curve, so that no step of it is a small count."""
    counts = np.searchsorted(np.sort(event_times), moments, side="right")
    marks, shown = np.zeros(len(moments), dtype=bool), 0
    for index, count in enumerate(counts):
        marks[index] = is_disclosive(count - shown, len(event_times) - shown)
        shown = shown if marks[index] else count
    return marks


def suppress(counts: ArrayLike, hidden: np.ndarray | None = None) -> np.ndarray:
    """Mark the cells to withhold from a list or table of counts whose totals are known.

    Cells marked in `hidden` are withheld whatever they hold.
    """
    table = np.atleast_2d(counts)
    marks = is_small(table) | (False if hidden is None else np.atleast_2d(hidden))
    lines = [*zip(table, marks, strict=True)] * (table.shape[1] > 1)
    lines += [*zip(table.T, marks.T, strict=True)] * (table.shape[0] > 1)
    # A cell that covers for another in its row needs cover in its column, and so on.
    while marks.any() and sum(_cover(line, marked) for line, marked in lines):
        pass
    if min(table.shape) > 2 and (_determined(marks) & is_small(table[marks])).any():
        marks = np.outer(marks.any(axis=1), marks.any(axis=0))
    return marks.reshape(np.shape(counts))


def _cover(counts: np.ndarray, hidden: np.ndarray) -> bool:
    """Withhold the smallest other cell of a line, if its total would give the hidden ones away."""
    is_safe = hidden.sum() >= 2 and counts[hidden].sum() >= FEWEST_PATIENTS
    if is_safe or hidden.all() or not hidden.any() or not counts.any():
        return False
    spare = np.flatnonzero(~hidden & (counts > 0))
    hidden[spare[counts[spare].argmin()] if len(spare) else slice(None)] = True
    return True


def _determined(marks: np.ndarray) -> np.ndarray:
    """Say, for each withheld cell, whether some sum and difference of totals leaves it alone."""
    rows, columns = np.nonzero(marks)
    totals = np.hstack([np.eye(len(marks))[rows], np.eye(marks.shape[1])[columns]])
    return np.einsum("ij,ji->i", totals, np.linalg.pinv(totals)) > 1 - 1e-9


class Grouping:
    """Groups of rows, such as stages, subtypes or nodes, and what a report may say of each.

    `membership` is (groups, rows). Counts are of distinct `patients`. Groups that share no row are
    taken to add up to a total that the reader knows. Others are each set against their own rest.
    """

    def __init__(self, membership: Membership, patients: np.ndarray) -> None:
        member = sparse.csr_array(membership.astype(bool))
        self._count, held = member.shape[0], member.sum(axis=0)
        self._is_partition = held.max(initial=0) <= 1
        # One more group: whoever a partition leaves out, or else everyone.
        last = (held == 0 if self._is_partition else held >= 0)[None]
        member = sparse.vstack([member, sparse.csr_array(last)], format="coo")
        # Rows are summed into (group, patient) pairs, and the pairs that are not 0 into groups.
        width = int(patients.max(initial=0)) + 1
        pairs, which = np.unique(
            member.row.astype(int) * width + patients[member.col], return_inverse=True
        )
        self._pairs = _summing(which, member.col, (len(pairs), len(patients)))
        self._groups = _summing(
            pairs // width, np.arange(len(pairs)), (member.shape[0], len(pairs))
        )
        self._sizes = self._tally(np.ones((len(patients), 1)))

    @property
    def sizes(self) -> np.ndarray:
        """The number of patients in each group."""
        return self._sizes[: self._count, 0].astype(int)

    @property
    def hidden_sizes(self) -> np.ndarray:
        """Mark the groups whose size is withheld."""
        return self._withhold(self._sizes)[:, 0]

    def hidden(
        self, values: np.ndarray, is_proportion: Sequence[bool], variables: Sequence[Hashable]
    ) -> np.ndarray:
        """Mark the (groups, columns) summaries of `values` to withhold.

        Proportions that have the same entry in `variables` are the levels of one variable.
        """
        marks = np.zeros((self._count, values.shape[1]), dtype=bool)
        columns_of: dict[Hashable, list[int]] = {}
        for index, variable in enumerate(variables):
            columns_of.setdefault(
                variable if is_proportion[index] else (variable, index), []
            ).append(index)
        for columns in columns_of.values():
            cells = values[:, columns]
            seen = ~np.isnan(cells).all(axis=1, keepdims=True)
            if is_proportion[columns[0]]:  # The last level is "none of these", which is implied.
                seen = np.hstack([cells == 1, seen & ~(cells == 1).any(axis=1, keepdims=True)])
            marks[:, columns] = self._withhold(self._tally(seen))[:, : len(columns)]
        return marks

    def _tally(self, indicators: np.ndarray) -> np.ndarray:
        return self._groups @ (self._pairs @ indicators.astype(np.float32) > 0).astype(np.float32)

    def _withhold(self, counts: np.ndarray) -> np.ndarray:
        """Judge a (groups and one more, levels) table. Return the marks of the groups."""
        sizes = self._sizes[:, 0]
        if self._is_partition:
            return _suppress_groups(counts, sizes)[:-1]
        marks = [
            _suppress_groups(np.array([row, counts[-1] - row]), np.array([size, sizes[-1] - size]))
            for row, size in zip(counts[:-1], sizes[:-1], strict=True)
        ]
        return np.array([pair[0] for pair in marks])


def _suppress_groups(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Hide all of a group whose size is withheld, and of a level whose total is."""
    marks, occupied = np.zeros(counts.shape, dtype=bool), sizes > 0
    table = counts[occupied]
    hidden = suppress(sizes[occupied])[:, None] | suppress(table.sum(axis=0))
    marks[occupied] = suppress(table, hidden)
    return marks


def _summing(targets: np.ndarray, sources: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(targets), np.float32), (targets, sources)), shape=shape)
