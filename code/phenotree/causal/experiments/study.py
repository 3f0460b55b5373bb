"""What the notebooks of the causal experiments run, at each level of effort."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from phenotree.causal.experiments.count_batches import Baseline
from phenotree.causal.experiments.published import PUBLISHED
from phenotree.causal.experiments.remedies import REMEDIES, sweep_shift
from phenotree.causal.experiments.scenarios import SCENARIOS, make_scenario, repetition_seeds
from phenotree.causal.experiments.trials import CORRECTIONS, Scenario
from phenotree.causal.rnaseq.counts import read_counts
from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.datasets.catalogue import file_of
from phenotree.tables.roles import as_list

SIMULATED = "simulated_causal"
COHORTS = tuple(name for name in SCENARIOS if name.startswith(("confounder", "selection")))
BATCHES = tuple(name for name in SCENARIOS if name not in COHORTS)
#: Ends the name of a corrected scenario that is run as published.
AS_PUBLISHED = "_as_published"


class Sweep(NamedTuple):
    scenario: str
    option: str
    #: The first is the source's own.
    values: tuple[float, ...]


SWEEPS = {
    "confounder": Sweep("confounder_large_shift", "target_share", (0.8, 0.6, 0.4, 0.2, 0.1, 0.01)),
    "selection": Sweep("selection_with_signal", "target_bias", (0.8, 0.65, 0.5, 0.35, 0.2)),
}


def cohort_plan(
    scenarios: Any, effort: str, repetitions: int | None, options: Any = None
) -> dict[str, tuple[Scenario, int]]:
    """Return the chosen scenarios of experiments 1 and 2, each with its number of repetitions.

    Parameters
    ----------
    scenarios
        Names, or None for all five.
    effort, repetitions
        The number of repetitions, or None to follow the effort.
    options
        Changes every scenario, as in {"size": 200}.

    Examples
    --------
    >>> import phenotree as pt
    >>> len(pt.causal.cohort_plan(None, "quick", None))
    5
    """
    count = _repetitions(repetitions, for_effort(effort, quick=2, standard=10, full=30))
    chosen = _chosen("scenario", scenarios, COHORTS)
    return {name: (make_scenario(name, **_options(options)), count) for name in chosen}


def batch_plan(
    table: str, scenarios: Any, corrections: Any, effort: str, repetitions: int | None
) -> dict[str, tuple[Scenario, int]]:
    """Return the chosen scenarios of experiment 3, each with its number of repetitions.

    Parameters
    ----------
    table
        "simulated_causal", or real counts to be the baseline of the simulated ones.
    scenarios
        Names, or None for all six.
    corrections
        "in_folds", "published", or None for both.
    effort, repetitions
        The number of repetitions, or None to follow the effort.

    Examples
    --------
    >>> import phenotree as pt
    >>> list(pt.causal.batch_plan("simulated_causal", "rnaseq_corrected", None, "quick", None))
    ['rnaseq_corrected', 'rnaseq_corrected_as_published']
    """
    baseline = None if table == SIMULATED else Baseline.fit(read_counts(file_of(table)))
    corrections, plan = _chosen("correction", corrections, CORRECTIONS[1:]), {}
    for name in _chosen("scenario", scenarios, BATCHES):
        usual = for_effort(effort, quick=1, standard=5, full=PUBLISHED[name].repetitions)
        options = {"baseline": baseline} if name.startswith("rnaseq") else {}
        variants: dict[str, Any] = {name: {}}
        if name.endswith("_corrected"):
            variants = {
                name + AS_PUBLISHED * (c == "published"): {"correction": c} for c in corrections
            }
        for key, variant in variants.items():
            plan[key] = make_scenario(name, **options, **variant), _repetitions(repetitions, usual)
    return plan


def run_sweeps(
    remedies: Any, effort: str, repetitions: int | None, seed: int, options: Any = None
) -> pd.DataFrame:
    """Return the test scores of remedies, as the confounder and then the selection shift.

    Parameters
    ----------
    remedies
        Names, or None for all four.
    effort, repetitions
        The number of repetitions, or None to follow the effort.
    seed
        Seeds the draws.
    options
        Changes every scenario, as in {"size": 200}.

    Examples
    --------
    >>> import phenotree as pt
    >>> sweeps = pt.causal.run_sweeps("none", "quick", 1, 0, {"size": 40, "junctions": 20})
    >>> sweeps["sweep"].unique().tolist()
    ['confounder', 'selection']
    """
    count = _repetitions(repetitions, for_effort(effort, quick=1, standard=6, full=30))
    chosen, options = _chosen("remedy", remedies, REMEDIES), _options(options)
    found = {
        name: sweep_shift(
            scenario, option, values, remedies=chosen, repetitions=count, random_state=seed,
            **options,
        )
        for name, (scenario, option, values) in SWEEPS.items()
    }  # fmt: skip
    return pd.concat(found, names=["sweep"]).droplevel(-1).reset_index()


def check(parameters: Mapping[str, Any]) -> None:
    """Raise the InputError that the notebooks would, given all their parameters."""
    get = parameters.get
    repetition_seeds(1, get("seed"))
    effort, repetitions = get("effort", "quick"), get("repetitions")
    cohort_plan(get("scenarios"), effort, repetitions, get("options"))
    batch_plan(
        get("table", SIMULATED), get("batch_scenarios"), get("corrections"), effort, repetitions
    )
    _chosen("remedy", get("remedies"), REMEDIES)


def _chosen(what: str, given: Any, known: tuple[Any, ...]) -> list[Any]:
    for name in as_list(given):
        check_choice(what, name, known)
    return [name for name in known if name in (as_list(given) or known)]


def _repetitions(given: int | None, usual: int) -> int:
    check_number("repetitions", count := usual if given is None else given, 1, whole=True)
    return count


def _options(given: Any) -> dict[str, Any]:
    if not isinstance(given, dict | None):
        raise InputError("options must pair names with values, as in {signal_rate = 0.02}.")
    return given or {}
