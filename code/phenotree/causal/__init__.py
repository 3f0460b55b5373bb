"""Causal stress tests: whether a biomarker survives another hospital, batch or population."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "Balance": "graph",
    "Bernoulli": "graph",
    "CausalGraph": "graph",
    "CohortShift": "experiments.cohorts",
    "ComBatSeq": "rnaseq.combat",
    "Node": "graph",
    "Repertoires": "airr.repertoires",
    "SCENARIOS": "experiments.scenarios",
    "Selection": "graph",
    "Signal": "airr.motifs",
    "audit_shift": "audit.verdict",
    "batch_plan": "experiments.study",
    "cohort_plan": "experiments.study",
    "differential_expression": "rnaseq.expression",
    "draw_graph": "plots.graphs",
    "encode_kmers": "airr.kmers",
    "implant": "airr.motifs",
    "kmer_names": "airr.kmers",
    "naive_repertoires": "airr.recombination",
    "narrative": None,
    "open_audited": "audit.study",
    "plots": None,
    "read_airr": "airr.rearrangements",
    "read_counts": "rnaseq.counts",
    "run_audit": "audit.verdict",
    "run_scenario": "experiments.scenarios",
    "run_scenarios": "experiments.scenarios",
    "run_sweeps": "experiments.study",
    "simulate_sites": "audit.simulation",
    "sweep_shift": "experiments.remedies",
    "write_airr": "airr.rearrangements",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
