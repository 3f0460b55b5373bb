"""Splits, the cross-validation loop, learners and stacking, for every study that predicts."""
