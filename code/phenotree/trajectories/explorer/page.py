"""The interactive map as a piece of HTML that needs no network and holds no patient."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from phenotree.report.wording import counted, interval, number, percent
from phenotree.trajectories.cohort import PlacedCohort

SCRIPT = Path(__file__).with_name("map.js").read_text(encoding="utf-8")
_WIDTH, _MARGIN = 900, 50
_MOST_VARIABLES = 1_000


def map_html(cohort: PlacedCohort) -> str:
    """Return the interactive map for a report.

    Parameters
    ----------
    cohort
        A placed cohort.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> map_html(PlacedCohort(model, table)).startswith("<div")
    True
    """
    # "<" is escaped so that no label can close the script.
    data = json.dumps(map_data(cohort), allow_nan=False).replace("<", "\\u003c")
    return (
        '<div class="explorer tex2jax_ignore mathjax_ignore"></div>'
        f"<script>{{\n{SCRIPT}\n"
        f'drawMap([...document.querySelectorAll(".explorer:empty")].pop(), {data});\n}}</script>'
    )


def map_data(cohort: PlacedCohort) -> dict[str, Any]:
    """Return what `map.js` draws. It holds no count or mean that is withheld."""
    routes = cohort.routes
    places = cohort.layout * [1, -1] * _WIDTH / np.ptp(cohort.layout[:, 0])
    nodes = cohort.grouping(cohort.by_node)
    patients, is_hidden = np.where(nodes.hidden_sizes, 0, nodes.sizes), nodes.hidden_sizes
    spacing = np.median(np.linalg.norm(np.diff(places[routes.skeleton.edges], axis=1), axis=2))
    radii = 4 + min(0.5 * spacing, 20) * np.sqrt(patients / patients.max(initial=1))
    segment_of = dict(
        zip(
            routes.skeleton.edges.ravel().tolist(),
            routes.edge_segments.repeat(2).tolist(),
            strict=True,
        )
    )

    def about(node: int) -> str:
        who = "count withheld" if is_hidden[node] else counted(int(patients[node]), "patient")
        segment = segment_of[node]
        name = cohort.segment_names[segment]
        return f"Node {node}, {cohort.part} {segment} ({name}), {who}."

    signs = {"root": routes.root} | {
        letter: path[-1] for letter, path in routes.trajectories().items()
    }
    return {
        "box": [
            *(places.min(axis=0) - _MARGIN).round().tolist(),
            *(np.ptp(places, axis=0) + 2 * _MARGIN).round().tolist(),
        ],
        "edges": routes.skeleton.edges.tolist(),
        "nodes": [
            {"x": x, "y": y, "radius": round(radii[node], 1), "about": about(node)}
            for node, (x, y) in enumerate(places.round(1).tolist())
        ],
        "signs": [
            {
                "text": text,
                "x": round(places[node, 0]),
                "y": round(places[node, 1] - radii[node] - 8),
            }
            for text, node in signs.items()
        ],
        "variables": _variables(cohort),
        "variable": 0,
        "selected": [],
    }


def _variables(cohort: PlacedCohort) -> list[dict[str, Any]]:
    measures = [*cohort.measures[:_MOST_VARIABLES], cohort.measure("pseudotime")]
    estimate, variables = cohort.means(cohort.by_node, measures), []
    for index, measure in enumerate(measures):
        by_node = estimate.column(index)
        known = by_node.value[~np.isnan(by_node.value)]
        write = percent if measure.is_proportion else number
        scale = (
            f" (0 is {measure.grades[0]}, {len(measure.grades) - 1} is {measure.grades[-1]})"
            if measure.grades
            else ""
        )
        variables.append({
            "label": measure.label + scale,
            "means": [None if np.isnan(mean) else float(f"{mean:.4g}") for mean in by_node.value],
            "texts": [
                None if np.isnan(each[0]) else interval(*each, is_proportion=measure.is_proportion)
                for each in zip(*by_node, strict=True)
            ],
            "limits": [write(known.min()), write(known.max())] if len(known) else ["", ""],
        })  # fmt: skip
    return variables
