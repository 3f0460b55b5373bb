"""Placing new rows: how to read them, and the table that `TrajectoryModel.transform` returns."""

from collections.abc import Hashable
from typing import Protocol

import numpy as np
import pandas as pd

from phenotree.stats.estimates import Z95
from phenotree.tables.cohort import Cohort
from phenotree.tables.cohort.follow_up import FollowUp
from phenotree.tables.io.reading import as_table
from phenotree.tables.roles import as_list
from phenotree.trajectories.fit.geometry import Geometry
from phenotree.trajectories.fit.routes import Routes
from phenotree.trajectories.fit.screening import Screening
from phenotree.trajectories.risk.model import RiskModel


class Fitted(Protocol):
    """As much of a fitted `TrajectoryModel` as places rows."""

    id: Hashable | None
    follow_up_: FollowUp
    screening_: Screening
    geometry_: Geometry
    routes_: Routes
    parts_: Routes
    subtypes_: pd.DataFrame
    risk_: RiskModel | None
    node_risks_: np.ndarray | None
    far_distance_: float


def placed_rows(
    model: Fitted, table: pd.DataFrame | Cohort, codes: np.ndarray | None = None
) -> pd.DataFrame:
    """Place each row by itself, so that no other row of the table affects its answer.

    `codes` stand in for the table's own values of the tree's variables.
    """
    routes = model.routes_
    schema, embedding = model.screening_.schema, model.geometry_.embedding
    frame = table.table if isinstance(table, Cohort) else as_table(table)
    if codes is None:
        codes = table.encode(schema) if isinstance(table, Cohort) else schema.encode(frame)
    missing = np.isnan(codes)
    points, left_over = embedding.embed(codes)
    position = model.geometry_.place(routes, points, missing)
    projection = position.projection
    margin = Z95 * np.sqrt(
        position.pseudotime_variance + np.einsum("ij,j->i", missing, embedding.missing_variances)
    )
    distance = np.sqrt(projection.distance**2 + left_over)
    has_subtypes = len(model.subtypes_) > 1
    placed = {
        "subtype": model.subtypes_.index.array[(position.segment - 1) * has_subtypes],
        "subtype_probability": position.chances.max(axis=1) if has_subtypes else 1.0,
        "segment": position.segment,
        "trajectories": pd.array(routes.edge_trajectories(), dtype="str")[projection.edge],
        "node": projection.nodes(routes.skeleton),
        "pseudotime": position.pseudotime,
        "pseudotime_low": np.maximum(position.pseudotime - margin, 0),
        "pseudotime_high": np.minimum(position.pseudotime + margin, routes.depths.max()),
        "distance": distance,
    }
    if len(routes.segments) == 1:
        placed["stage"] = model.parts_.edge_segments[projection.edge]
    if model.risk_ is not None:
        placed["risk"] = model.risk_.predict(table)
    elif model.node_risks_ is not None:  # A model of format 1 knows risk by position alone.
        placed["risk"] = projection.interpolate(routes.skeleton, model.node_risks_)
    placed |= {f"p_segment_{number}": position.chances[:, number - 1] for number in routes.segments}
    placed |= {
        "missing": missing.mean(axis=1),
        "too_incomplete": ~model.screening_.fits(codes),
        "unrecognised_values": schema.unrecognised(frame, codes).any(axis=1),
        "far_from_tree": (distance > model.far_distance_) | schema.clipped(codes).any(axis=1),
    }
    return pd.DataFrame(placed, index=frame.index)


def far_distance(distances: np.ndarray) -> float:
    """Return Tukey's outer fence, or whatever more leaves 1% of the training rows beyond it."""
    lower, upper, extreme = np.quantile(distances, [0.25, 0.75, 0.99])
    return float(max(upper + 3 * (upper - lower), extreme))


def text_columns(model: Fitted) -> list[Hashable]:
    columns = [
        *model.screening_.usable.columns,
        *(each.column for each in model.follow_up_.outcomes),
    ]
    named = [
        each.name
        for each in columns
        if each.levels and all(isinstance(level, str) for level in each.levels)
    ]
    return [*as_list(model.id), *named]
