"""The one exception that phenotree raises for a problem with a user's input."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import cast


class InputError(ValueError):
    """A file, table or option cannot be used. The message names the cause and what to do.

    Examples
    --------
    >>> import phenotree as pt
    >>> try:
    ...     pt.datasets.load("suport2")
    ... except pt.InputError as error:
    ...     print(error)
    There is no data set 'suport2'. Did you mean 'support2'?
    """


def unknown_name(what: str, name: object, known: Iterable[object]) -> InputError:
    """Build the error for a name that is not among `known`, pointing to the nearest one."""
    spellings = {str(option).casefold(): str(option) for option in known}
    if nearest := get_close_matches(str(name).casefold(), spellings, n=1):
        return InputError(f"There is no {what} {name!r}. Did you mean {spellings[nearest[0]]!r}?")
    return InputError(f"There is no {what} {name!r}. Choose from {listing(spellings.values())}.")


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def check_number(
    name: str, value: object, low: float, high: float = inf, *, whole: bool = False
) -> None:
    """Refuse an option that is not a finite number from `low` to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= cast(float, value) <= high and value != inf):
        limits = f", {low:g} or more" if high == inf else f" from {low:g} to {high:g}"
        raise InputError(f"{name} must be a {'whole ' * whole}number{limits}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse an option that is none of `choices`."""
    if not any(value == choice for choice in choices):
        raise unknown_name(name, value, choices)
