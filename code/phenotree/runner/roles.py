"""Turn the flags that give columns their roles into the parameters of a study's notebooks."""

import re
from collections.abc import Mapping
from typing import Any

from phenotree.core.errors import InputError
from phenotree.runner.steps import settable
from phenotree.runner.studies import Study

# What notebooks call a flag's role, where that is not just its name.
_PARAMETERS = {
    "id": ("id", "group"),
    "outcome": ("outcomes", "label"),
    "predictor": ("predictors",),
}
# A column's name may hold "=" within brackets, or in "<=" or ">=".
_COLUMN_AND_LEVEL = re.compile(r"((?:\(.*?\)|\[.*?\]|[<>]=|[^=])++)=(.+)")


def role_parameters(flags: Mapping[str, Any], studies: list[Study]) -> dict[str, Any]:
    """Return the parameters that `flags` set, and refuse a flag that no notebook would read."""
    given = {flag: value for flag, value in flags.items() if value not in (None, [])}
    if not given:
        return {}
    if len(studies) != 1:
        raise InputError(
            "Column roles, such as --id and --outcome, need --table or one named study."
        )
    known = settable(studies[0])
    parameters: dict[str, Any] = {}
    names = {flag: known.keys() & _PARAMETERS.get(flag, [flag]) for flag in flags}
    for flag, value in given.items():
        if not names[flag]:
            taken = ", ".join(f"--{other}" for other in flags if names[other])
            raise InputError(
                f"The notebooks of {studies[0].name} do not take --{flag}. "
                f"Of the column roles, they take {taken or 'none'}."
            )
        parameters |= dict.fromkeys(names[flag], _parse(flag, value))
    return parameters


def _parse(flag: str, value: Any) -> Any:
    match flag, value:
        case "time", [column]:
            return column
        case "time", [_, _, _, *_]:
            raise InputError(
                "--time takes one column of follow-up times, or two of dates: the start and "
                f"the end. It was given {len(value)}."
            )
        case "horizon", float() if value.is_integer():
            return int(value)
        case "reference", _:
            return _reference_levels(value)
    return value


def _reference_levels(pairs: list[str]) -> dict[str, str | list[str]]:
    levels: dict[str, list[str]] = {}
    for pair in pairs:
        if not (parts := _COLUMN_AND_LEVEL.fullmatch(pair.strip())):
            raise InputError(f"--reference takes COL=LEVEL, as in group=control, not {pair!r}.")
        levels.setdefault(parts[1].strip(), []).append(parts[2].strip())
    return {column: named if len(named) > 1 else named[0] for column, named in levels.items()}
