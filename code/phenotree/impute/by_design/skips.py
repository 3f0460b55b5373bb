"""A rule by which a variable has no value, and the cells that such rules cover."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phenotree.storage.archive import storable
from phenotree.tables.schema import Schema

#: Of the rows that should have no value, so many may have one through a slip.
SLIPS = 0.02
#: Elsewhere a variable must be recorded this often, or its absence says little.
USUALLY = 0.5
FEWEST_ROWS = 5
BY_CHANCE = 1e-5


@storable("Skip", "column gate levels time until visit later")
@dataclass(frozen=True)
class Skip:
    """Where a blank in one variable is by design. Variables go by their place in the schema."""

    column: int
    #: The variable that decides, and those of its codes at which `column` does not apply.
    gate: int | None = None
    levels: Sequence[float] = ()
    #: The time of death, which must be no later than `until`, or than the row's own `visit`.
    time: int | None = None
    until: float = 0.0
    visit: int | None = None
    #: Variables that must be blank too: the later visits, if the time of death is unknown.
    later: Sequence[int] = ()

    def covers(self, schema: Schema, codes: np.ndarray, gates: np.ndarray) -> np.ndarray:
        """Mark the rows that the rule covers. `gates` is `codes`, imputed or not."""
        rows = np.isnan(codes[:, list(self.later)]).all(axis=1)
        if self.gate is not None:
            rows &= np.isin(gates[:, self.gate], self.levels)
        if self.time is not None:
            time = amounts(schema, codes, self.time)
            until = self.until if self.visit is None else amounts(schema, codes, self.visit)
            # Without a gate, only the dead have a time. With one, it may just be unknown.
            rows &= time <= until if self.gate is None else ~(time > until)
        return rows

    def reason(self, schema: Schema) -> str:
        if self.time is not None:
            return f"after death, by {schema.names[self.time]!r}"
        if self.gate is None:
            return "wherever it is blank, since only the dead have it"
        gate = schema.columns[self.gate]
        levels = " or ".join(
            f"{level:g}" if isinstance(level, float) else str(level)
            for level in gate.decode(np.array(self.levels))
        )
        return f"where {gate.name!r} is {levels}" + ", and no later visit was made" * bool(
            self.later
        )


def amounts(schema: Schema, codes: np.ndarray, index: int) -> np.ndarray:
    return schema.columns[index].amounts(codes[:, index])


def skipped_cells(
    skips: Sequence[Skip], schema: Schema, codes: np.ndarray, imputed: np.ndarray
) -> np.ndarray:
    """Mark the missing cells that are so by design. A missing gate counts as it was imputed."""
    skipped, missing = np.zeros(codes.shape, dtype=bool, order="F"), np.isnan(codes)
    for skip in skips:
        skipped[:, skip.column] |= skip.covers(schema, codes, imputed) & missing[:, skip.column]
    # A question that follows from a skipped one was skipped too, however long the chain.
    count = 0
    while count < (count := int(skipped.sum())):
        for skip in skips:
            if skip.gate is not None:
                skipped[:, skip.column] |= skipped[:, skip.gate] & missing[:, skip.column]
    return skipped
