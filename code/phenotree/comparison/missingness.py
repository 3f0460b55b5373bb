"""What a table's gaps look like, what they go with, and whether to fill them at all."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.comparison.labelled import Labelled
from phenotree.core.seeds import stream
from phenotree.learning.forest import BinnedRows, Forest
from phenotree.learning.splits import one_row_each, sample_groups
from phenotree.stats.estimates import FEWEST_PATIENTS, auc
from phenotree.stats.significance import exact_p, q_values
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Column

_FEWEST_GAPS = 20
_PREDICTION_ROWS = 5_000
_STRUCTURAL_AUC = 0.98
_FREQUENCY_NAME = re.compile(r"(?i)(^|[\W_])(m?af|ac|hn|freq|frequency|nhomalt)([\W_]|$)")

TOO_FEW = "too few gaps to tell"
NO_SIGN = "no sign of a cause (fits MCAR)"
DEPENDS = "depends on other values (MAR, or MNAR)"
STRUCTURAL = "follows from other values"
NEVER_SEEN = "may mean never seen (MNAR)"
_ADVICE = {
    TOO_FEW: "any fill will do",
    NO_SIGN: "impute",
    DEPENDS: "impute, and add an indicator",
    STRUCTURAL: "likely 'does not apply': keep an indicator, and do not interpret fills",
    NEVER_SEEN: "do not estimate: set gap_means to 0 if that is what a gap means",
}


class Correlations(NamedTuple):
    """Pearson correlations, with a column for each feature that has gaps."""

    with_values: pd.DataFrame
    with_gaps: pd.DataFrame


def gaps_of(data: Labelled) -> pd.DataFrame:
    return pd.DataFrame(np.isnan(data.schema.encode(data.features)), columns=data.schema.names)


def patterns(data: Labelled, count: int = 10) -> pd.DataFrame:
    """Return the commonest patterns of gaps, with their rows and their share of positives."""
    gaps = gaps_of(data)
    distinct, which, sizes = np.unique(
        gaps.to_numpy(), axis=0, return_inverse=True, return_counts=True
    )
    rows = [
        (
            gaps.columns[distinct[index]].tolist(),
            int(sizes[index]),
            data.labels[which == index].mean(),
        )
        for index in np.argsort(-sizes, kind="stable")[:count]
        if len(np.unique(data.groups[which == index])) >= FEWEST_PATIENTS
    ]
    return pd.DataFrame(rows, columns=["missing", "rows", "positive"])


def correlations(data: Labelled, rows: np.ndarray) -> Correlations:
    """Correlate each feature's gaps with the others' values and gaps, among `rows`."""
    codes, gaps = data.schema.encode(data.features)[rows], gaps_of(data)
    indicators = gaps.loc[:, gaps.sum() >= _FEWEST_GAPS].to_numpy(dtype=float)[rows]
    names = gaps.columns[gaps.sum() >= _FEWEST_GAPS]
    is_ordered = np.array([column.kind != "nominal" for column in data.schema.columns])
    return Correlations(
        pd.DataFrame(_pearson(codes[:, is_ordered], indicators), gaps.columns[is_ordered], names),
        pd.DataFrame(_pearson(indicators, indicators), names, names),
    )


def gaps_by_label(data: Labelled) -> pd.DataFrame:
    """Test each feature's gaps against the label, exactly, on one row of each group."""
    gaps = gaps_of(data)
    gaps = gaps.loc[:, gaps.any()]
    first = one_row_each(data.groups)
    tested, labels = gaps.to_numpy()[first], data.labels[first]
    p = exact_p(tested[labels].sum(axis=0), labels.sum(), tested.sum(axis=0), np.array(len(first)))
    return pd.DataFrame({
        "missing": gaps.mean(),
        "among_positive": gaps[data.labels].mean(),
        "among_negative": gaps[~data.labels].mean(),
        "p": p,
        "q": q_values(p),
    })  # fmt: skip


def mechanisms(data: Labelled, random_state: int | None = 0) -> pd.DataFrame:
    """For each feature with gaps: their link to the label, their likely mechanism, and advice.

    A forest tries to predict each feature's gaps from the other features' values. Data can rule
    out MCAR in this way. They can never rule out MNAR.
    """
    rng = stream(random_state, "mechanisms")
    rows = sample_groups(data.groups, _PREDICTION_ROWS, rng)
    codes = data.schema.encode(data.features)[rows]
    quantifier = Quantifier().fit_codes(data.schema, codes)
    # Random donors hide the others' gaps. Tests ordered together would give each other away.
    disguised = codes.copy()
    for values in disguised.T:
        gaps = np.isnan(values)
        values[gaps] = rng.choice(values[~gaps] if not gaps.all() else [0], gaps.sum())
    scores = quantifier.score_codes(disguised)
    owner = np.repeat(np.arange(codes.shape[1]), [scale.width for scale in quantifier.scales_])
    binned = BinnedRows.of(scores)

    table, found = gaps_by_label(data), []
    for name in table.index:
        index = data.schema.names.index(name)
        gaps, others = np.isnan(codes[:, index]), owner != index
        area, cause, mechanism = np.nan, None, TOO_FEW
        if (rarer := min(gaps.sum(), (~gaps).sum())) >= _FEWEST_GAPS and others.any():
            forest = Forest(
                BinnedRows(binned.bins[others], []), gaps, groups=data.groups[rows], n_trees=60,
                max_features=max(1, others.sum() // 3), node_sizes=[20], rng=rng,
            )  # fmt: skip
            area = auc(gaps, forest.out_of_bag[:, 0])
            # Three standard errors of an AUC that is chance alone.
            mechanism = DEPENDS if area > 0.5 + max(0.03, 3 / np.sqrt(6 * rarer)) else NO_SIGN
            if mechanism == DEPENDS:
                strength = np.nan_to_num(np.abs(_pearson(scores[:, others], gaps[:, None] * 1.0)))
                cause = data.schema.names[owner[others][strength.argmax()]]
            mechanism = STRUCTURAL if area >= _STRUCTURAL_AUC else mechanism
        if _is_frequency(data.schema.columns[index]):
            mechanism = NEVER_SEEN
        found.append((area, cause, mechanism, _ADVICE[mechanism]))
    columns = ["predictability", "goes_with", "mechanism", "advice"]
    return table.join(pd.DataFrame(found, table.index, columns)).sort_values(
        "missing", ascending=False, kind="stable"
    )


def _is_frequency(column: Column) -> bool:
    return (
        column.span is not None
        and column.span[0] >= 0
        and bool(_FREQUENCY_NAME.search(str(column.name)))
    )


def _pearson(values: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """Correlate each column of `values`, over the rows where it is seen, with each indicator."""
    seen = ~np.isnan(values)
    count = seen.sum(axis=0)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        centred = np.nan_to_num(values - np.nansum(values, axis=0) / count[:, 0])
        marked = seen.T.astype(float) @ indicators
        spread = np.sqrt((centred**2).sum(axis=0)[:, None] * (marked - marked**2 / count))
        enough = np.minimum(marked, count - marked) >= FEWEST_PATIENTS
        return np.where(enough & (spread > 0), centred.T @ indicators / spread, np.nan)
