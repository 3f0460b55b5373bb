"""Who is who: columns that identify patients, and patients who are copies of one another."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.tables.cells import as_text, is_missing, is_word

IDENTIFIER = "is an identifier"
MAYBE_IDENTIFIER = "looks like an identifier (name it with --id if it is one, or else set its kind)"

_PERSON = r"(patient|pat|pt|subject|subj|participant|person|case|record|study|chart|folder)"
_NUMBER = r"(id|identifier|no|nr|nbr|num|number|code|ref|key)"
_NAMES_A_PATIENT = re.compile(
    rf"({_PERSON} ?)+({_NUMBER}|name)|patient|subject|participant|[pr]?id|eid|mrn|urn|ssn|u?subjid"
    rf"|(hospital|hosp|nhs|chi|medical record|social security) ?(no|nr|num|number)"
    r"|(full|first|last|given|family|sur|fore)? ?name|initials|e ?mail"
)
_FIXED_FOR_LIFE = re.compile(r"\b(age|sex|gender|birth|dob)\b")
_DATE_OR_RANGE = re.compile(r"[\[(]?\d{1,4}([-/.,:] ?\d| \w|[a-z])")
_FEWEST_PATIENTS, _MANY_LEVELS = 5, 20
# Rows are copies if the table would hold such a twin by chance less often than this.
_CHANCE_OF_A_TWIN, _BEYOND_CHANCE = 0.01, 10


def find_identifiers(
    variables: pd.DataFrame, patients: np.ndarray | None, outcomes: Sequence[pd.Series]
) -> dict[Hashable, str]:
    """Return the columns that single patients out, with the reason to leave each out.

    If there are no `patients`, because no id was named, a column that surely is one is refused:
    its repeated rows would count as separate patients.
    """
    found = {}
    for name, cells in variables.items():
        is_named = bool(_NAMES_A_PATIENT.fullmatch(_plain(name)))
        if not (is_named or _could_identify(cells)):
            continue
        known = ~is_missing(cells)
        levels, values = pd.factorize(cells[known])
        if len(values) < (_FEWEST_PATIENTS if is_named else 2 * _FEWEST_PATIENTS):
            continue
        if patients is not None:
            people = len(np.unique(patients[known]))
            pairs = len(np.unique(levels + len(values) * patients[known]))
            # About one value a patient, whatever the number of visits. Names may be shared.
            is_own = pairs < min(1.5 * people, len(levels)) and len(values) > 0.8 * people
            if is_named or is_own:
                found[name] = IDENTIFIER
        elif len(levels) < 1.1 * len(values):
            found |= {name: IDENTIFIER} if is_named else {}
        elif is_named or _holds_patients(levels, known, variables.drop(columns=name), outcomes):
            raise InputError(
                f"{name!r} looks like a patient's identifier, and its values repeat. Name it with "
                f"--id {name!r} or id={name!r}, so that each patient counts once. If it is none, "
                "ignore it or set its kind."
            )
        elif cells.dtype.kind not in "iuf" and _are_small_groups(levels):
            found[name] = MAYBE_IDENTIFIER
    return found


def merge_copies(variables: pd.DataFrame, patients: np.ndarray) -> np.ndarray:
    """Renumber patients so that those whose rows are the same share a number.

    Rows that agree only in a few coarse variables do so naturally, and stay apart.
    """
    pattern, rows = np.zeros(len(variables), dtype=np.int64), np.arange(len(variables))
    columns = []
    for _, cells in variables.items():
        if cells.dtype == object:
            cells = cells.astype(str)
        if cells.dtype.kind != "f" and cells.is_unique:  # Another id, or a row's number.
            continue
        columns.append(cells)
        levels, values = pd.factorize(cells.iloc[rows], use_na_sentinel=False)
        pattern = pd.factorize(pattern * len(values) + levels)[0]
        is_tied = np.bincount(pattern)[pattern] > 1
        rows, pattern = rows[is_tied], pattern[is_tied]
        if not len(rows):
            return patients
    # Every row gets its pattern, and then every patient the sum of their patterns' hashes.
    patterns = np.arange(len(variables)) + len(variables)
    patterns[rows] = pattern
    _, once, which, repeats = np.unique_all(patterns)
    expected = _twins_expected([cells.iloc[once] for cells in columns], len(once))
    is_unlikely = expected < _CHANCE_OF_A_TWIN
    # A large table holds a few unlikely twins too.
    if (is_unlikely & (repeats > 1)).sum() <= _BEYOND_CHANCE * expected[is_unlikely].sum():
        return patients
    hashes = np.zeros(patients.max() + 1, dtype=np.uint64)
    np.add.at(hashes, patients, pd.util.hash_array(patterns + 1))
    is_distinctive = np.bincount(patients, is_unlikely[which]) > 0
    numbers = np.where(is_distinctive, pd.factorize(hashes)[0], -1 - np.arange(len(hashes)))
    return pd.factorize(numbers[patients])[0]


def _twins_expected(columns: list[pd.Series], count: int) -> np.ndarray:
    """Count the twins that each distinct row would have if its measurements were independent."""
    expected = np.full(count, float(count))
    for cells in columns:
        levels, values = pd.factorize(cells)
        # Findings, grades and commonplace values go together too strongly to count as evidence.
        if len(values) > min(10, count / 2):
            frequency = np.bincount(levels + 1)[levels + 1] / count
            expected *= np.where((levels < 0) | (frequency > 0.25), 1, frequency)
    return expected


def _could_identify(cells: pd.Series) -> bool:
    """Text can, and so can long whole numbers of one length that are not rounded."""
    if cells.dtype.kind not in "iuf":
        texts = [
            as_text(each) if isinstance(each, str) else None for each in cells.dropna().iloc[:50]
        ]
        words = [text for text in texts if is_word(text) and not _DATE_OR_RANGE.match(str(text))]
        return 2 * (
            len(words) + sum(str(text).isdigit() and len(str(text)) > 4 for text in texts)
        ) > len(texts)
    numbers = cells.iloc[:1000].dropna().to_numpy(float)
    return bool(
        len(numbers)
        and 1e5 <= numbers.min() <= numbers.max() < 100 * numbers.min()
        and (numbers % 1 == 0).all()
        and np.mean(numbers % 10 == 0) < 0.5
    )


def _holds_patients(
    levels: np.ndarray, known: np.ndarray, others: pd.DataFrame, outcomes: Sequence[pd.Series]
) -> bool:
    """Say whether small groups of rows each have one age, sex or outcome, far beyond chance."""
    if np.median(np.bincount(levels)) > 50 or np.bincount(levels).max() > 0.15 * len(levels):
        return False
    fixed = [cells for name, cells in others.items() if _FIXED_FOR_LIFE.search(_plain(name))]
    repeats = len(levels) - levels.max() - 1
    for cells in (*fixed, *outcomes):
        codes = pd.factorize(cells[known], use_na_sentinel=False)[0]
        by_chance = repeats * (1 - np.sum((np.bincount(codes) / len(codes)) ** 2))
        if by_chance >= 8 and pd.Series(codes).groupby(levels).nunique().max() == 1:
            return True
    return False


def _are_small_groups(levels: np.ndarray) -> bool:
    """Say whether levels come in short runs, or are many and all rare."""
    sizes = np.bincount(levels)
    in_runs = np.count_nonzero(np.diff(levels)) < len(sizes) and np.median(sizes) <= 12
    is_flat = (
        len(sizes) > _MANY_LEVELS and np.median(sizes) <= 20 and sizes.max() < 0.06 * len(levels)
    )
    return bool(len(sizes) < len(levels) / 2 and (in_runs or is_flat))


def _plain(name: Hashable) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).replace("#", " no")
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
