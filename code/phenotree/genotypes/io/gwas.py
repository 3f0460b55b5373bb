"""Read GWAS summary statistics and PGS Catalog scoring files, in their usual dialects."""

from collections.abc import Hashable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.genotypes.io.effects import additive_effects, flag, genotype_weights, p_values
from phenotree.genotypes.io.gwas_cells import Cells, cells_of_file, cells_of_table
from phenotree.genotypes.io.gwas_columns import DOSAGE_WEIGHTS, find_columns
from phenotree.genotypes.io.snps import tidy_snps
from phenotree.genotypes.io.text import MISSING, TEXT, Column, as_column, as_frame, equals

type Gwas = str | Path | pd.DataFrame
_PLACE = r"(?i)^(?P<chrom>(?:chr)?(?:\d\d?|X|Y|MT?))[:_-](?P<pos>\d{1,12})"


def read_gwas(
    source: Gwas, *, columns: Mapping[str, Hashable] | None = None, harmonised: bool = True
) -> pd.DataFrame:
    """Return id, chrom, pos, a1, a2, `effect` (the log odds ratio or beta of a1), p and `log10p`.

    `log10p` is −log10 p, and holds p-values too small for a float. If some weights are not
    additive, `dosage_0_weight` to `dosage_2_weight` give them for each number of copies of a1.
    `attrs["left_out"]` counts the rows that cannot be used, by reason.

    Parameters
    ----------
    source
        A file or a table.
    columns
        The source's own column for any of those, or for odds_ratio, hazard_ratio or se.
    harmonised
        Take the hm_ columns of a Catalog's harmonised file in place of the author's.

    Examples
    --------
    >>> import pandas as pd, phenotree as pt
    >>> table = pd.DataFrame({"SNP": ["rs1"], "A1": ["a"], "OR": [2.0], "P": [0.01]})
    >>> pt.genotypes.read_gwas(table)["effect"].round(3).tolist()
    [0.693]
    """
    return without_copies(read_rows(source, columns, harmonised=harmonised))


def read_rows(
    source: Gwas, columns: Mapping[str, Hashable] | None = None, *, harmonised: bool = True
) -> pd.DataFrame:
    """Do as `read_gwas` does, short of looking for copies of rows."""
    find = partial(find_columns, stated=columns or {}, harmonised=harmonised)
    try:
        if isinstance(source, str | Path):
            cells = cells_of_file(Path(source), find)
            _check_complete(cells)
            return _tidy(cells, {}, is_stated="effect" in (columns or {}))
        earlier = getattr(source, "attrs", {}).get("left_out")  # Set if it has been read before.
        is_stated = "effect" in (columns or {}) or earlier is not None
        return _tidy(cells_of_table(source, find), dict(earlier or {}), is_stated=is_stated)
    except InputError as error:
        if isinstance(source, str | Path) and str(source) in str(error):
            raise
        name = source if isinstance(source, str | Path) else "table"
        raise InputError(f"The GWAS {name}: {error}") from error


def without_copies(table: pd.DataFrame) -> pd.DataFrame:
    """Drop and count the exact copies of earlier rows."""
    alike = table[table.duplicated(["pos", "effect"], keep=False)]  # Numbers are quick to compare.
    if not len(copies := alike.index[alike.duplicated()]):
        return table
    table = table.drop(copies).reset_index(drop=True)
    left_out = table.attrs["left_out"]
    left_out["repeated"] = left_out.get("repeated", 0) + len(copies)
    return table


def _check_complete(cells: Cells) -> None:
    stated = cells.settings.get("variants_number", "")
    if stated.isdecimal() and len(cells) < int(stated):
        raise InputError(
            f"It has {len(cells):,} rows, but its header says variants_number={stated}, so it was "
            "probably cut short. If rows were removed on purpose, remove that line too."
        )


