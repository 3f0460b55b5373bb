"""Refuse before any kernel starts what a study's notebooks would refuse."""

from importlib import import_module

from phenotree.core.errors import InputError
from phenotree.runner.steps import Plan

# By the folder of a study's notebooks: the module that has their `check`.
_CHECKS = {
    "trajectories": "phenotree.trajectories.study",
    "validation": "phenotree.trajectories.validate.second_cohort",
    "comparison": "phenotree.comparison.study",
    "regression": "phenotree.regression.study",
    "variants": "phenotree.variants.study",
    "genotypes": "phenotree.genotypes.study",
    "repositories": "phenotree.genotypes.study",
    "causal": "phenotree.causal.experiments.study",
    "audit": "phenotree.causal.audit.study",
}


def check_plan(plan: Plan) -> list[str]:
    """Return what the checks say of how the input is read, such as which level is the event."""
    modules = dict.fromkeys(_CHECKS[name] for name in plan.study.analyses if name in _CHECKS)
    try:
        readings = [import_module(module).check(plan.parameters) for module in modules]
    except InputError as error:
        if plan.study.table in str(error):
            raise
        raise InputError(f"{plan.study.table}: {error}") from error
    return [reading for reading in readings if reading]
