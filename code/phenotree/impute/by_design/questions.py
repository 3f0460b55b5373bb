"""Find the questions that another answer rules out, as "No" to smoking does cigarettes a day."""

import re

import numpy as np
from scipy.special import bdtr

from phenotree.impute.by_design.skips import BY_CHANCE, FEWEST_ROWS, SLIPS, USUALLY, Skip
from phenotree.tables.cells import NO, YES, level_key
from phenotree.tables.schema import Column, Schema

# Where such a variable explains a blank, the patient had a value, and nobody recorded it.
_WHERE_OR_WHEN = re.compile(
    r"(?i)(\W|_|\d|site|cent(er|re)|hospital|clinic|ward|unit|country|region|batch|cohort|study"
    r"|data|source|phase|wave|cycle|version|visit"
    r"|(time|hour|day|week|month|year)s?|id|no|number|code)+"
)
_WHETHER_MEASURED = re.compile(
    r"(?i)measured|tested|available|missing|recorded|assessed|observed"
    r"|(test|labs?|sample|bloods?)[\W_]?(done|taken)"
)
_RULES_OUT = re.compile(
    r"(\d+\W+)?((no|not|non|none|never)\b.*|non-?(smoker|drinker|user|diabetic)|nulli.*|abstain.*"
    r"|placebo|control|healthy|(fe)?males?|(wo)?m[ae]n|[mf]|alive|living|censored|surviv(ed|or)"
    r"|dead|died|deceased)"
)
_MOST_LEVELS = 6


def find_skipped_questions(schema: Schema, codes: np.ndarray, targets: np.ndarray) -> list[Skip]:
    """Return the rules by which a target is blank at some levels of a gate, and not at others."""
    gates = {
        index: levels for index, column in enumerate(schema.columns) if (levels := _levels(column))
    }
    pairs = [(gate, level) for gate, levels in gates.items() for level in levels]
    if not pairs:
        return []
    gate_of, level_of = map(np.array, zip(*pairs, strict=True))
    at_level = (codes[:, gate_of.astype(int)] == level_of).astype(np.float32)
    missing = np.isnan(codes[:, targets])
    # Some type 0 where others leave the question blank.
    zeros = [_code_of_zero(schema.columns[target]) for target in targets]
    answered = ~missing & (codes[:, targets] != zeros)
    rows = at_level.sum(axis=0)[:, None]
    blanks, answers = (
        at_level.T @ missing.astype(np.float32),
        at_level.T @ answered.astype(np.float32),
    )
    is_closed = (answers <= SLIPS * rows) & (blanks > rows / 2) & (gate_of[:, None] != targets)

    skips, threshold = [], min(BY_CHANCE, 1e-3 / is_closed.size)
    can_close = np.array([gates[gate][level] for gate, level in pairs])[:, None]
    for pair, at in zip(*np.nonzero(is_closed & can_close & (rows >= FEWEST_ROWS)), strict=True):
        gate, target = int(gate_of[pair]), int(targets[at])
        levels = level_of[(gate_of == gate) & is_closed[:, at]].tolist()
        closed = np.isin(codes[:, gate], levels)
        elsewhere = answered[~closed & ~np.isnan(codes[:, gate]), at]
        if is_by_design(missing[closed, at], elsewhere, threshold):
            skips.append(Skip(target, gate, levels))
    return list({(skip.column, skip.gate): skip for skip in skips}.values())


def is_by_design(blank: np.ndarray, answered_elsewhere: np.ndarray, threshold: float) -> bool:
    """Say whether some rows are blank too often for a variable that the others usually have."""
    rate = answered_elsewhere.sum() / (len(answered_elsewhere) + 1)
    return bool(rate >= USUALLY and bdtr(int((~blank).sum()), len(blank), rate) < threshold)


def _levels(column: Column) -> dict[float, bool]:
    """Map a possible gate's codes to whether each can by itself rule a question out."""
    name = str(column.name)
    if _WHERE_OR_WHEN.fullmatch(name) or _WHETHER_MEASURED.search(name):
        return {}
    count = len(column.levels)
    if column.span is not None and not 0 < count <= _MOST_LEVELS:  # A count: of births, say.
        return {0.0: True} if column.is_whole and column.span[0] == 0 else {}
    if count > _MOST_LEVELS:
        return {}
    if column.span is not None:  # Codes, whose meaning is not known. "Never" is at one end.
        return {float(code): code in (0, count - 1) for code in range(count)}
    keys = map(level_key, column.levels)
    return {
        float(code): code == 0
        if column.is_tick
        else key in YES | NO or bool(_RULES_OUT.fullmatch(key))
        for code, key in enumerate(keys)
    }


def _code_of_zero(column: Column) -> float:
    is_amount = column.kind != "binary" and column.span is not None and column.span[0] == 0
    return 0.0 if is_amount else np.nan
