"""A cohort made ready for the studies that predict one yes/no label."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phenotree.core.errors import InputError
from phenotree.stats.disclosure import is_small
from phenotree.tables.cohort import Cohort

_CENSORED_EARLY = (
    "Rows censored before the horizon have no label, so positives are over-represented. "
    "That affects every model alike, but the scores are not those of the cohort."
)


@dataclass(frozen=True)
class Labelled:
    """The rows of a cohort whose first outcome is known, by the horizon if there is one."""

    cohort: Cohort
    labels: np.ndarray
    #: How the outcome was read, with its counts, and what to call the label in a report.
    reading: str
    title: str
    #: Before any row was left out: the rows, and the patients without and with the event.
    n_rows_read: int
    patients_read: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, names: Mapping[str, str] | None = None) -> Self:
        """Take the label from a cohort. `names` gives what to call its columns."""
        if not cohort.endpoints:
            raise InputError("This needs a yes/no label. Name one with --outcome or label.")
        endpoint = cohort.endpoints[0]
        if not endpoint.outcome.is_event:
            raise InputError(
                f"The label {endpoint.outcome.name!r} is not binary. Name the positive levels, "
                "as in --outcome COL=LEVEL or positive=[...]."
            )
        values, ever = endpoint.observe()[0], endpoint.values
        known, title = ~np.isnan(values), endpoint.title(names or {})
        if len(np.unique(values[known])) < 2:
            raise InputError(f"The label “{title}” has one class only. It needs two.")
        reading = cohort.reading(names)
        if endpoint.times is not None and (~known & (endpoint.times >= 0) & (ever == 0)).any():
            reading += f" {_CENSORED_EARLY}"
        patients = _patients_by_class(cohort, ever)
        return cls(cohort.take(known), values[known] == 1, reading, title, len(cohort), patients)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, cohort=self.cohort.take(rows), labels=self.labels[rows])

    def screened(self) -> Self:
        """Leave out for good the columns that are no variables, whatever a fold makes of them."""
        schema = self.cohort.schema
        usable = replace(
            self.cohort, names=schema.names, identifiers=schema.left_out, known_schema=schema
        )
        return replace(self, cohort=usable)

    @property
    def groups(self) -> np.ndarray:
        return self.cohort.groups

    @property
    def variables(self) -> list[Hashable]:
        return self.cohort.schema.names

    @property
    def n_left_out(self) -> int:
        return self.n_rows_read - len(self)

    @property
    def remainders(self) -> np.ndarray:
        """How far each class here is from its count in `reading`, as a reader could work out."""
        return self.patients_read - _patients_by_class(self.cohort, self.labels)

    @property
    def has_small_remainder(self) -> bool:
        """Whether the totals here, set against those of `reading`, would give a count under 5."""
        remainders = self.remainders
        return bool(is_small(np.abs([self.n_left_out, remainders.sum(), *remainders])).any())

    @property
    def size_text(self) -> str:
        """The number of rows, unless it would give away how very few were left out."""
        is_few = is_small(np.abs([self.n_left_out, self.remainders.sum()])).any()
        return "the labelled" if is_few else f"{len(self):,}"


def _patients_by_class(cohort: Cohort, values: np.ndarray) -> np.ndarray:
    return np.array([len(np.unique(cohort.patients[values == side])) for side in (0, 1)])
