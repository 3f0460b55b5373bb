"""Trajectory models gain a risk from all their variables. Version 1's keep theirs by position."""

from phenotree.storage.migrations import Step

step = Step()
step.add("TrajectoryModel", if_has="imputer_", risk_=None)
step.add("TrajectoryModel", guide=None)
step.add("Embedding", guide=None)
