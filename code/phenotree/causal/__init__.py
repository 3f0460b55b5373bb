"""Causal stress tests: whether a biomarker survives another hospital, batch or population."""

from phenotree.imports import on_first_use

_HOMES = {
    "Balance": "graph",
    "Bernoulli": "graph",
    "CausalGraph": "graph",
    "CohortShift": "cohorts",
    "ComBatSeq": "combat",
    "Node": "graph",
    "Repertoires": "repertoires",
    "SCENARIOS": "scenarios",
    "Selection": "graph",
    "Signal": "motifs",
    "audit_shift": "audit.verdict",
    "differential_expression": "expression",
    "draw_graph": "plots.graphs",
    "encode_kmers": "kmers",
    "implant": "motifs",
    "kmer_names": "kmers",
    "naive_repertoires": "recombination",
    "read_airr": "airr",
    "read_counts": "counts",
    "run_scenario": "scenarios",
    "simulate_sites": "audit.simulation",
    "sweep_shift": "remedies",
    "write_airr": "airr",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
