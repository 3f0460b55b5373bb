import numpy as np
import pytest

from phenotree.stats.disclosure import Grouping, counts_text, proportion_text, revealing_moments


def is_derivable(target, known):
    """Say whether a sum of cells is a linear combination of sums that the reader knows."""
    rank = np.linalg.matrix_rank
    return rank(np.array([*known, target], dtype=float)) == rank(np.array(known, dtype=float))


@pytest.mark.parametrize("seed", range(150))
def test_no_small_count_follows_from_what_is_shown(seed):
    rng = np.random.default_rng(seed)
    n_groups, n_levels, size = rng.integers(2, 7), rng.integers(2, 6), rng.integers(15, 500)
    group, level = (rng.choice(n, size, p=rng.dirichlet([1] * n)) for n in (n_groups, n_levels))
    n_shown = n_levels - seed % 2  # The last level may go without saying.
    values = np.equal.outer(level, range(n_shown)) * 1.0
    cell_group, cell_level = np.indices((n_groups, n_levels)).reshape(2, -1)
    counts = np.bincount(group * n_levels + level, minlength=n_groups * n_levels)

    everyone, known = cell_group >= 0, []
    for member, cells in (
        (np.ones((1, size)), [everyone]),
        (np.equal.outer(range(n_groups), group), np.equal.outer(range(n_groups), cell_group)),
    ):
        grouping = Grouping(member, np.arange(size))
        hidden = grouping.hidden(values, [True] * n_shown, ["x"] * n_shown)
        known += [cells[index] for index in np.flatnonzero(~grouping.hidden_sizes)]
        known += [cells[row] & (cell_level == column) for row, column in np.argwhere(~hidden)]
    sums = [*np.eye(len(counts)), *cells, *np.equal.outer(range(n_levels), cell_level)]
    assert not any(is_derivable(each, known) for each in sums if 0 < counts @ each < 5)


def test_large_counts_are_all_shown():
    member = np.equal.outer(range(3), np.arange(60) % 3)
    values = (np.arange(60) < 30)[:, None] * 1.0
    assert not Grouping(member, np.arange(60)).hidden(values, [True], ["x"]).any()


def test_counts_are_of_patients_and_not_of_rows():
    values, patients = (np.arange(200) < 30)[:, None] * 1.0, np.arange(200) // 10
    assert Grouping(np.ones((1, 200)), patients).hidden(values, [True], ["x"]).all()


def test_a_group_that_overlaps_others_is_set_against_its_rest():
    member = np.array([np.arange(50) < 48, np.arange(50) < 20])
    assert Grouping(member, np.arange(50)).hidden_sizes.tolist() == [True, False]


def test_counts_in_words():
    assert counts_text([11, 5, 2, 0]) == ["11", "withheld", "withheld", "0"]
    written = [proportion_text(count, 25) for count in (0, 1, 10, 24, 25)]
    assert written == ["0%", "under 5", "40%", "all but under 5", "100%"]


def test_no_step_of_a_curve_is_a_small_count():
    events, moments = np.random.default_rng(0).exponential(size=43), np.linspace(0, 4, 80)
    shown = (events <= moments[~revealing_moments(events, moments), None]).sum(axis=1)
    assert len(set(shown)) > 5
    assert not set(np.diff([*shown, 43])) & {1, 2, 3, 4}
