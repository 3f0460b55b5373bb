"""The results of Pavlović et al. (arXiv:2204.09291), from the result files of CausalAIRR."""

from typing import NamedTuple, Self


class Spread(NamedTuple):
    """The median and the range of a score over repetitions."""

    median: float
    low: float
    high: float

    @classmethod
    def from_accuracy(cls, median: float, low: float, high: float) -> Self:
        return cls(round(1 - median, 3), round(1 - high, 3), round(1 - low, 3))


class Published(NamedTuple):
    """Balanced error rates."""

    repetitions: int
    test_error: Spread
    validation_error: Spread | None = None


_COHORTS = {
    "confounder_stable": (Spread(0.218, 0.189, 0.239), Spread(0.216, 0.175, 0.293)),
    "confounder_small_shift": (Spread(0.241, 0.213, 0.300), Spread(0.190, 0.150, 0.252)),
    "confounder_large_shift": (Spread(0.474, 0.389, 0.492), Spread(0.260, 0.213, 0.302)),
    "selection_with_signal": (Spread(0.478, 0.357, 0.543), Spread(0.211, 0.171, 0.281)),
    "selection_without_signal": (Spread(0.492, 0.470, 0.550), Spread(0.233, 0.199, 0.297)),
}
#: Of the two corrected scenarios, these are the results with `correction="published"`.
PUBLISHED = {name: Published(30, *errors) for name, errors in _COHORTS.items()} | {
    "receptors_no_batch": Published(5, Spread.from_accuracy(0.701, 0.697, 0.707)),
    "receptors_uncorrected": Published(5, Spread.from_accuracy(0.634, 0.626, 0.643)),
    "receptors_corrected": Published(5, Spread.from_accuracy(0.663, 0.649, 0.676)),
    "rnaseq_no_batch": Published(10, Spread.from_accuracy(1.000, 0.944, 1.000)),
    "rnaseq_uncorrected": Published(10, Spread.from_accuracy(0.750, 0.625, 0.938)),
    "rnaseq_corrected": Published(10, Spread.from_accuracy(0.844, 0.750, 1.000)),
}
