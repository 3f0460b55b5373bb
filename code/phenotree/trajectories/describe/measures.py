"""Variables as quantities that can be averaged in their own units."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from phenotree.stats.disclosure import WITHHELD
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cells import YES, level_key
from phenotree.tables.schema import Column


@dataclass(frozen=True, eq=False)
class Measure:
    """A variable's amount, or whether it is at one level, for every row."""

    column: Hashable
    label: str
    values: np.ndarray = field(repr=False)
    #: Whether the values are 0 or 1, so that their mean is a proportion.
    is_proportion: bool
    #: "variable" shapes the tree; "described" and "outcome" do not.
    role: str
    #: What to call patients who are high on it, and those who are low. Either may be empty.
    phrases: tuple[str, str] = ("", "")
    #: The names of level numbers, for a graded variable whose levels are text.
    grades: Sequence[str] = ()
    #: Allow for censoring.
    weights: np.ndarray | None = field(default=None, repr=False)


def measures_of(
    column: Column, codes: np.ndarray, label: str, role: str, patients: np.ndarray
) -> Iterator[Measure]:
    """Yield one measure for a column, or one for each level of a nominal column."""
    subject = in_sentence(re.sub(r"\s*[(\[].*[)\]]$", "", label))

    def is_common(code: int) -> bool:
        """A level that few patients share might identify them, so it is never named."""
        return len(np.unique(patients[codes == code])) >= FEWEST_PATIENTS

    def name_of(code: int) -> str:
        return str(column.levels[code]) if is_common(code) else WITHHELD

    if column.kind == "binary":
        if level_key(column.levels[1]) in YES:
            opposite = "female" if subject == "male sex" else f"no {subject}"
            phrases = (subject, opposite.removeprefix("no no "))
            yield Measure(column.name, label, codes, True, role, phrases)
        else:
            phrases = (_level_phrase(subject, name_of(1)), _level_phrase(subject, name_of(0)))
            yield Measure(column.name, f"{label}: {name_of(1)}", codes, True, role, phrases)
    elif column.kind == "nominal":
        named = range(len(column.levels) - bool(column.pooled))
        for code in filter(is_common, named):
            values = np.where(np.isnan(codes), np.nan, codes == code)
            phrases = (_level_phrase(subject, name_of(code)), "")
            yield Measure(column.name, f"{label}: {name_of(code)}", values, True, role, phrases)
    else:
        is_age = subject in ("age", "num_age")
        phrases = ("older", "younger") if is_age else (f"high {subject}", f"low {subject}")
        grades = (
            [name_of(code) for code in range(len(column.levels))] if column.span is None else []
        )
        if grades and not is_age:
            phrases = (f"more {subject}", f"less {subject}")
        yield Measure(column.name, label, column.amounts(codes), False, role, phrases, grades)


def _level_phrase(subject: str, level: str) -> str:
    speaks_for_itself = re.search(r"(?i)sex|gender|diagnosis$|disease", subject) and len(level) > 2
    return in_sentence(level) if speaks_for_itself else f"{subject} {level}"


def in_sentence(label: str) -> str:
    """Lower the capitals that only start words, and keep those of abbreviations."""
    return re.sub(r"\b[A-Z](?=[a-z]+\b)", lambda capital: capital[0].lower(), label)
