"""Draw causal graphs, with causes to the left of their effects."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phenotree.causal.graph import CausalGraph
from phenotree.report.theme import FAINT, INK, MUTED, new_grid, themed, wrapped


@themed()
def draw_graph(graph: CausalGraph | Mapping[str, CausalGraph]) -> Figure:
    """Draw a graph, or several under their titles. A selection is a square, dashed box.

    Parameters
    ----------
    graph
        A graph, or a dict of them by title.

    Examples
    --------
    >>> import phenotree as pt
    >>> graph = pt.causal.CausalGraph(smoker=pt.causal.Bernoulli(0.5))
    >>> len(pt.causal.draw_graph({"Clinic": graph, "Public": graph}).axes)
    2
    """
    graphs = {"": graph} if isinstance(graph, CausalGraph) else graph
    places = {title: _places(one) for title, one in graphs.items()}
    tallest = max(np.ptp([y for _, y in some.values()]) for some in places.values())
    figure, panels = new_grid(len(graphs), 2, 1.1 + 0.6 * tallest, 0.2)
    for axes, (title, one) in zip(panels, graphs.items(), strict=True):
        _draw(axes, one, places[title])
        axes.set_title(title)
    return figure


def _places(graph: CausalGraph) -> dict[str, tuple[int, float]]:
    """Put each node a column beyond its last parent, and near its parents' height."""
    depths: dict[str, int] = {}
    for name, node in graph.nodes.items():
        depths[name] = max((depths[parent] + 1 for parent in node.parents), default=0)
    places: dict[str, tuple[int, float]] = {}
    for depth in range(max(depths.values(), default=-1) + 1):
        pull = {
            name: np.mean([places[parent][1] for parent in graph.nodes[name].parents] or [0])
            for name in depths
            if depths[name] == depth
        }
        for rank, name in enumerate(sorted(pull, key=pull.__getitem__)):
            # Every other column is raised, so that arrows which skip one pass beside its nodes.
            places[name] = depth, rank - (len(pull) - 1) / 2 + 0.5 * (depth % 2) * (len(pull) % 2)
    return places


def _draw(axes: Axes, graph: CausalGraph, places: dict[str, tuple[int, float]]) -> None:
    boxes = {}
    for name, (x, y) in places.items():
        is_selection = name in graph.selections
        box = {
            "boxstyle": f"{'square' if is_selection else 'round'},pad=0.5",
            "facecolor": "white" if is_selection else FAINT,
            "edgecolor": MUTED,
            "linestyle": "--" if is_selection else "-",
        }
        label = wrapped(name.replace("_", " "), 12)
        boxes[name] = axes.text(x, y, label, ha="center", va="center", bbox=box).get_bbox_patch()
    for name, node in graph.nodes.items():
        for parent in node.parents:
            arrow = {
                "arrowstyle": "-|>",
                "color": INK,
                "patchA": boxes[parent],
                "patchB": boxes[name],
                "connectionstyle": f"arc3,rad={_bend(places[parent], places[name], places)}",
            }
            axes.annotate("", places[name], places[parent], arrowprops=arrow)
    (left, low), (right, high) = (f(list(places.values()), axis=0) for f in (np.min, np.max))
    axes.set(xlim=(left - 0.45, right + 0.45), ylim=(low - 0.45, high + 0.45))
    axes.set_axis_off()


def _bend(
    start: tuple[int, float], end: tuple[int, float], places: dict[str, tuple[int, float]]
) -> float:
    """Curve an arrow away from a node that it would graze."""
    for x, y in places.values():
        above = y - np.interp(x, [start[0], end[0]], [start[1], end[1]])
        if start[0] < x < end[0] and abs(above) < 0.4:
            return 0.12 if above > 0 else -0.12
    return 0
