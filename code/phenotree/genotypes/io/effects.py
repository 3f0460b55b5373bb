"""Each row's effect and p-value, from whichever of its cells give them."""

import re
from math import log10

import numpy as np
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.genotypes.io.gwas_cells import Cells
from phenotree.genotypes.io.gwas_columns import DOSAGE_WEIGHTS, key_of
from phenotree.genotypes.io.text import MISSING

#: Below this, a float loses digits and then becomes 0.
_TINY = 1e-300
_SCIENTIFIC = re.compile(r"(\d*[.,]?\d+)\.?[eE](-\d+)")
_RATIO = re.compile(r"(or|hr|rr|(odds|hazards?|risk)ratios?|relativerisk)+")
_TRUE, _FALSE = {"TRUE", "T", "YES", "1", "1.0"}, {"FALSE", "F", "NO", "0", "0.0", *MISSING}


def additive_effects(cells: Cells, *, is_stated: bool) -> np.ndarray:
    """Return each row's beta, or else the logarithm of its odds or hazard ratio."""
    effects = _finite(cells.column("effect"))
    if not is_stated and not (effects <= 0).any() and (given := effects[effects > 0]).size:
        # Betas are all positive too where every a1 is the risk allele, but they lie near 0.
        median, kind = np.median(given), key_of(cells.settings.get("weight_type", "NR"))
        if _RATIO.fullmatch(kind) and median > 0.8:
            effects = np.log(effects)
        elif 0.8 < median < 1.25 and kind in ("nr", "") and (given % 1).any():
            raise InputError(
                f"Its effects are all positive, with a median of {median:.2f}, as odds ratios "
                "would be. If they are, call the column OR. If not, name it in read_gwas, as in "
                f"columns={{'effect': {cells.headers['effect']!r}}}."
            )
    for role in ("odds_ratio", "hazard_ratio"):
        if role in cells.numbers and (is_lacking := np.isnan(effects)).any():
            ratios = np.where(is_lacking, _finite(cells.numbers[role]), np.nan)
            if (ratios < 0).any():
                raise InputError(
                    f"It has {role.replace('_', ' ')}s below 0, such as {ratios[ratios < 0][0]:g}. "
                    "If they are betas, call the column BETA."
                )
            effects = np.where(is_lacking, np.log(np.where(ratios > 0, ratios, np.nan)), effects)
    return effects


def genotype_weights(cells: Cells, effects: np.ndarray) -> np.ndarray | None:
    """Return the weights of 0, 1 and 2 copies, with NaN for an additive row. None if all are."""
    flags = {"is_dominant": [0, 1, 1], "is_recessive": [0, 0, 1]}
    if not cells.headers.keys() & {*flags, *DOSAGE_WEIGHTS}:
        return None
    weights = np.full((len(cells), 3), np.nan)
    for role, pattern in flags.items():
        rows = flag(cells, role)
        weights[rows] = effects[rows, None] * pattern
    if cells.headers.keys() >= set(DOSAGE_WEIGHTS):
        stated = np.column_stack([cells.numbers[role] for role in DOSAGE_WEIGHTS])
        rows = np.isfinite(stated).all(axis=1)
        weights[rows] = stated[rows]
    return None if np.isnan(weights).all() else weights


def flag(cells: Cells, role: str) -> np.ndarray:
    """Read a column of TRUE and FALSE. Where it is blank or absent, the flag is not set."""
    if role not in cells.text:
        return np.zeros(len(cells), dtype=bool)
    values = pc.unique(cells.text[role])
    spelled = [value.upper() for value in values.to_pylist()]
    for word in set(spelled) - _TRUE - _FALSE:
        raise InputError(f"Its column {role} holds {word!r}, where TRUE or FALSE is expected.")
    return np.isin(spelled, list(_TRUE))[pc.index_in(cells.text[role], values).to_numpy()]


def p_values(cells: Cells, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return p and −log10 p: from p, or else its logarithm, or else the standard error.

    The logarithm still orders the p-values that are too small for a float.
    """
    if not cells.numbers.keys() & {"p", "log10p", "se"}:
        return cells.column("p"), cells.column("log10p")
    p = np.array(cells.column("p"), dtype=float)
    if (is_wrong := (p < 0) | (p > 1)).any():
        raise InputError(
            f"Its p-values reach {p[is_wrong][0]:g}. If they are −log10, call the column LOG10P."
        )
    with np.errstate(divide="ignore"):
        logs = -np.log10(p)
    unsettled = np.flatnonzero(~(p >= _TINY))

    def settle(better: np.ndarray) -> np.ndarray:
        # A p of 0 is at least very small, whatever a rounded standard error suggests.
        known = unsettled[is_known := ~np.isnan(better)]
        logs[known] = np.where(np.isnan(p[known]), better[is_known], better[is_known].clip(20))
        p[known] = np.where(np.isnan(p[known]), 10 ** -logs[known], p[known])
        return unsettled[~is_known]

    if cells.written_p is not None and (is_tiny := p[unsettled] < _TINY).any():
        written = np.full(len(unsettled), np.nan)
        written[is_tiny] = [*map(_log_of, cells.written_p.take(unsettled[is_tiny]).to_pylist())]
        unsettled = settle(written)
    if "log10p" in cells.numbers:
        unsettled = settle(np.abs(cells.numbers["log10p"][unsettled]))
    if "se" in cells.numbers and (errors := cells.numbers["se"][unsettled]).size:
        unsettled = settle(
            p_values_of(effects[unsettled] / np.where(errors > 0, errors, np.nan))[1]
        )
    return p, logs


def p_values_of(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two-sided p of z-scores, and −log10 p."""
    from scipy.special import log_ndtr, ndtr  # Few files need it, and it is slow to load.

    return 2 * ndtr(-np.abs(z)), -(log_ndtr(-np.abs(z)) + np.log(2)) / np.log(10)


def _log_of(text: str) -> float:
    match = _SCIENTIFIC.search(text)
    mantissa = float(match[1].replace(",", ".")) if match else 0
    return -log10(mantissa) - int(match[2]) if match and mantissa else np.nan


def _finite(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(numbers), np.nan, numbers) if np.isinf(numbers).any() else numbers
