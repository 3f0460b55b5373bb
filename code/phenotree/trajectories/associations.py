"""Which variables go with which segments, forks and trajectories.

Tests use each patient's first row, so that they are of independent rows. A variable that shaped
the tree is bound to differ along it: its p-value describes, and proves nothing. If the model
adjusts for covariates, so do the effects and tests of every other variable.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from phenotree.stats.estimates import FEWEST_PATIENTS, Z95
from phenotree.stats.logistic import logistic_slopes
from phenotree.stats.significance import centred_ranks, combined_p, exact_p, q_values, rank_sum_p
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.adjusted import Adjusted, adjusted_hazard_p
from phenotree.trajectories.describe.curves import variance_explained
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.survival import first_follow_up, log_rank_p

# A graded variable with this proportion at one level is too sparse for a rank test's approximation.
_SPARSE = 0.8


class Associations(NamedTuple):
    #: A row for each variable: the proportion of its variance that segments explain, and one test.
    overall: pd.DataFrame
    #: A row for each segment and variable, against all other segments.
    by_segment: pd.DataFrame
    #: A row for each fork, branch and variable, against the fork's other branches.
    by_fork: pd.DataFrame
    #: A row for each trajectory and variable.
    by_trajectory: pd.DataFrame


def associations(cohort: PlacedCohort) -> Associations:
    """Test every variable and outcome. In each table, `q` controls the false-discovery rate.

    `withheld` marks the rows that would give a small count away, and that no report shows.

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
    >>> {"effect", "p", "q"} <= set(associations(PlacedCohort(model, table)).by_segment)
    True
    """
    measures = cohort.measures
    first = cohort.first_rows
    values = np.column_stack([measure.values[first] for measure in measures])
    # Patients lost before the horizon would bias a plain test, so the log-rank test replaces it.
    is_censored = cohort.survival is not None and np.ptp(cohort.survival.observe()[1]) > 0
    follow_up = first_follow_up(cohort) if is_censored else None
    if follow_up:
        values[:, 0] = np.nan

    def withheld(groups: Iterable[np.ndarray]) -> np.ndarray:
        member = np.array(list(groups), dtype=bool).reshape(-1, len(first))
        return cohort.withheld(member, measures, first).ravel() if len(member) else member[:, 0]

    def hazard_p(term: np.ndarray, among: np.ndarray) -> float:
        assert follow_up is not None
        term, design = np.where(among, term, np.nan), cohort.covariate_terms[first]
        return (
            adjusted_hazard_p(follow_up, term, design)
            if design.size
            else log_rank_p(follow_up, term)
        )

    def compared(groups: dict[int, np.ndarray]) -> pd.DataFrame:
        table = contrasts(cohort, values, measures, groups)
        if follow_up and groups:
            among = np.any(list(groups.values()), axis=0)
            table.loc[:: len(measures), "p"] = [hazard_p(rows, among) for rows in groups.values()]
        return table.assign(withheld=withheld(groups.values()))

    segments = {segment: cohort.segment[first] == segment for segment in cohort.routes.segments}
    by_segment = compared(segments).rename(columns={"group": "segment"})
    edges = np.where(np.isnan(cohort.pseudotime), -1, cohort.projection.edge)[first]
    forks = [
        compared({name: np.isin(edges, way) for name, way in ways.items()}).assign(fork=fork)
        for fork, ways in cohort.routes.branches().items()
    ]
    by_fork = pd.concat(forks or [compared({}).assign(fork=0)], ignore_index=True)
    by_trajectory = _trends(cohort, values, measures, first).assign(
        withheld=withheld(rows[first] for rows in cohort.on_trajectory.values())
    )
    if follow_up and cohort.on_trajectory:
        times = cohort.pseudotime[first]
        by_trajectory.loc[:: len(measures), "p"] = [
            hazard_p(times, rows[first]) for rows in cohort.on_trajectory.values()
        ]
    tables = (
        _overall(values, measures, list(segments.values()), by_segment).assign(
            withheld=withheld([first >= 0])
        ),
        by_segment,
        by_fork.rename(columns={"group": "branch"}),
        by_trajectory,
    )
    return Associations(
        *(table.assign(q=q_values(table["p"].to_numpy(dtype=float))) for table in tables)
    )


def contrasts(
    cohort: PlacedCohort, values: np.ndarray, measures: Sequence[Measure], groups: dict
) -> pd.DataFrame:
    """Compare each group of first visits with the others together, in every column of `values`.

    The effect is Cohen's d for an amount and Cohen's h for a proportion. The test is Mann–Whitney's
    for an amount, and Fisher's exact one for a proportion or a sparse grade. With covariates, both
    come from regressions, while `mean`, `rest` and `enrichment` stay as observed.
    """
    member = np.array(list(groups.values()), dtype=bool).reshape(len(groups), len(values))
    among = member.any(axis=0)
    values, member = values[among], member[:, among].astype(float)
    is_proportion = np.array([measure.is_proportion for measure in measures])
    seen = ~np.isnan(values)
    total, inside = seen.sum(axis=0), member @ seen
    estimable = np.minimum(inside, total - inside) >= FEWEST_PATIENTS
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = np.nansum(values, axis=0) / total
        centred = np.nan_to_num(values - centre)
        excess = np.where(estimable, member @ centred, np.nan)
        mean, rest = centre + excess / inside, centre - excess / (total - inside)
        between = excess**2 * total / (inside * (total - inside))
        deviation = np.sqrt(np.maximum((centred**2).sum(axis=0) - between, 0) / (total - 2))
        deviation[deviation == 0] = np.nan
        angles = 2 * np.arcsin(np.sqrt(np.clip([mean, rest], 0, 1)))
        effect = np.where(is_proportion, angles[0] - angles[1], (mean - rest) / deviation)
        enrichment = np.where(is_proportion, (mean - centre) / (mean + centre), np.nan)

    p = rank_sum_p(values, member)
    median = pd.DataFrame(values).median().to_numpy()
    unusual = seen & (values != median)
    is_exact = is_proportion | (unusual.sum(axis=0) <= (1 - _SPARSE) * total)
    hits = unusual[:, is_exact]
    p[:, is_exact] = exact_p(member @ hits, inside[:, is_exact], hits.sum(axis=0), total[is_exact])
    p[~estimable | ~unusual.any(axis=0)] = np.nan
    for index, adjusted in _adjusted(cohort, values, measures, among):
        for group in np.flatnonzero(~np.isnan(p[:, index])):
            effect[group, index], p[group, index] = adjusted.difference(member[group] == 1)
    columns = {"mean": mean, "rest": rest, "effect": effect, "enrichment": enrichment, "p": p}
    return _long("group", list(groups), measures, columns)


def _adjusted(
    cohort: PlacedCohort, values: np.ndarray, measures: Sequence[Measure], among: np.ndarray
) -> Iterator[tuple[int, Adjusted]]:
    """Pair each column of `values`, the first visits in `among`, with the covariates."""
    design = cohort.covariate_terms[cohort.first_rows[among]]
    covariates = [column.name for column in cohort.covariates]
    for index, measure in enumerate(measures if design.size else []):
        if measure.column not in covariates:
            yield index, Adjusted(values[:, index], design, is_proportion=measure.is_proportion)


def _overall(
    values: np.ndarray,
    measures: Sequence[Measure],
    groups: list[np.ndarray],
    by_segment: pd.DataFrame,
) -> pd.DataFrame:
    """For a proportion, the variance explained is the square of Cramér's V."""
    frame = pd.DataFrame(values)
    fitted = frame.groupby(np.argmax(groups, axis=0)).transform("mean").where(frame.notna())
    explained = (fitted.var() / frame.var().replace(0, np.nan)).to_numpy()
    p = np.array(
        [combined_p(column) for column in by_segment["p"].to_numpy().reshape(len(groups), -1).T]
    )
    columns = {"variance_explained": np.where(np.isnan(p), np.nan, explained)[None], "p": p[None]}
    return _long("all", [0], measures, columns).drop(columns="all")


