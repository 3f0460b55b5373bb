"""Read and write the AIRR Community's rearrangement TSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.causal.airr.repertoires import Repertoires
from phenotree.core.errors import InputError, listing
from phenotree.storage.atomic import replacing
from phenotree.tables.cells import as_text, level_key
from phenotree.tables.io.reading import read_table

#: The columns that the standard requires. Their cells may be empty.
REQUIRED = (
    "sequence_id", "sequence", "rev_comp", "productive", "v_call", "d_call", "j_call",
    "sequence_alignment", "germline_alignment", "junction", "junction_aa", "v_cigar", "d_cigar",
    "j_cigar",
)  # fmt: skip
_FLAGS = ("productive", "rev_comp", "vj_in_frame", "stop_codon")
_TRUTH = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
# Tools mark a stop codon or a frameshift with one of these.
_BROKEN = r"[*_~#.]"


def read_airr(path: str | Path, *, productive_only: bool = True) -> pd.DataFrame:
    """Read a rearrangement file. Of the required columns it needs only `junction_aa`.

    By default, rows are left out if they are marked unproductive, or if their junction is absent
    or holds a stop or a frameshift.

    Parameters
    ----------
    path
        A TSV file, which may be compressed.
    productive_only
        False keeps every row.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.write_airr(pt.causal.Repertoires.of([["CASSLF"], ["CAWSF"]]), "both.tsv")
    >>> pt.causal.read_airr("both.tsv")["junction_aa"].tolist()
    ['CASSLF', 'CAWSF']
    """
    table = read_table(path, text=[*REQUIRED, *_FLAGS, "repertoire_id"])
    table.columns = [level_key(name).replace(" ", "_") for name in table.columns]
    if "junction_aa" not in table or not table.columns.is_unique:
        raise InputError(
            f"{path} is not an AIRR rearrangement file: it needs one column 'junction_aa', and "
            f"has {listing(table.columns)}."
        )
    for name in table.columns.intersection(_FLAGS):
        words = _as_texts(table[name]).str.lower()
        _refuse(path, table[name], words.notna() & ~words.isin(_TRUTH), "T or F")
        table[name] = words.map(_TRUTH).astype("boolean")
    junctions = _as_texts(table["junction_aa"]).str.upper()
    is_valid = junctions.str.replace(_BROKEN, "X", regex=True).str.fullmatch("[A-Z]+")
    _refuse(path, table["junction_aa"], junctions.notna() & ~is_valid, "amino acids")
    table["junction_aa"] = junctions
    if not productive_only:
        return table
    is_kept = junctions.notna() & ~junctions.str.contains(_BROKEN)
    if "productive" in table:
        is_kept &= table["productive"].fillna(True)
    if not is_kept.any():
        raise InputError(f"{path} has no productive rearrangement with a junction_aa.")
    return table[is_kept].reset_index(drop=True)


def write_airr(
    repertoires: Repertoires, path: str | Path, *, names: Sequence[str] | None = None
) -> None:
    """Write repertoires to one file, told apart by `repertoire_id`. A name in .gz compresses it.

    Nucleotide columns are empty, since an implanted motif has no nucleotides.

    Parameters
    ----------
    repertoires
        What to write.
    path
        The file, which is replaced if it exists.
    names
        The `repertoire_id` of each. None numbers them.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.write_airr(pt.causal.Repertoires.of([["CASSLF"], ["CAWSF"]]), "both.tsv")
    >>> pt.causal.read_airr("both.tsv")["repertoire_id"].tolist()
    ['repertoire_1', 'repertoire_2']
    """
    names = [f"repertoire_{n + 1}" for n in range(len(repertoires))] if names is None else names
    if not len(names) == len(set(names)) == len(repertoires):
        raise InputError(f"Give {len(repertoires):,} different names, one for each repertoire.")
    table = pd.DataFrame({
        "sequence_id": np.arange(repertoires.sizes.sum()) + 1,
        "productive": "T",
        "v_call": repertoires.v_call,
        "j_call": repertoires.j_call,
        "junction_aa": repertoires.junctions,
        "repertoire_id": np.repeat(names, repertoires.sizes),
    }).reindex(columns=[*REQUIRED, "repertoire_id"])  # fmt: skip
    with replacing(Path(path)) as draft:
        table.to_csv(draft, sep="\t", index=False, lineterminator="\n")


def _as_texts(cells: pd.Series) -> pd.Series:
    cells = cells.astype("str")
    short = (
        cells[~cells.str.fullmatch("[A-Za-z]{8,}")].dropna().unique()
    )  # The rest are not missing.
    respelled = {cell: text for cell in short if (text := as_text(cell)) != cell}
    return cells.replace(respelled).astype("str")


def _refuse(path: str | Path, cells: pd.Series, is_wrong: pd.Series, expected: str) -> None:
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise InputError(
            f"{path} is not a valid AIRR file: data row {row + 1} of {cells.name!r} holds "
            f"{str(cells.iloc[row])!r}, where {expected} should be."
        )
