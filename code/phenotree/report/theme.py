"""One look for every figure: fit for print, and safe for colour-blind readers."""

import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1f2933", "#7b8794", "#e4e7eb"
# Okabe and Ito's colours, then Paul Tol's muted ones.
_PALETTE = [
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#332288",
    "#999933", "#882255", "#44aa99", "#661100", "#ddcc77", "#aa4499", "#117733",
]  # fmt: skip
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
WIDTH = 9.0
#: The label of a figure that has nothing to show.
NOTICE = "notice"

_RC: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # Column names and levels may hold "$".
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "savefig.dpi": 160,
    "svg.fonttype": "none",
    "svg.hashsalt": "phenotree",
}


def themed() -> Any:
    """Apply the theme, as a decorator or in a `with`, without changing the user's own settings."""
    return matplotlib.rc_context(_RC)


def colour(index: int) -> str:
    return _PALETTE[index % len(_PALETTE)]


def new_figure(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots()


def new_grid(
    count: int,
    columns: int = 3,
    panel_height: float = 2.2,
    extra_height: float = 0.5,
    **shared: Any,
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels, filled row by row."""
    columns = min(columns, max(count, 1))
    rows = -(-max(count, 1) // columns)
    figure = Figure(figsize=(WIDTH, rows * panel_height + extra_height), layout="constrained")
    panels = np.ravel(figure.subplots(rows, columns, **shared)).tolist()
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def short(text: object, width: int = 38) -> str:
    """Fit a label on one line. Its middle goes, since long names tend to differ at the end."""
    line, tail = " ".join(str(text).split()), 2 * width // 5
    return line if len(line) <= width else f"{line[: width - tail - 1]}…{line[-tail:]}"


def wrapped(text: object, width: int = 32, lines: int = 2) -> str:
    """Fit a label on a few lines."""
    parts = textwrap.wrap(str(text), width)
    return "\n".join([*parts[: lines - 1], short(" ".join(parts[lines - 1 :]), width)]).strip()


def notice(text: str) -> Figure:
    """Return a figure that only says why there is nothing to draw."""
    figure, axes = new_figure(0.5)
    figure.set_label(NOTICE)
    not_estimable(axes, text)
    axes.set_axis_off()
    return figure


def not_estimable(axes: Axes, why: str = "Not estimable") -> None:
    axes.text(0.5, 0.5, why, color=MUTED, ha="center", va="center", transform=axes.transAxes)
