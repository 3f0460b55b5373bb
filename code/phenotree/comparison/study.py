"""The table that the comparison notebooks share."""

from collections.abc import Mapping
from typing import Any

from phenotree.comparison.compare import prepare
from phenotree.comparison.labelled import Labelled
from phenotree.comparison.protocol import choose_methods
from phenotree.core.errors import check_number
from phenotree.datasets.labelling import open_labelled
from phenotree.datasets.sources import Source
from phenotree.tables.roles import as_list

_SOURCE_PARAMETERS = (
    "label", "group", "time", "horizon", "visit", "ignore", "kinds", "gap_means", "labels",
)  # fmt: skip


def labelled(source: Source) -> Labelled:
    return Labelled.of(source.table, **source.roles)


def check(parameters: Mapping[str, Any]) -> None:
    """Raise the InputError that the notebooks would, given all their parameters."""
    source = open_labelled(
        parameters["table"], **{name: parameters.get(name) for name in _SOURCE_PARAMETERS}
    )
    choose_methods(parameters.get("methods"))
    effort = parameters.get("effort", "quick")
    prepare(labelled(source), effort, parameters.get("time_budget"), parameters.get("seed"))
    for rate in as_list(parameters.get("rates")):
        check_number("The rate of added gaps", rate, 0.001, 0.75)
