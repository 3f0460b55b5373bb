"""The explorer for JupyterLab. It shows single patients, so it is never part of a report."""

import re
from collections.abc import Callable
from copy import copy
from functools import partial
from html import escape
from typing import Any

import anywidget
import ipywidgets
import numpy as np
import pandas as pd
import traitlets

from phenotree.report.wording import counted, joined
from phenotree.report.workspace import table_html
from phenotree.tables.cells import level_key
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.explorer.page import SCRIPT, map_data, node_names

_SHOWN_VARIABLES, _SHOWN_ROWS = 15, 10
_PLACE = ["subtype", "segment", "stage", "node", "pseudotime", "risk"]
_NOTHING = {"segment": 0, "selected": []}
_BINDING = """
export default {
  render({ model, el }) {
    const send = (choice) => { model.set("choice", choice); model.save_changes(); };
    let show;
    const follow = () => show(model.get("choice"));
    const draw = () => { show = drawMap(el, model.get("data"), send); follow(); };
    model.on("change:data", draw);
    model.on("change:choice", follow);
    draw();
  },
};
"""


class _Map(anywidget.AnyWidget):
    _esm = SCRIPT + _BINDING
    data = traitlets.Dict().tag(sync=True)
    choice: Any = traitlets.Dict({"variable": 0, **_NOTHING}).tag(sync=True)


class Explorer(ipywidgets.VBox):
    """Pick a variable, a segment or another root, click nodes or type ids, and see a profile.

    Each way of selecting replaces the last. `selected` holds the chosen rows of the table, with
    their places, for further work in the notebook.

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
    >>> len(Explorer(PlacedCohort(model, table)).selected)
    100
    """

    def __init__(self, cohort: PlacedCohort) -> None:
        self.cohort = cohort
        self.root = ipywidgets.Dropdown(description="Root", disabled=not cohort.on_trajectory)
        self.ids = ipywidgets.Text(
            description="Ids",
            placeholder="separated by commas or spaces",
            disabled=cohort.model.id is None,
        )
        self.map, self.profile = _Map(data=map_data(cohort)), ipywidgets.HTML()
        super().__init__([ipywidgets.HBox([self.root, self.ids]), self.map, self.profile])
        self.profile.add_class("jp-RenderedHTMLCommon")
        #: True while one control is setting the others, which must then not answer.
        self._is_busy = False
        self._offer_roots()
        for control, name, react in (
            (self.root, "value", self._move_root),
            (self.ids, "value", self._find_ids),
            (self.map, "choice", self._follow_map),
        ):
            control.observe(partial(self._respond, react), name)
        self._describe()

    @property
    def selected(self) -> pd.DataFrame:
        rows, table = self._selection()[0], self.cohort.table
        places = self._places().rename(columns=lambda n: f"{n} (tree)" if n in table else n)
        return pd.concat([table, places], axis="columns")[rows]

    def _places(self) -> pd.DataFrame:
        return self.cohort.placed.filter(_PLACE)

    def _selection(self) -> tuple[np.ndarray, str]:
        """Return the selected rows, and how they were selected."""
        cohort, choice = self.cohort, self.map.choice
        if self.ids.value.strip():
            keys = cohort.data.column(cohort.model.id).map(level_key)
            typed = _split_ids(self.ids.value, known := set(keys))
            unknown = joined((each for each in typed if level_key(each) not in known), 20)
            how = "By id." + f" Not in the table: {unknown}." * bool(unknown)
            return keys.isin(list(map(level_key, typed))).to_numpy(), how
        if segment := choice["segment"]:
            how = f"{cohort.part.capitalize()} {segment} ({cohort.segment_names[segment]})."
            return cohort.segment == segment, how
        if choice["selected"]:
            return np.isin(cohort.stations.of_row, choice["selected"]), "At the ringed circles."
        return np.ones(len(cohort), dtype=bool), "Everyone."

    def _respond(self, react: Callable[[Any], None], change: Any) -> None:
        if not self._is_busy:
            self._is_busy = True
            try:
                react(change)
                self._describe()
            finally:
                self._is_busy = False

    def _follow_map(self, change: Any) -> None:
        if any(change["old"][name] != change["new"][name] for name in _NOTHING):
            self.ids.value = ""

    def _find_ids(self, change: Any) -> None:
        rows = self._selection()[0] & bool(change["new"].strip())
        ringed = np.unique(self.cohort.stations.of_row[rows]).tolist()
        self.map.choice = self.map.choice | _NOTHING | {"selected": ringed}

    def _move_root(self, change: Any) -> None:
        before, choice = self.cohort, self.map.choice
        model = copy(before.model).set_params(root=change["new"]).fit_root(before.data)
        self.cohort = PlacedCohort(model, before.data, before.labels)
        if choice[
            "segment"
        ]:  # Stages are numbered from the root, so the same patients' may differ.
            now = self.cohort.segment[before.segment == choice["segment"]]
            choice = choice | {"segment": int(np.bincount(now, minlength=1).argmax())}
        data = map_data(self.cohort)
        self.map.choice = choice | {"variable": min(choice["variable"], len(data["variables"]) - 1)}
        self.map.data = data
        self._offer_roots()

    def _offer_roots(self) -> None:
        cohort, routes = self.cohort, self.cohort.routes
        forks = {
            f"fork of {joined(cohort.stations.segments[node])}": int(node)
            for node in routes.skeleton.forks
            if node != routes.root and not cohort.is_clustered
        }
        self.root.options = [*({"root": routes.root} | node_names(cohort) | forks).items()]
        self.root.value = routes.root

    def _describe(self) -> None:
        (rows, how), cohort = self._selection(), self.cohort
        html = f"<p><b>{counted(int(rows.sum()), cohort.unit)} selected</b> {escape(how)}</p>"
        if rows.any():
            html += table_html(profile_of(cohort, rows))
        if 0 < rows.sum() < len(rows):
            html += table_html(cohort.with_ids(self._places())[rows].head(_SHOWN_ROWS))
        if _SHOWN_ROWS < rows.sum() < len(rows):
            html += f"<p>The first {_SHOWN_ROWS}. <code>selected</code> has them all.</p>"
        self.profile.value = html


def profile_of(cohort: PlacedCohort, rows: np.ndarray) -> pd.DataFrame:
    """Set some rows' outcomes, and the variables in which they differ most, beside the rest's."""
    measures = cohort.measures
    values = np.column_stack([measure.values for measure in measures])
    means = cohort.private_means(np.array([rows, ~rows]), measures).value
    # Too few patients for an estimate still have their own values.
    plain = [pd.DataFrame(values[side]).mean() for side in (rows, ~rows)]
    is_variable = np.arange(len(measures)) >= len(cohort.outcomes)
    means = np.where(np.isnan(means) & is_variable, plain, means)
    apart = (abs(means[0] - means[1]) / pd.DataFrame(values).std())[is_variable].fillna(0)
    shown = [*range(len(cohort.outcomes)), *apart.nlargest(_SHOWN_VARIABLES).index]
    table = pd.DataFrame(
        [(measures[i].label, *map(measures[i].write, means[:, i])) for i in shown],
        columns=["Variable", "The selected", "Everyone else"],
    )
    return table.iloc[:, :2] if rows.all() else table


def _split_ids(text: str, known: set[str]) -> list[str]:
    """Split at commas and line ends, and at spaces unless an id has them."""
    parts = (part.strip() for part in re.split(r"[,;\t\n]", text))
    return [
        each for part in parts for each in ([part] if level_key(part) in known else part.split())
    ]
