"""Real public data sets, with their column presets, and seeded simulators."""

from typing import TYPE_CHECKING

from phenotree.datasets.catalogue import CATALOGUE, Dataset, load

if TYPE_CHECKING:
    from phenotree.datasets.simulation import simulate_cohort

__all__ = ["CATALOGUE", "Dataset", "load", "simulate_cohort"]


def __getattr__(name: str) -> object:
    # The driver reads the catalogue on every run, and should not wait for pandas to do so.
    if name == "simulate_cohort":
        from phenotree.datasets.simulation import simulate_cohort

        return simulate_cohort
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
