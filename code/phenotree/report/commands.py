"""Commands that a report can hand to its reader, ready for a shell."""

import shlex
from collections.abc import Hashable, Iterable

from phenotree.tables.cohort import Cohort


def regression_command(cohort: Cohort, predictors: Iterable[Hashable], *more: str) -> str:
    """Return the command that fits a pooled model to the cohort's outcome, with its roles."""
    outcome = cohort.endpoints[0].outcome
    flags = [("outcome", f"{outcome.name}={level}") for level in outcome.events]
    flags += [(role, str(name)) for role in ("time", "id", "visit") for name in cohort.named(role)]
    flags += [("predictor", str(name)) for name in predictors]
    words = [word for flag, value in flags for word in (f"--{flag}", value)]
    return f"python run_all.py --table FILE --analysis regression {shlex.join([*words, *more])}"
