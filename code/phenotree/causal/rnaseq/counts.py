"""Matrices of read counts, with a row for each sample and a column for each gene."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.tables.cells import as_numbers, holds_numbers, level_key
from phenotree.tables.io.reading import as_table, read_table

# What featureCounts and other tools put between the gene and its counts.
_ANNOTATIONS = {"chr", "start", "end", "strand", "length", "gene_name", "symbol", "description"}
_GENE = re.compile(r"(ensembl|entrez)?[ _.]?gene[ _.]?(id)?")


def read_counts(path: str | Path) -> pd.DataFrame:
    """Read a file with a row for each gene, and return it transposed.

    The genes' names are in the first column that is called so, or else in the first column.

    Parameters
    ----------
    path
        A table of counts, such as featureCounts or HTSeq writes.

    Examples
    --------
    >>> import phenotree as pt
    >>> from pathlib import Path
    >>> _ = Path("counts.csv").write_text("gene,a,b\\nTP53,10,12\\nMYC,3,0\\nKRAS,5,7\\n")
    >>> pt.causal.read_counts("counts.csv")["TP53"].tolist()
    [10, 12]
    """
    table = read_table(path)
    key = next((name for name in table if _GENE.fullmatch(level_key(name))), table.columns[0])
    genes = table.pop(key).astype("str").fillna("")
    names = [
        name
        for name, cells in table.items()
        if level_key(name) not in _ANNOTATIONS
        and (holds_numbers(cells) or np.isfinite(as_numbers(cells)).any())
    ]
    # HTSeq ends with rows such as __no_feature, which are not genes.
    counts = table[names].set_axis(genes.to_numpy())[~genes.str.startswith("__").to_numpy()]
    try:
        if counts.index.has_duplicates:
            repeated = counts.index[counts.index.duplicated()].unique()
            raise InputError(f"Genes are repeated: {listing(repeated)}. Add their rows up.")
        return pd.DataFrame(whole_counts(counts.T), index=names, columns=counts.index)
    except InputError as error:
        raise InputError(f"Cannot read {path} as counts. {error}") from error


def whole_counts(counts: pd.DataFrame | np.ndarray) -> np.ndarray:
    """Return counts as integers, or name the first cell that is not one."""
    table = as_table(counts)
    if table.empty:
        raise InputError("There are no samples or no genes.")
    cells = pd.Series(table.to_numpy().ravel(), name="counts")
    values = (cells.to_numpy() if holds_numbers(cells) else as_numbers(cells)).reshape(table.shape)
    if (wrong := ~(np.isfinite(values) & (values >= 0) & (values == np.rint(values)))).any():
        sample, gene = np.argwhere(wrong)[0]
        held = "nothing" if pd.isna(cell := table.iat[sample, gene]) else repr(str(cell))
        raise InputError(
            f"Counts must be whole numbers of 0 or more, but gene {str(table.columns[gene])!r} of "
            f"sample {str(table.index[sample])!r} holds {held}."
        )
    if (is_empty := ~values.any(axis=1)).any():
        raise InputError(f"The sample {listing(table.index[is_empty])} has no reads.")
    return values.astype(np.int64)


def sample_levels(name: str, values: Any, counts: pd.DataFrame | np.ndarray) -> pd.Categorical:
    """Return a label for each sample. A Series is matched to named samples by its index."""
    if isinstance(values, pd.Series) and isinstance(counts, pd.DataFrame):
        if len(absent := counts.index.difference(values.index)) or values.index.has_duplicates:
            raise InputError(f"{name} needs one entry for each sample: {listing(absent)}.")
        values = values.loc[counts.index]
    if np.shape(values) != (len(counts),):
        raise InputError(
            f"{name} must have one entry for each of the {len(counts):,} samples, which are the "
            "rows of the counts."
        )
    if (levels := pd.Categorical(np.asarray(values))).isna().any():
        raise InputError(f"{name} is missing for sample {levels.isna().argmax() + 1}.")
    return levels


def design_of(batches: pd.Categorical, groups: pd.Categorical) -> np.ndarray:
    """Return a column for each batch, and one for each group but the first."""
    batch_columns, group_columns = (np.eye(len(c.categories))[c.codes] for c in (batches, groups))
    design = np.hstack([batch_columns, group_columns[:, 1:]])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError(
            "The groups coincide with the batches, so their effects cannot be separated."
        )
    return design
