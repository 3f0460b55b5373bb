"""How fast patients move along the tree, in real time."""

from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.core.seeds import stream
from phenotree.stats.disclosure import Grouping
from phenotree.stats.estimates import FEWEST_PATIENTS, Estimate, weighted_means
from phenotree.tables.cells import as_text, is_missing
from phenotree.tables.roles import Names, as_list
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.placing import placed_rows
from phenotree.trajectories.progression.history import FEWEST_FOLLOWED, Clock, History
from phenotree.trajectories.progression.joint_model import fit_speeds

EVERYONE = "all"
_MOST_GROUPS, _FEWEST_IN_GROUP, _MOST_PATIENTS = 6, 10, 10_000
_MOST_COMPARISONS = 3
_BOUNDS = ["low", "high"]


class Progression:
    """How a cohort's patients move over the tree from visit to visit, with 95% intervals.

    Speeds are in pseudotime for each unit of `visit`, and allow for the fastest patients being the
    first to die or drop out. A table without repeated, timed visits raises `InputError`.

    Parameters
    ----------
    cohort
        A placed cohort, whose model names `id` and `visit`.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort, Progression
    >>> table = pt.datasets.simulate_visits(100, treatment_effect=-1).table
    >>> roles = {"id": "pid", "visit": "year", "outcomes": ["died"], "time": "years"}
    >>> model = pt.TrajectoryModel(**roles, describe=["treated"], topology="curve").fit(table)
    >>> speeds = Progression(PlacedCohort(model, table)).speed_by("treated")
    >>> bool(speeds.loc["yes", "difference_high"] < 0)
    True
    """

    def __init__(self, cohort: PlacedCohort) -> None:
        data, model = cohort.data, cohort.model
        try:
            self.clock = Clock.of(data)
        except InputError as error:
            raise InputError(f"Progression cannot be measured, since {error}.") from error
        self.cohort = cohort
        history = self.clock.read(data.table)
        # Imputed values lean to the average, so sparse visits would seem to stand still.
        placed = placed_rows(model, data, model.screening_.codes(data))
        is_original = np.isin(data.patients, data.patients[data.first_rows])
        visits = placed.assign(
            patient=data.patients,
            row=np.arange(len(data)),
            part=placed.get("stage", placed.segment),
        ).iloc[history.rows]
        visits = visits.assign(time=history.times)
        #: A row for each visit that is complete enough to place, in order of patient and time.
        self.visits = visits[~visits["too_incomplete"].to_numpy() & is_original[history.rows]]

    @classmethod
    def of(cls, cohort: PlacedCohort) -> tuple[Progression | None, str]:
        """Return a cohort's progression, or None and a sentence that says why it has none."""
        try:
            return cls(cohort), ""
        except InputError as error:
            return None, str(error)

    @cached_property
    def speeds(self) -> pd.DataFrame:
        """The mean speed of all patients, and along each trajectory if there are several."""
        rows = {}
        for name, weights in self._trajectory_weights().items():
            followed = self._followed(weights > 0)
            if weights[followed].sum() >= FEWEST_FOLLOWED:
                speed = self._fit(np.where(weights > 0, 0, -1), weights, np.ones((1, 1)))
                rows[name] = [followed.sum(), *np.ravel(speed)]
        table = pd.DataFrame.from_dict(rows, "index", columns=["patients", "speed", *_BOUNDS])
        return table.rename_axis("trajectory")

    def speed_by(self, column: Hashable) -> pd.DataFrame:
        """Return each group's mean speed, and its difference from the first group's.

        A patient's group is their first known value of `column`.
        """
        groups, names = self._groups(column)
        columns = ["patients", "speed", *_BOUNDS, "difference", "difference_low", "difference_high"]
        sizes = np.bincount(groups[self._followed(groups >= 0)], minlength=len(names))
        if not 2 <= len(names) <= _MOST_GROUPS or sizes.min() < _FEWEST_IN_GROUP:
            raise InputError(
                f"Speeds can be compared among 2 to {_MOST_GROUPS} groups, each with at least "
                f"{_FEWEST_IN_GROUP} patients who were placed twice. The levels of {column!r} are "
                f"{listing(names, _MOST_GROUPS)}. Merge some, or leave them blank."
            )
        each = np.eye(len(names))
        estimate = self._fit(groups, np.ones(len(groups)), np.vstack([each, each - each[0]]))
        speeds, differences = np.split(np.column_stack(estimate), 2)
        differences[0] = np.nan
        table = pd.DataFrame(
            np.hstack([speeds, differences]), pd.Index(names, name=column), columns[1:]
        )
        return table.assign(patients=sizes)[columns]

    def compare(self, columns: Names = None) -> dict[Hashable, pd.DataFrame]:
        """Return `speed_by` for each column. None takes the described ones that could be arms."""
        names = self._possible_arms() if columns is None else as_list(columns)
        return {} if self.speeds.empty else {name: self.speed_by(name) for name in names}

    def _possible_arms(self) -> list[Hashable]:
        """Name the first described columns that hold a few groups, which nobody leaves."""
        data, found = self.cohort.data, []
        for name in data.named("described"):
            groups, names = self._groups(name)
            sizes = np.bincount(groups[self._followed(groups >= 0)], minlength=max(len(names), 1))
            is_fixed = data.column(name).groupby(data.patients).nunique().max() == 1
            if is_fixed and 2 <= len(names) <= _MOST_GROUPS and sizes.min() >= _FEWEST_IN_GROUP:
                found.append(name)
        return found[:_MOST_COMPARISONS]

    @cached_property
    def stage_times(self) -> pd.DataFrame:
        """How long the mean speed takes from the middle of each stage or segment to the next's.

        The rows run the way that patients do on average. Where the speed may be 0, `high` is inf.
        """
        rows, routes, visits = [], self.cohort.model.parts_, self._timed
        paths = self.cohort.model.routes_.trajectories()
        for letter, path in paths.items():
            if (name := letter if len(paths) > 1 else EVERYONE) not in self.speeds.index:
                continue
            parts = visits[self._is_on(visits, letter)].groupby("part")
            middles = parts["pseudotime"].median()[parts["patient"].nunique() >= FEWEST_PATIENTS]
            speeds = self.speeds.loc[name, ["speed", "high", "low"]].to_numpy(float)
            passed = [part for part in routes.segments_along(path) if part in middles]
            if speeds[0] < 0:
                passed, speeds = passed[::-1], -speeds[[0, 2, 1]]
            for start, end in pairwise(passed):
                distance = abs(middles[end] - middles[start])
                times = np.divide(distance, speeds, out=np.full(3, np.inf), where=speeds > 0)
                rows.append([letter, start, end, *times])
        return pd.DataFrame(rows, columns=["trajectory", "from", "to", "time", *_BOUNDS])

    @cached_property
    def changes(self) -> pd.DataFrame:
        """How often the next visit finds a patient in another subtype, or else another stage.

        A change is `lasting` if the visit after that does not find them back, so it is judged where
        there is one. `gap` is the mean time to the next visit. Small counts are withheld as NaN.
        """
        by_patient, part = self.visits.groupby("patient"), self.visits["part"].to_numpy()
        following, after = (by_patient["part"].shift(-lag).to_numpy(float) for lag in (1, 2))
        changed = np.where(np.isnan(following), np.nan, following != part)
        values = np.column_stack([
            changed, np.where(np.isnan(after), np.nan, changed * (after != part)),
            by_patient["time"].shift(-1).to_numpy() - self.visits["time"].to_numpy(),
        ])  # fmt: skip
        has_next, is_proportion = ~np.isnan(following), [True, True, False]
        values, patients = values[has_next], self.visits["patient"].to_numpy()[has_next]
        parts, tables = np.unique(part[has_next]), []
        for names, member in (
            ([EVERYONE], np.ones((1, len(values)), dtype=bool)),
            (parts.tolist(), np.equal.outer(parts, part[has_next])),
        ):
            grouping = Grouping(member, patients)
            estimate = weighted_means(
                member, values, is_proportion=np.array(is_proportion), patients=patients
            ).without(grouping.hidden(values, is_proportion, range(3)))
            columns = {"patients": np.where(grouping.hidden_sizes, np.nan, grouping.sizes)}
            for index, name in enumerate(["changed", "lasting"]):
                labels = [name, *(f"{name}_{bound}" for bound in _BOUNDS)]
                columns |= dict(zip(labels, estimate.column(index), strict=True))
            tables.append(pd.DataFrame(columns | {"gap": estimate.value[:, 2]}, names))
        return pd.concat(tables).rename_axis("from")

    @cached_property
    def _timed(self) -> pd.DataFrame:
        visits = self.visits.dropna(subset="pseudotime")
        return visits.assign(patient=pd.factorize(visits["patient"])[0])

    def _followed(self, is_wanted: np.ndarray) -> np.ndarray:
        return is_wanted & (np.bincount(self._timed["patient"]) > 1)

    @staticmethod
    def _is_on(visits: pd.DataFrame, letter: str) -> np.ndarray:
        return visits["trajectories"].str.contains(rf"\b{letter}\b").to_numpy(bool)

    def _trajectory_weights(self) -> dict[str, np.ndarray]:
        """Share out those who have not yet reached a fork, as those beyond it have divided.

        Counting only those beyond it would count only the fast.
        """
        last = self._timed.groupby("patient").last()
        weights, letters = {EVERYONE: np.ones(len(last))}, self.cohort.model.routes_.trajectories()
        if len(letters) > 1:
            on = np.array([self._is_on(last, letter) for letter in letters])
            chances = on * (on[:, on.sum(axis=0) == 1].sum(axis=1, keepdims=True) + 1e-9)
            weights |= dict(zip(letters, chances / (chances.sum(axis=0) + 1e-18), strict=True))
        return weights

    def _groups(self, column: Hashable) -> tuple[np.ndarray, list[str]]:
        """Number the group of each patient who has a pseudotime. Those without a group get -1."""
        cells = self.cohort.data.column(column).iloc[self._timed["row"]]
        firsts = cells.mask(is_missing(cells)).groupby(self._timed["patient"].to_numpy()).first()
        groups, levels = pd.factorize(firsts, sort=True)
        return groups, [str(as_text(level)) for level in levels]

    def _fit(self, groups: np.ndarray, weights: np.ndarray, contrasts: np.ndarray) -> Estimate:
        kept = np.flatnonzero(groups >= 0)
        order = stream(self.cohort.model.random_state, "speed patients").permutation(len(kept))
        kept = np.sort(kept[order[:_MOST_PATIENTS]])
        visits = self._timed[self._timed["patient"].isin(kept)]
        history = History.of(visits["patient"].to_numpy(), visits["time"].to_numpy())
        values = visits["pseudotime"].to_numpy()
        return fit_speeds(history, values, groups[kept], weights[kept]).estimate(contrasts)
