"""Trajectory models gain forecasts from visits. Version 1's have none."""

from phenotree.storage.migrations import Step
from phenotree.storage.records import Record

step = Step()
step.add("Screening", carries_forward=False)
step.add(
    "TrajectoryModel",
    if_has="routes_",
    forecaster_=Record("NoForecaster", {"reason": "it was fitted before phenotree made forecasts"}),
)
