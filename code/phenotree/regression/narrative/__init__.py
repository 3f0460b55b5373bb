"""The regression study in words and tables, for readers."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "BASELINE_NOTE": "results",
    "baseline_table": "results",
    "certainty": "findings",
    "description": "findings",
    "effect_table": "results",
    "finding": "findings",
    "manuscript": "pack",
    "next_steps": "findings",
    "shift_statement": "findings",
    "tipping_table": "results",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
