"""Intervals, tests, regression, survival and pooling, each written once."""