def _tidy(cells: Cells, left_out: dict[str, int], *, is_stated: bool) -> pd.DataFrame:
    effects = additive_effects(cells, is_stated=is_stated)
    weights, (p, log10p) = genotype_weights(cells, effects), p_values(cells, effects)
    columns = _snps(cells) | {"effect": effects, "p": p, "log10p": log10p}
    if weights is not None:
        slopes = (weights[:, 2] - weights[:, 0]) / 2
        columns["effect"] = np.where(np.isnan(slopes), effects, slopes)
        columns |= dict(zip(DOSAGE_WEIGHTS, weights.T, strict=True))
    table = as_frame({"id": columns["id"]} | columns)

    is_kept = np.ones(len(table), dtype=bool)
    for reason, is_unusable in _faults(cells, table).items():
        if count := int(np.count_nonzero(is_kept & is_unusable)):
            left_out[reason], is_kept = left_out.get(reason, 0) + count, is_kept & ~is_unusable
    if not is_kept.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"No row has an effect that can be used: {reasons}.")
    if not is_kept.all():
        table = table[is_kept].reset_index(drop=True)
    is_harmonised = str(cells.headers.get("pos")).lower().startswith("hm")
    table.attrs = {"left_out": left_out, "settings": cells.settings, "harmonised": is_harmonised}
    return table


def _snps(cells: Cells) -> dict[str, Column | np.ndarray]:
    offsets = pa.py_buffer(np.zeros(len(cells) + 1, np.int64))  # Free, unless they are read.
    blanks = pa.Array.from_buffers(TEXT, len(cells), [None, offsets, pa.py_buffer(b"")])
    text, blank = cells.text, pa.chunked_array([blanks])
    a1, a2 = text["a1"], text.get("a2", blank)
    if "a2" not in text and "ref" in text:
        is_ref = pc.equal(pc.utf8_upper(text["ref"]), pc.utf8_upper(a1))
        a2 = pc.if_else(is_ref, text.get("alt", blank), text["ref"])
    if "inferred_a2" in text:
        a2 = _first_known(a2, text["inferred_a2"])
    ids = text.get("id", blank)
    if "current_id" in text:
        ids = _first_known(text["current_id"], ids)
    chrom, pos = text.get("chrom", blank), cells.column("pos")
    if pos.dtype.kind == "f":
        pos = np.where(np.abs(pos) < 2**40, pos, 0).astype(np.int64)
    if not pos.any() and pc.any(pc.invert(pc.ascii_is_alnum(ids))).as_py():
        places = pc.extract_regex(ids, _PLACE)
        chrom = pc.struct_field(places, "chrom").fill_null("")
        pos = pc.struct_field(places, "pos").fill_null("0").cast(pa.int64()).to_numpy()
    return tidy_snps(chrom, ids, pos, a1, a2)


def _faults(cells: Cells, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Mark the rows that cannot be used. A row is counted under its first reason."""
    faults = {}
    if "test" in cells.text:
        is_additive = pc.starts_with(pc.ascii_upper(cells.text["test"]), "ADD").to_numpy()
        faults["of a covariate or another test"] = ~is_additive & is_additive.any()
    is_haplotype = flag(cells, "is_haplotype") | flag(cells, "is_diplotype")
    faults["of a haplotype or diplotype"] = is_haplotype
    faults["of an interaction"] = flag(cells, "is_interaction")
    faults["both dominant and recessive"] = flag(cells, "is_dominant") & flag(cells, "is_recessive")
    if "inclusion_criteria" in cells.text:
        faults["with inclusion criteria"] = ~_is_missing(
            cells.text["inclusion_criteria"]
        ).to_numpy()
    faults["without an effect"] = np.isnan(table["effect"].to_numpy())
    faults["without an effect allele"] = equals(as_column(table["a1"]), "")
    return faults


def _first_known(first: Column, second: Column) -> Column:
    return pc.if_else(_is_missing(first), second, first)


def _is_missing(column: Column) -> Column:
    return pc.is_in(column, pa.array(MISSING, TEXT))
