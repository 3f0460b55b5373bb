"""gnomAD's gene constraint, of version 2 or 4."""

from pathlib import Path

import pandas as pd

from phenotree.core.errors import InputError
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.scores import numbers

_VERSIONS = [
    {"loeuf": "oe_lof_upper", "pli": "pLI", "mis_z": "mis_z", "syn_z": "syn_z"},
    {"loeuf": "lof.oe_ci.upper", "pli": "lof.pLI", "mis_z": "mis.z_score", "syn_z": "syn.z_score"},
]


def read_constraint(path: Path) -> pd.DataFrame:
    """Return a row a gene symbol, from its MANE Select or canonical transcript."""
    file = TabFile.open(path)
    names = next((v for v in _VERSIONS if {"gene", *v.values()} <= set(file.columns)), None)
    flags = [flag for flag in ("mane_select", "canonical") if flag in file.columns]
    if not names or not (pieces := list(file.pieces(["gene", *names.values(), *flags]))):
        raise InputError(
            f"{path} is not a gnomAD constraint table. It needs rows under the columns gene and "
            "either oe_lof_upper, pLI, mis_z and syn_z (version 2) or lof.oe_ci.upper, lof.pLI, "
            "mis.z_score and syn.z_score (version 4)."
        )
    rows = pd.concat(pieces, ignore_index=True)
    table = pd.DataFrame({ours: numbers(rows[name], path) for ours, name in names.items()})
    ranks = pd.DataFrame({flag: rows[flag].str.lower() == "true" for flag in flags})
    ranks["is_scored"] = table["loeuf"].notna()
    order = ranks.sort_values(list(ranks), ascending=False, kind="stable").index
    best = table.assign(gene=rows["gene"]).loc[order].drop_duplicates("gene")
    return best.set_index("gene")
