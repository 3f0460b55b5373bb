"""Outcomes gain competing events. In version 1 every other level counted as censoring."""

from phenotree.storage.migrations import Step

step = Step()
step.add("Outcome", competing=())
