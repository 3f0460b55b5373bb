"""The causal experiments and the shift audit in words and tables, for readers."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "association_statement": "audit",
    "description": "audit",
    "certainty": "audit",
    "finding": "audit",
    "next_steps": "audit",
    "performance_table": "audit",
    "site_table": "audit",
    "baseline_statement": "experiments",
    "batch_finding": "experiments",
    "cohort_finding": "experiments",
    "error_table": "experiments",
    "graphs_of": "experiments",
    "remedy_finding": "experiments",
    "remedy_table": "experiments",
    "score_table": "experiments",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
