"""The trajectory study in words and tables, for readers. None holds a single patient."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "SHAPES_TREE": "preparation",
    "column_table": "preparation",
    "concerns": "preparation",
    "impute_finding": "preparation",
    "leak_warning": "preparation",
    "quantify_finding": "preparation",
    "baseline_table": "segments",
    "cox_table": "segments",
    "fork_table": "segments",
    "overall_table": "segments",
    "survival_caption": "segments",
    "trend_table": "segments",
    "TABLE_ONE_NOTE": "segments",
    "hazard_note": "segments",
    "event_caption": "subtypes",
    "event_statement": "subtypes",
    "subtype_evidence": "subtypes",
    "subtype_results": "subtypes",
    "adjustment_statement": "answer",
    "certainty": "answer",
    "map_finding": "answer",
    "next_steps": "answer",
    "map_caption": "tree",
    "pseudotime_finding": "tree",
    "root_statement": "tree",
    "segment_table": "tree",
    "shape_finding": "tree",
    "trajectory_table": "tree",
    "manifold_finding": "trust",
    "manifold_table": "trust",
    "movement_statement": "trust",
    "movement_table": "trust",
    "prediction_statement": "trust",
    "prediction_table": "trust",
    "stability_statement": "trust",
    "validation_finding": "trust",
    "verdict": "trust",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
