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
    return marks.reshape(np.shape(counts))


def _cover(counts: np.ndarray, hidden: np.ndarray) -> bool:
    """Withhold the smallest other cell of a line, if its total would give the hidden ones away."""
    held = counts[hidden]
    spare = np.flatnonzero(~hidden & (counts > 0))
    is_exposed = held.any() and (np.count_nonzero(held) < 2 or held.sum() < FEWEST_PATIENTS)
    if is_exposed and len(spare):
        hidden[spare[counts[spare].argmin()]] = True
    return bool(is_exposed and len(spare))


class Grouping:
    """Groups of rows, such as stages, subtypes or nodes, and what a report may say of each.

    `membership` is (groups, rows). Counts are of distinct `patients`. Groups that share no row are
    taken to add up to a total that the reader knows. Others are each set against their own rest.
    """

    def __init__(self, membership: Membership, patients: np.ndarray) -> None:
        member = sparse.csr_array(membership.astype(bool))
        self._count, held = member.shape[0], member.sum(axis=0)
        self._is_partition = held.max(initial=0) <= 1
        rests = (held == 0)[None] if self._is_partition else ~member.toarray()
        member = sparse.vstack([member, sparse.csr_array(rests)], format="coo")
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
        """Judge the counts of each level in the groups and their rests. Mark the groups'."""
        sizes, size = self._sizes[:, 0], self._count
        tables = (
            [np.arange(size + 1)] if self._is_partition else np.arange(2 * size).reshape(2, -1).T
        )
        marks = np.zeros(counts.shape, dtype=bool)
        for rows in tables:
            table = counts[rows]
            # A level that is withheld overall must not be the sum of its groups, nor the reverse.
            hidden = suppress(sizes[rows])[:, None] | suppress(table.sum(axis=0))
            marks[rows] = suppress(table, hidden) & (sizes[rows] > 0)[:, None]
        return marks[:size]


def _summing(targets: np.ndarray, sources: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(targets), np.float32), (targets, sources)), shape=shape)
