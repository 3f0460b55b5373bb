"""The flow of patients into and out of an analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from phenotree.manuscript.contents import DOUBLE_COLUMN, SINGLE_COLUMN, Plate
from phenotree.report.theme import INK, new_figure, themed, wrapped
from phenotree.stats.disclosure import WITHHELD, count_text, is_small, suppress
from phenotree.tables.cohort import Cohort

_MOST_IN_A_ROW = 4


def flow_counts(
    cohort: Cohort, exclusions: Mapping[str, np.ndarray], groups: Mapping[str, np.ndarray]
) -> tuple[dict[str, str], str, dict[str, str]]:
    """Write how many are excluded for each reason, how many are left, and how many in each group.

    Masks are of rows. A patient goes by their first visit, and counts under the first that fits.
    """
    first, masks = cohort.first_rows, [*exclusions.values(), *groups.values()]
    counts = np.bincount(np.argmax(masks, axis=0)[first], minlength=len(masks))
    hidden, cut = suppress(counts), len(exclusions)
    texts = [WITHHELD if hide else f"{n:,}" for n, hide in zip(counts, hidden, strict=True)]
    # The number who are left is one more total, which must not give a withheld cell away.
    sides = [(counts[part], hidden[part]) for part in (slice(cut), slice(cut, None))]
    is_telling = any(marks.sum() == 1 or is_small(side[marks].sum()) for side, marks in sides)
    left = int(counts[cut:].sum())
    may_show = not (is_telling and counts[:cut].any()) or is_small(len(first) - left)
    excluded, kept = (
        {
            name: text
            for name, text, n in zip(names, texts[start:], counts[start:], strict=False)
            if n
        }
        for names, start in ((exclusions, 0), (groups, cut))
    )
    return excluded, count_text(left, len(first)) if may_show else WITHHELD, kept


@themed()
def flow_plate(
    cohort: Cohort,
    exclusions: Mapping[str, np.ndarray],
    groups: Mapping[str, np.ndarray],
    kept: str = "Analysed",
) -> Plate:
    """Draw the flow. The first of `exclusions` or `groups` that marks a patient counts them."""
    excluded, left, sizes = flow_counts(cohort, exclusions, groups)
    boxes = [f"{wrapped(name, 22, 3)}\n(n = {size})" for name, size in sizes.items()]
    if len(boxes) > _MOST_IN_A_ROW:
        boxes = ["\n".join(f"{wrapped(name, 80)} (n = {size})" for name, size in sizes.items())]
    reasons = [f"{wrapped(why, 24, 3)}\n(n = {size})" for why, size in excluded.items()]
    is_wide = len(sizes) > 2
    # In inches from the top.
    middle = 0.95 + 0.14 * max(2, sum(each.count("\n") + 1 for each in reasons))
    height = middle + 0.75 + 0.14 * max(each.count("\n") + 1 for each in boxes)
    figure, axes = new_figure(height, DOUBLE_COLUMN if is_wide else SINGLE_COLUMN)
    axes.set(xlim=(0, 1), ylim=(height, 0))
    axes.set_axis_off()
    spine = 0.5 if is_wide or not reasons else 0.27
    has_visits = len(cohort) > cohort.n_patients
    title = "Distinct patients" if cohort.n_copies else "Patients in the table"
    records = f"; {len(cohort):,} records" * (has_visits and not cohort.n_copies)
    top = _box(axes, spine, 0.05, f"{title}\n(n = {len(cohort.first_rows):,}{records})")
    centre = _box(axes, spine, middle, f"{kept}\n(n = {left})")
    _arrow(axes, (0.5, 0), top, (0.5, 1), centre)
    if reasons:
        side = _box(axes, 0.76, 0.5, "\n".join(["Excluded", *reasons]))
        _arrow(axes, (spine, 0.5), ("axes fraction", side), (0, 0.5), side)
    for place, text in enumerate(boxes):
        below = _box(axes, (place + 0.5) / len(boxes), middle + 0.7, text)
        _arrow(axes, (0.5, 0), centre, (0.5, 1), below)
    return Plate("Flow of patients.", figure)


def _box(axes: Axes, x: float, y: float, text: str) -> Any:
    frame = {"boxstyle": "square,pad=0.4", "facecolor": "white", "edgecolor": INK, "lw": 0.7}
    return axes.text(x, y, text, ha="center", va="top", size=8, bbox=frame).get_bbox_patch()


def _arrow(
    axes: Axes, start: tuple[float, float], origin: Any, end: tuple[float, float], target: Any
) -> None:
    """Join two boxes. The ends are given as proportions of each."""
    style = {"arrowstyle": "-|>", "color": INK, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
    arrow = axes.annotate("", end, start, xycoords=target, textcoords=origin, arrowprops=style)
    arrow.set(in_layout=False, zorder=4)
