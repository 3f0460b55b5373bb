"""Find the numbers with which surveys mark a refusal or a "don't know": 7 and 9, 77, -1.

Such a number may also be an answer. It counts as a code only beyond an end of the answers, and
when values that were really spread out so far would have left some rows in between.
"""

import numpy as np

_ONE_DIGIT = [7, 8, 9]
_LONGER = [
    code
    for digits in range(2, 7)
    for ones in [int("1" * digits)]
    for code in (6 * ones, 7 * ones, 8 * ones, *range(9 * ones - 4, 9 * ones + 1))
]
_HIGH = frozenset([*_ONE_DIGIT, *_LONGER])
_NEGATIVE = [-code for code in [*range(1, 10), *_LONGER]]
_MOST_CODES = 5
_FEWEST_ROWS = 20
_BY_CHANCE = 0.01


def find_survey_codes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Return the codes of a column, given its sorted distinct values and their numbers of rows.

    Codes of the same sort that only later rows may use are included.
    """
    if counts.sum() < _FEWEST_ROWS or (distinct[0] >= 0 and distinct[-1] not in _HIGH):
        return []
    low = int((distinct < 0).sum())
    high = _count_high_codes(distinct[low:], counts[low:])
    end = len(distinct) - high
    has_negative = _are_negative_codes(distinct[:end], counts[:end], low)
    if low and not has_negative:
        low, end = 0, len(distinct) - _count_high_codes(distinct, counts)
    codes = list(_NEGATIVE) if low else []
    if end < len(distinct):
        lowest = distinct[end]
        siblings = sorted(code for code in _HIGH if _digits(code) >= _digits(lowest))
        codes += [code for code in siblings if code >= lowest or code > 1.25 * distinct[end - 1]]
    return [float(code) for code in codes if abs(code) < 10 ** _digits(np.abs(distinct).max())]


def _count_high_codes(distinct: np.ndarray, counts: np.ndarray) -> int:
    for count in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        if _HIGH.issuperset(distinct[-count:].tolist()):
            judge = _end_a_scale if distinct[-count] < 10 else _stand_apart
            if judge(distinct[:-count], counts[:-count], distinct[-count:], counts[-count:].sum()):
                return count
    return 0


def _end_a_scale(answers: np.ndarray, counts: np.ndarray, codes: np.ndarray, rows: int) -> bool:
    """Judge 7, 8 and 9 above a short scale. A lone 7 is kept: it may count days a week."""
    is_scale = answers[0] in (0, 1, 2) and (np.diff(answers) == 1).all()
    if not is_scale or codes[0] - answers[-1] < 2 or codes[-1] == 7:
        return False
    stops_short = 9 in codes and answers[-1] <= 5 and counts[-1] >= 10
    one_digit = codes[codes < 10]
    return stops_short or _is_heaped(len(one_digit), one_digit[-1] - answers[-1], rows)


def _stand_apart(answers: np.ndarray, counts: np.ndarray, codes: np.ndarray, rows: int) -> bool:
    """Judge codes such as 77 and 998."""
    distance, extent = codes[0] - answers[-1], answers[-1] - answers[0]
    if answers[-1] <= 1 and not _are_whole(answers):  # Proportions beside percentages.
        return False
    has_nines = codes[-1] == 10 ** _digits(codes[-1]) - 1
    if distance > extent:
        return rows >= 3 or (has_nines and len(codes) > 1)
    # In a long tail, the answers themselves lie far apart.
    step = np.diff(answers[-4:]).max()
    return has_nines and rows >= 5 and distance >= max(5, 2 * step, 0.15 * extent)


def _are_negative_codes(distinct: np.ndarray, counts: np.ndarray, count: int) -> bool:
    codes, answers, rows = distinct[:count], distinct[count:], counts[:count].sum()
    if not count or len(answers) < 2 or not set(codes.tolist()) <= set(_NEGATIVE):
        return False
    if not _are_whole(answers):  # Real negatives would have decimals too.
        whole_rows = counts[count:][answers == np.rint(answers)].sum()
        return rows >= 3 and _is_heaped(whole_rows + 1, counts[count:].sum() + 1, rows)
    # A scale on both sides of zero, or in steps, as -2, -1, 1, 2 and -5, 0, 5 are.
    is_bipolar = codes[0] == -answers[-1] or (count > 3 and codes[0] > -7)
    if is_bipolar or np.diff(answers).min() > 1:
        return False
    outnumber_zero = (
        answers[0] == 0 and answers[-1] >= 5 and counts[count - 1] > 3 * counts[count] + 5
    )
    return outnumber_zero or _is_heaped(count, answers[0] - codes[0], rows)


def _is_heaped(taken: float, possible: float, rows: int) -> bool:
    """Say whether so many rows would hardly keep to so few of the possible values by chance."""
    return bool((taken / possible) ** rows < _BY_CHANCE)


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all())


def _digits(value: float) -> int:
    return len(str(int(value)))
