"""The predictors' side of a model: a term for each amount, and for each level but a reference."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phenotree.core.errors import InputError, listing, unknown_name
from phenotree.core.limits import check_count
from phenotree.impute.multiple.design import Variable
from phenotree.regression.response import as_recorded
from phenotree.tables.cells import YES, level_key
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import find_column
from phenotree.tables.kinds import describe_column
from phenotree.tables.roles import Names, as_list
from phenotree.tables.schema import Column

MOST_TERMS = 200


@dataclass(frozen=True)
class Term:
    #: As the results are indexed: "crp", "smoker" or "stage=III".
    name: Hashable
    #: Its predictor's place among the predictors.
    predictor: int
    #: The code of the level that it sets against the reference. An amount has none.
    level: int | None


@dataclass(frozen=True)
class Predictor:
    column: Column
    #: For each row: the amount, or the code of the level. NaN is missing.
    values: np.ndarray
    #: The code of the reference level. An amount has none.
    reference: int | None = None

    @classmethod
    def of(cls, cohort: Cohort, name: Hashable, reference: object = None) -> Self:
        """Take numbers as amounts, unless they have two values or a reference is stated."""
        column, cells = _column(cohort, name), cohort.column(name)
        codes = column.encode(cells)
        if reference is not None:
            return cls(column, codes, _code_of(column, reference))
        if column.span is not None and column.kind != "binary":
            return cls(column, as_recorded(column, column.amounts(codes), cells))
        commonest = np.bincount(codes[~np.isnan(codes)].astype(int)).argmax()
        return cls(column, codes, int(commonest) if column.kind == "nominal" else 0)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.column, self.values[rows], self.reference)

    @property
    def name(self) -> Hashable:
        return self.column.name

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values)

    @property
    def variable(self) -> Variable:
        return Variable(self.values, 0 if self.reference is None else len(self.column.levels))

    @property
    def contrasts(self) -> list[int | None]:
        if self.reference is None:
            return [None]
        present = np.unique(self.values[~self.missing]).astype(int).tolist()
        return [code for code in present if code != self.reference]

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the column's name alone says what its one term stands for."""
        levels = self.column.levels
        return len(levels) == 2 and self.reference == 0 and level_key(levels[1]) in YES

    def level_name(self, code: int) -> str:
        is_pooled = self.column.pooled and code == len(self.column.levels) - 1
        return "other" if is_pooled else str(self.column.levels[code])


def read_predictors(
    cohort: Cohort, names: Names, reference: Mapping[Any, Any] | None
) -> list[Predictor]:
    found = list(dict.fromkeys(find_column(cohort.table, name) for name in as_list(names)))
    if not found:
        raise InputError(
            "Name the predictors, with --predictor COL for each, or predictors=[...]. "
            f"Choose from {listing(cohort.names)}."
        )
    if not isinstance(reference, Mapping | None):
        raise InputError('reference must pair predictors with levels, as in {"stage": "I"}.')
    stated = {find_column(cohort.table, name): level for name, level in (reference or {}).items()}
    if others := stated.keys() - found:
        raise InputError(
            f"A reference level is given for {listing(others)}, which is no predictor."
        )
    return [Predictor.of(cohort, name, stated.get(name)) for name in found]


def terms_of(predictors: Sequence[Predictor]) -> list[Term]:
    terms = []
    for index, each in enumerate(predictors):
        for level in each.contrasts:
            is_plain = level is None or each.is_yes_or_no
            name = each.name if is_plain else f"{each.name}={each.level_name(level or 0)}"
            terms.append(Term(name, index, level))
    check_count(len(terms), MOST_TERMS, "terms", "Choose fewer predictors.")
    return terms


def design_matrix(terms: Sequence[Term], values: Sequence[np.ndarray]) -> np.ndarray:
    """Return a column for each term, from the `values` of each predictor."""
    columns = [
        values[term.predictor] if term.level is None else values[term.predictor] == term.level
        for term in terms
    ]
    return np.array(columns, dtype=float).T


def _column(cohort: Cohort, name: Hashable) -> Column:
    role = cohort.roles.get(name)
    if role == "visit":
        found = describe_column(cohort.column(name), cohort.kinds.get(name))
    elif role not in (None, "described"):
        raise InputError(f"Column {name!r} is given as both {role} and predictor.")
    elif name in cohort.identifiers:
        found = cohort.identifiers[name]
    else:
        found = cohort.schema.left_out.get(name) or cohort.schema[name]
    if isinstance(found, str):
        raise InputError(f"{name!r} cannot be a predictor: it {found}.")
    return found


def _code_of(column: Column, level: object) -> int:
    if column.kind == "continuous":
        raise InputError(
            f"{column.name!r} holds amounts, so it has no reference level. If they are codes, "
            f"add kinds={{{column.name!r}: 'nominal'}}."
        )
    keys = [level_key(each) for each in column.levels]
    if isinstance(level, list) or level_key(level) not in keys:
        raise unknown_name(f"single level, of {column.name!r}, called", level, column.levels)
    return keys.index(level_key(level))
