"""The explorer for JupyterLab. It shows single patients, so it is never part of a report."""

from copy import copy
from html import escape
from typing import Any

import anywidget
import ipywidgets
import numpy as np
import pandas as pd
import traitlets

from phenotree.report.workspace import table_html
from phenotree.tables.cells import level_key
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.explorer.page import SCRIPT, map_data

_SHOWN_VARIABLES, _SHOWN_ROWS = 15, 10
_BINDING = """
export default {
  render({ model, el }) {
    const send = (choice) => { model.set("choice", choice); model.save_changes(); };
    const draw = () => drawMap(el, { ...model.get("data"), ...model.get("choice") }, send);
    model.on("change:data change:choice", draw);
    draw();
  },
};
"""


class _Map(anywidget.AnyWidget):
    _esm = SCRIPT + _BINDING
    data = traitlets.Dict().tag(sync=True)
    choice = traitlets.Dict({"variable": 0, "selected": []}).tag(sync=True)


class Explorer(ipywidgets.VBox):
    """Pick a variable, a segment or another root, click nodes or type ids, and see a profile.

    `selected` holds the chosen rows of the table, for further work in the notebook.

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
        segments = [(f"{number}  {name}", number) for number, name in cohort.segment_names.items()]
        ends = {cohort.routes.root, *np.flatnonzero(cohort.routes.skeleton.degrees != 2).tolist()}
        self.segment = ipywidgets.Dropdown(
            description=cohort.part.capitalize(), options=[("any", 0), *segments]
        )
        self.root = ipywidgets.Dropdown(
            description="Root",
            options=[(f"node {node}", node) for node in sorted(ends)],
            value=cohort.routes.root,
        )
        self.ids = ipywidgets.Text(
            description="Ids", placeholder="separated by commas", disabled=cohort.model.id is None
        )
        self.map, self.profile = _Map(data=map_data(cohort)), ipywidgets.HTML()
        super().__init__(
            [ipywidgets.HBox([self.segment, self.root, self.ids]), self.map, self.profile]
        )
        self.profile.add_class("jp-RenderedHTMLCommon")
        self.root.observe(self._move_root, "value")
        self.map.observe(self._describe, "choice")
        for control in (self.segment, self.ids):
            control.observe(self._describe, "value")
        self._describe()

    @property
    def selected(self) -> pd.DataFrame:
        return self.cohort.table[self._rows()]

    def _rows(self) -> np.ndarray:
        cohort, rows = self.cohort, np.ones(len(self.cohort), dtype=bool)
        if self.segment.value:
            rows &= cohort.segment == self.segment.value
        if nodes := self.map.choice["selected"]:
            rows &= cohort.placed["node"].isin(nodes).to_numpy()
        if ids := {level_key(each) for each in self.ids.value.split(",") if each.strip()}:
            rows &= self._ids().map(level_key).isin(ids).to_numpy()
        return rows

    def _ids(self) -> pd.Series:
        return self.cohort.data.column(self.cohort.model.id)

    def _move_root(self, change: Any) -> None:
        model = copy(self.cohort.model).set_params(root=change["new"]).fit_root(self.cohort.data)
        self.cohort = PlacedCohort(model, self.cohort.data, self.cohort.labels)
        self.map.data = map_data(self.cohort)
        self._describe()

    def _describe(self, _: object = None) -> None:
        cohort, rows = self.cohort, self._rows()
        measures = [cohort.measure("pseudotime"), *cohort.measures]
        values = pd.DataFrame(np.column_stack([measure.values for measure in measures]))
        profile = pd.DataFrame({
            "Variable": [measure.label for measure in measures],
            "Mean of the selected": values[rows].mean(),
            "Of everyone": values.mean(),
        })  # fmt: skip
        apart = (values[rows].mean() - values.mean()).abs() / values.std()
        profile = profile.loc[[0, *apart[1:].fillna(0).nlargest(_SHOWN_VARIABLES).index]]
        html = f"<p><b>{rows.sum():,} {escape(cohort.unit)}s selected</b></p>"
        if 0 < rows.sum() <= _SHOWN_ROWS:
            places = cohort.placed.loc[rows, ["segment", "node", "pseudotime", "distance"]]
            html += table_html(
                places if cohort.model.id is None else places.assign(id=self._ids()[rows])
            )
        self.profile.value = html + (table_html(profile) if rows.any() else "")
