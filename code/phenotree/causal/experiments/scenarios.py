"""The named scenarios, and running any scenario many times."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import pandas as pd

from phenotree.causal.experiments.cohorts import confounding, selection_bias
from phenotree.causal.experiments.count_batches import CountBatches
from phenotree.causal.experiments.published import PUBLISHED
from phenotree.causal.experiments.receptors import ReceptorBatches
from phenotree.causal.experiments.trials import Scenario, Trial
from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import draw_seed, stream

#: Each makes a scenario, and takes the options that `run_scenario` passes on.
SCENARIOS: dict[str, Callable[..., Any]] = {
    "confounder_stable": partial(confounding, source_share=0.7, target_share=0.7),
    "confounder_small_shift": partial(confounding, source_share=0.6, target_share=0.8),
    "confounder_large_shift": partial(confounding, source_share=0.8, target_share=0.01),
    "selection_with_signal": selection_bias,
    "selection_without_signal": partial(selection_bias, signal_rate=0),
    "receptors_no_batch": partial(ReceptorBatches, has_batches=False),
    "receptors_uncorrected": ReceptorBatches,
    "receptors_corrected": partial(ReceptorBatches, correction="in_folds"),
    "rnaseq_no_batch": partial(CountBatches, has_batches=False),
    "rnaseq_uncorrected": CountBatches,
    "rnaseq_corrected": partial(CountBatches, correction="in_folds"),
}


class Runs(NamedTuple):
    #: A row for each scenario and repetition.
    scores: pd.DataFrame
    #: A row for each of the largest coefficients of each of those.
    features: pd.DataFrame


def run_scenario(
    scenario: str | Scenario,
    *,
    repetitions: int | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Simulate, train and test several times, by default as often as published. A row each.

    `test_error` is the balanced error rate. `signal_effect` and `nuisance_effect` say what
    the model learned: how far each cause alone moves its logit, in standard deviations.

    Parameters
    ----------
    scenario
        A name from `SCENARIOS`, or a `CohortShift`.
    repetitions
        How many. Each has a seed of its own.
    random_state
        Seeds the draws.
    n_jobs
        Worker processes. None takes one for each core.
    **options
        Change a named scenario, such as its `size`.

    Examples
    --------
    >>> import phenotree as pt
    >>> runs = pt.causal.run_scenario("confounder_stable", repetitions=1, size=40, junctions=20)
    >>> bool(runs["test_error"].between(0, 1).all())
    True
    """
    if repetitions is None:
        is_known = isinstance(scenario, str) and scenario in PUBLISHED
        repetitions = PUBLISHED[str(scenario)].repetitions if is_known else 30
    if isinstance(scenario, str):
        scenario = make_scenario(scenario, **options)
    elif options or not hasattr(scenario, "run"):
        raise InputError("Give a scenario's name with any options, or else a CohortShift alone.")
    runs = run_scenarios({"": (scenario, repetitions)}, random_state=random_state, n_jobs=n_jobs)
    return runs.scores.drop(columns="scenario")


def make_scenario(name: str, **options: Any) -> Any:
    check_choice("scenario", name, SCENARIOS)
    for option in options:
        check_choice(f"option, in {name!r}, called", option, signature(SCENARIOS[name]).parameters)
    return SCENARIOS[name](**options)


def run_scenarios(
    plan: Mapping[str, tuple[Scenario, int]],
    *,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Runs:
    """Run each scenario so many times. They share seeds, so their comparisons are paired.

    Parameters
    ----------
    plan
        Scenarios by name, each with its repetitions, as `cohort_plan` and `batch_plan` give them.
    random_state
        Seeds the draws.
    n_jobs
        Worker processes. None takes one for each core.

    Examples
    --------
    >>> import phenotree as pt
    >>> plan = pt.causal.cohort_plan("confounder_stable", "quick", 1, {"size": 40, "junctions": 20})
    >>> pt.causal.run_scenarios(plan).scores["scenario"].tolist()
    ['confounder_stable']
    """
    longest = max(count for _, count in plan.values())
    for _, count in plan.values():
        check_number("repetitions", count, 1, whole=True)
    seeds = repetition_seeds(longest, random_state)
    keys = [(name, number) for name, (_, count) in plan.items() for number in range(count)]
    trials = parallel_map(_run, [(plan[name][0], seeds[number]) for name, number in keys], n_jobs)
    index = pd.MultiIndex.from_tuples(keys, names=["scenario", "repetition"])
    features = pd.concat([trial.features for trial in trials], keys=index)
    return Runs(
        pd.DataFrame([trial.scores for trial in trials], index=index).reset_index(),
        features.droplevel(-1).reset_index(),
    )


def repetition_seeds(count: int, random_state: int | None) -> list[int]:
    """Return a seed for each repetition, which does not depend on how many there are."""
    check_number("repetitions", count, 1, whole=True)
    return [draw_seed(stream(random_state, "repetition", number)) for number in range(count)]


def _run(task: tuple[Scenario, int]) -> Trial:
    scenario, seed = task
    return scenario.run(seed)
