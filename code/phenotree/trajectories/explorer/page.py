"""The interactive map as a piece of HTML that needs no network and holds no patient."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from phenotree.report.wording import counted, joined
from phenotree.stats.disclosure import Membership
from phenotree.stats.estimates import Estimate
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure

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
    routes, stations = cohort.routes, cohort.stations
    scale = np.array([1, -1]) * _WIDTH / np.ptp(cohort.layout[:, 0])
    places, nodes = stations.positions * scale, cohort.layout * scale
    ends = nodes[routes.skeleton.edges]
    sizes = np.where(
        cohort.grouping(cohort.by_station).hidden_sizes, 0, cohort.by_station.sum(axis=1)
    )
    spacing = np.median(np.linalg.norm(np.diff(ends, axis=1), axis=2))
    largest = 40 if cohort.is_clustered else min(0.5 * spacing, 20)
    radii = 4 + largest * np.sqrt(sizes / sizes.max(initial=1))
    about_segments = [
        f"{cohort.part.capitalize()} {number} ({name}), {size}."
        for (number, name), size in zip(
            cohort.segment_names.items(), _sizes(cohort, cohort.by_segment), strict=True
        )
    ]
    if cohort.is_clustered:
        about = about_segments
        signs = {str(index + 1): index for index in range(len(places))}
    else:
        about = [
            f"Node {node}, {_whereabouts(cohort, stations.segments[node])}, {size}."
            for node, size in enumerate(_sizes(cohort, cohort.by_station))
        ]
        signs = node_names(cohort)
    return {
        "box": [
            *(nodes.min(axis=0) - _MARGIN).round().tolist(),
            *(np.ptp(nodes, axis=0) + 2 * _MARGIN).round().tolist(),
        ],
        "part": cohort.part.capitalize(),
        "segments": [
            {"name": f"{number}  {name}", "about": about_segments[number - 1]}
            for number, name in cohort.segment_names.items()
        ],
        "edges": [
            {"ends": ends[edge].round(1).tolist(), "segment": int(routes.edge_segments[edge])}
            for edge in np.flatnonzero(cohort.is_drawn)
        ],
        "nodes": [
            {"x": x, "y": y, "radius": round(radius, 1), "about": text, "segments": segments}
            for (x, y), radius, text, segments in zip(
                places.round(1).tolist(), radii, about, stations.segments, strict=True
            )
        ],
        "signs": [
            {"text": text, "x": round(places[at, 0]), "y": round(places[at, 1] - radii[at] - 8)}
            for text, at in signs.items()
        ],
        "variables": _variables(cohort),
    }


def node_names(cohort: PlacedCohort) -> dict[str, int]:
    """Return the nodes that the map names: the root, and the end of each trajectory."""
    ends = {letter: path[-1] for letter, path in cohort.routes.trajectories().items()}
    return {"root": cohort.routes.root} | ends if ends else {}


def _whereabouts(cohort: PlacedCohort, segments: list[int]) -> str:
    if len(segments) > 1:
        return f"where {cohort.part}s {joined(segments)} meet"
    return f"{cohort.part} {segments[0]} ({cohort.segment_names[segments[0]]})"


def _sizes(cohort: PlacedCohort, member: Membership) -> list[str]:
    return [
        "count withheld" if is_hidden else counted(int(size), cohort.unit)
        for size, is_hidden in zip(
            member.sum(axis=1), cohort.grouping(member).hidden_sizes, strict=True
        )
    ]


def _variables(cohort: PlacedCohort) -> list[dict[str, Any]]:
    measures = cohort.measures[:_MOST_VARIABLES]
    measures += [cohort.measure("pseudotime")] * bool(cohort.on_trajectory)
    by_station, by_segment = (
        cohort.means(member, measures) for member in (cohort.by_station, cohort.by_segment)
    )
    variables = []
    for index, measure in enumerate(measures):
        means = by_station.value[:, index]
        known = means[~np.isnan(means)]
        variables.append({
            "label": measure.label,
            "means": [None if np.isnan(mean) else float(f"{mean:.5g}") for mean in means],
            "texts": _texts(measure, by_station.column(index)),
            "segmentTexts": _texts(measure, by_segment.column(index)),
            "limits": [*map(measure.write, np.quantile(known, [0, 1]))] if len(known) else ["", ""],
        })  # fmt: skip
    return variables


def _texts(measure: Measure, means: Estimate) -> list[str | None]:
    return [
        None if np.isnan(each[0]) else measure.write_interval(*each)
        for each in zip(*means, strict=True)
    ]
