"""From a table to the labelled cohort that is compared."""

from collections.abc import Mapping
from typing import Any

from phenotree.comparison.compare import prepare
from phenotree.comparison.protocol import choose_methods
from phenotree.comparison.splitting import comparable
from phenotree.core.errors import check_number
from phenotree.datasets.labelling import open_labelled, read_labelled
from phenotree.datasets.sources import Source
from phenotree.learning.labelled import Labelled
from phenotree.tables.roles import as_list

_SOURCE_PARAMETERS = (
    "label", "events", "group", "time", "horizon", "visit", "ignore", "kinds", "gap_means",
    "labels",
)  # fmt: skip


def labelled_cohort(source: Source) -> Labelled:
    """Interpret a study's table, and keep the rows that have a label.

    Parameters
    ----------
    source
        From `phenotree.datasets.open_labelled`.

    Examples
    --------
    >>> from phenotree.comparison import labelled_cohort
    >>> from phenotree.datasets import open_labelled
    >>> labelled_cohort(open_labelled("simulated")).reading.startswith("Event: Simulated death")
    True
    """
    data = read_labelled(source.table, source.labels, id_is_patient=False, **source.roles)
    return comparable(data)


def check(parameters: Mapping[str, Any]) -> str:
    """Raise the InputError that the notebooks would, or else state how the outcome is read."""
    source = open_labelled(
        parameters["table"], **{name: parameters.get(name) for name in _SOURCE_PARAMETERS}
    )
    choose_methods(parameters.get("methods"))
    data, effort = labelled_cohort(source), parameters.get("effort", "quick")
    prepare(data, effort, parameters.get("time_budget"), parameters.get("seed"))
    for rate in as_list(parameters.get("rates")):
        check_number("The rate of added missing values", rate, 0.001, 0.75)
    return data.reading