def _trends(
    cohort: PlacedCohort, values: np.ndarray, measures: Sequence[Measure], first: np.ndarray
) -> pd.DataFrame:
    is_proportion = np.array([measure.is_proportion for measure in measures])
    shape = (len(cohort.on_trajectory), len(measures))
    rho, p, slope, error = np.full((4, *shape), np.nan)
    for index, rows in enumerate(cohort.on_trajectory.values()):
        times, along = cohort.pseudotime[first][rows[first]], values[rows[first]]
        if len(times) >= 2 * FEWEST_PATIENTS and np.ptp(times) > 1e-9:
            rho[index], p[index] = _rank_trend(times, along)
            tested = is_proportion & ~np.isnan(p[index])
            slope[index, tested], error[index, tested] = logistic_slopes(times, along[:, tested])
            for column, adjusted in _adjusted(cohort, along, measures, rows[first]):
                if not np.isnan(p[index, column]):
                    rho[index, column], p[index, column] = adjusted.trend(times)
                if not np.isnan(slope[index, column]):
                    slope[index, column], error[index, column] = adjusted.log_odds_slope(times)
    with np.errstate(over="ignore"):
        odds = np.exp([slope, slope - Z95 * error, slope + Z95 * error])
    columns = {"r2": variance_explained(cohort, measures), "rank_correlation": rho}
    columns |= dict(zip(["odds_ratio", "odds_ratio_low", "odds_ratio_high"], odds, strict=True)) | {
        "p": p
    }
    return _long("trajectory", list(cohort.on_trajectory), measures, columns)


def _rank_trend(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Spearman's ρ, and p for a rise, fall or hump of each column's ranks."""
    seen, ranks = ~np.isnan(values), centred_ranks(values)
    count = seen.sum(axis=0)
    line = centred_ranks(np.where(seen, times[:, None], np.nan))
    with np.errstate(divide="ignore", invalid="ignore"):
        line, ranks = line / np.linalg.norm(line, axis=0), ranks / np.linalg.norm(ranks, axis=0)
        hump = seen * (line**2 - 1 / count)
        hump -= line * (hump * line).sum(axis=0)
        hump = np.nan_to_num(hump / np.linalg.norm(hump, axis=0))
    rho, bend = (line * ranks).sum(axis=0), (hump * ranks).sum(axis=0)
    unusual = (seen & (values != pd.DataFrame(values).median().to_numpy())).sum(axis=0)
    rho[unusual < FEWEST_PATIENTS] = np.nan
    return rho, chdtrc(2, np.maximum(count - 1, 0) * (rho**2 + bend**2))


def _long(
    key: str, groups: list, measures: Sequence[Measure], columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Turn (groups, measures) arrays into one row for each pair."""
    return pd.DataFrame({
        key: [group for group in groups for _ in measures],
        "variable": [measure.label for measure in measures] * len(groups),
        "is_proportion": [measure.is_proportion for measure in measures] * len(groups),
        "shaped_tree": [measure.role == "variable" for measure in measures] * len(groups),
        **{name: array.ravel() for name, array in columns.items()},
    })  # fmt: skip
