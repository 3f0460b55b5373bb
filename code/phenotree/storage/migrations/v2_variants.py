"""Variant models gained the likelihood ratios that held-out genes support. Older ones have none."""

from phenotree.storage.migrations import Step

step = Step()
step.add("PathogenicityModel", if_has="booster_", support_=None)
