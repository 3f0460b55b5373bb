"""Measure an imputer on cells whose true values are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenotree.core.errors import InputError
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.impute.base import Imputer
from phenotree.tables.schema import Column, Schema

_TRIAL_ROWS = 20_000
_FEWEST_HIDDEN = 10


def hide_at_random(codes: np.ndarray, proportion: float, rng: np.random.Generator) -> np.ndarray:
    """Mark a proportion of the observed cells, sparing at least one in each column."""
    draws = np.where(np.isnan(codes), -1, rng.random(codes.shape))
    return (draws >= 0) & (draws < proportion) & (draws < draws.max(axis=0))


def cell_error(column: Column, truth: np.ndarray, imputed: np.ndarray) -> float:
    """Return the root mean square error, the mean distance in levels, or the error rate."""
    if column.kind == "continuous":
        return float(np.sqrt(np.mean((truth - imputed) ** 2)))
    return float(np.mean(np.abs(truth - imputed) if column.kind == "ordinal" else truth != imputed))


def typical_code(column: Column, codes: np.ndarray) -> float:
    """Return the constant with the least `cell_error`: the mean, the median or the mode."""
    seen = codes[~np.isnan(codes)]
    if not len(seen):
        return 0.0 if column.levels or column.span is None else float(np.mean(column.span))
    if column.kind == "continuous":
        return float(seen.mean())
    if column.kind == "ordinal":
        return float(np.quantile(seen, 0.5, method="lower"))
    return float(np.bincount(seen.astype(np.intp)).argmax())


def trial(imputer: Imputer, schema: Schema, codes: np.ndarray, seed: int | None) -> pd.DataFrame:
    """Hide some cells, refit, and compare each variable's imputations with a constant."""
    rng = stream(seed, "imputer trial")
    missing = np.isnan(codes).mean(axis=0)
    codes = sample_rows(codes, _TRIAL_ROWS, rng)
    # Half of the rows are spared, since one method learns from complete rows alone.
    hidden = hide_at_random(codes, 0.1, rng) & (np.arange(len(codes)) % 2 == 0)[:, None]
    shown = np.where(hidden, np.nan, codes)
    try:
        imputed = clone(imputer).fit_codes(schema, shown).impute_codes(shown)
    except InputError:  # The table only just has the rows that the imputer needs.
        imputed, hidden = shown, np.zeros_like(hidden)
    rows = []
    for index, column in enumerate(schema.columns):
        if hidden[:, index].sum() >= _FEWEST_HIDDEN:
            truth = codes[hidden[:, index], index]
            # Absolute errors: squared ones would be decided by a few values in a long tail.
            graded = replace(column, kind="ordinal") if column.kind == "continuous" else column
            constant = np.full(len(truth), typical_code(graded, shown[:, index]))
            error = cell_error(graded, truth, imputed[hidden[:, index], index])
            rows.append((column.name, missing[index], error, cell_error(graded, truth, constant)))
    numbers = dict.fromkeys(["missing", "error", "constant_error"], float)
    return pd.DataFrame(rows, columns=["column", *numbers]).astype(numbers)
