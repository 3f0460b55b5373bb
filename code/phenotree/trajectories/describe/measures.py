"""Variables as quantities that can be averaged in their own units."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phenotree.report.wording import NOT_ESTIMABLE, interval, level_labels, number, percent
from phenotree.stats.disclosure import WITHHELD
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cells import YES, level_key
from phenotree.tables.schema import Column

_DEMOGRAPHIC = re.compile(
    r"(patient |pt |num |fac |is |baseline )?(age|sex|gender|male|female)( .*)?"
    r"|(study |fac )?(site|cent(re|er)|hospital|clinic|institution|batch)( (id|no|code|name))?"
)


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

    def write(self, mean: float) -> str:
        """Write a mean as a percentage, an amount, or the grade or two that it lies between."""
        if not self.grades:
            return percent(mean) if self.is_proportion else number(mean)
        if np.isnan(mean):
            return NOT_ESTIMABLE
        nearest = np.rint(np.clip([mean - 0.25, mean + 0.25], 0, len(self.grades) - 1))
        return "/".join(dict.fromkeys(self.grades[int(code)] for code in nearest))

    def write_interval(self, mean: float, low: float, high: float) -> str:
        if self.grades:
            return self.write(mean)
        return interval(mean, low, high, is_proportion=self.is_proportion)


def measures_of(
    column: Column,
    codes: np.ndarray,
    label: str,
    role: str,
    patients: np.ndarray,
    labels: Mapping[str, str] | None = None,
) -> Iterator[Measure]:
    """Yield one measure for a column, or one for each level of a nominal column.

    In `labels`, "COLUMN=LEVEL" names a level, and "COLUMN=high" or "COLUMN=low" an amount's end.
    """
    subject = subject_of(column.name, label)
    words = level_labels(labels or {}, column.name)

    def is_common(code: int) -> bool:
        """A level that few patients share might identify them, so it is never named."""
        return len(np.unique(patients[codes == code])) >= FEWEST_PATIENTS

    def name_of(code: int) -> str:
        level = column.levels[code]
        return words.get(level_key(level), str(level)) if is_common(code) else WITHHELD

    def phrase_of(code: int) -> str:
        is_labelled = level_key(column.levels[code]) in words
        return name_of(code) if is_labelled else _level_phrase(subject, name_of(code))

    if column.kind == "binary":
        if level_key(column.levels[1]) in YES:
            opposite = "female" if subject == "male sex" else f"no {subject}"
            phrases = (subject, opposite.removeprefix("no no "))
            yield Measure(column.name, label, codes, True, role, phrases)
        else:
            phrases = (phrase_of(1), phrase_of(0))
            yield Measure(column.name, f"{label}: {name_of(1)}", codes, True, role, phrases)
    elif column.kind == "nominal":
        named = range(len(column.levels) - bool(column.pooled))
        for code in filter(is_common, named):
            values = np.where(np.isnan(codes), np.nan, codes == code)
            phrases = (phrase_of(code), "")
            yield Measure(column.name, f"{label}: {name_of(code)}", values, True, role, phrases)
    else:
        is_age = subject.casefold() in ("age", "num_age")
        phrases = ("older", "younger") if is_age else (f"high {subject}", f"low {subject}")
        grades = (
            [name_of(code) for code in range(len(column.levels))] if column.span is None else []
        )
        if grades and not is_age:
            phrases = (f"more {subject}", f"less {subject}")
        phrases = (words.get("high", phrases[0]), words.get("low", phrases[1]))
        yield Measure(column.name, label, column.amounts(codes), False, role, phrases, grades)


def subject_of(column: Hashable, label: str) -> str:
    """Return a label as a sentence has it, without its unit. A column's name keeps its capitals."""
    subject = re.sub(r"\s*[(\[].*[)\]]$", "", label)
    return subject if label == str(column) else in_sentence(subject)


def _level_phrase(subject: str, level: str) -> str:
    speaks_for_itself = re.search(r"(?i)sex|gender|diagnosis$|disease", subject) and len(level) > 2
    return in_sentence(level) if speaks_for_itself else f"{subject} {level}"


def is_demographic(name: Hashable) -> bool:
    """Say whether a column is called age, sex or site."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return bool(_DEMOGRAPHIC.fullmatch(" ".join(re.findall(r"[^\W_]+", spaced.casefold()))))


def in_sentence(label: str) -> str:
    """Lower the capitals that only start words, and keep those of abbreviations and of "Na"."""
    return re.sub(
        r"\b([A-Z](?=[a-z]{2,}\b)|(On|In|No)(?= ))", lambda capital: capital[0].lower(), label
    )
