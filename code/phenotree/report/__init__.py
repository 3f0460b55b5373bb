"""What notebooks show and write: figures, tables and findings."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "Workspace": "workspace",
    "missingness_map": "missingness",
    "show_finding": "workspace",
    "show_html": "workspace",
    "show_table": "workspace",
    "show_text": "workspace",
    "survival_figure": "survival",
    "table_one": "baseline",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
