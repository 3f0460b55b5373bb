"""Numbers and lists as a sentence or a table cell would have them."""

import math
from collections.abc import Hashable, Iterable, Mapping

from phenotree.tables.cells import level_key

NOT_ESTIMABLE = "not estimable"


def number(value: float) -> str:
    """Write three significant digits, which also keeps any one patient's value from showing."""
    if math.isnan(value):
        return NOT_ESTIMABLE
    rounded = float(f"{value:.3g}")
    if 1000 <= abs(rounded) < 10_000:  # It may be a year.
        return f"{value:.0f}"
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e12 else f"{rounded:.3g}"


def percent(proportion: float) -> str:
    if math.isnan(proportion):
        return NOT_ESTIMABLE
    return (
        f"{proportion:.1%}".replace(".0%", "%")
        if 0.0005 < proportion < 0.095 or 0.99 < proportion < 0.9995
        else f"{abs(proportion):.0%}"
    )


def interval(value: float, low: float, high: float, *, is_proportion: bool = False) -> str:
    if math.isnan(value):
        return NOT_ESTIMABLE
    write = percent if is_proportion else number
    return f"{write(value)} ({write(low)} to {write(high)})"


def p_value(value: float) -> str:
    if math.isnan(value):
        return NOT_ESTIMABLE
    return "<\N{NO-BREAK SPACE}0.001" if value < 0.001 else f"{value:.2g}"


def stated_p(value: float) -> str:
    return f"p {p_value(value)}" if value < 0.001 else f"p = {p_value(value)}"


def resampled_p(value: float, n_null: int) -> str:
    """State a p from null tables. The smallest that their number allows is only a bound."""
    return f"p ≤ {value:.2g}" if value * (n_null + 1) < 1.5 else stated_p(value)


def level_labels(labels: Mapping[str, str], column: Hashable) -> dict[str, str]:
    """Return the labels given as "COLUMN=LEVEL", by the key of each level."""
    prefix = f"{column}="
    return {
        level_key(name.removeprefix(prefix)): label
        for name, label in labels.items()
        if name.startswith(prefix)
    }


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def joined(items: Iterable[object], most: int = 6) -> str:
    """Join as in "a, b and c", cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def unused_columns(reasons: Mapping[Hashable, str]) -> str:
    unused = joined(f"{name} ({why})" for name, why in reasons.items())
    return f"Left out: {unused}." if reasons else ""
