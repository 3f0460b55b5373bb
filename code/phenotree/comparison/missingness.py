"""What missing values go with, and whether to impute them at all."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.seeds import stream
from phenotree.learning.forest import BinnedRows, Forest
from phenotree.learning.labelled import Labelled
from phenotree.learning.splits import sample_groups
from phenotree.stats.estimates import FEWEST_PATIENTS, auc
from phenotree.stats.significance import exact_p, q_values
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Column

_FEWEST_MISSING = 20
_PREDICTION_ROWS = 5_000
_STRUCTURAL_AUC = 0.98
_FREQUENCY_NAME = re.compile(r"(?i)(^|[\W_])(m?af|ac|hn|freq|frequency|nhomalt)([\W_]|$)")

TOO_FEW = "too few missing to tell"
NO_SIGN = "no sign of a cause (fits MCAR)"
DEPENDS = "depends on other values (MAR, or MNAR)"
BY_LABEL = "depends on the label (MAR, or MNAR)"
STRUCTURAL = "follows from other values"
NEVER_SEEN = "may mean never seen (MNAR)"
_ADVICE = {
    TOO_FEW: "any imputer will do",
    NO_SIGN: "impute",
    DEPENDS: "impute, and add an indicator",
    BY_LABEL: "impute, and add an indicator",
    STRUCTURAL: "likely 'does not apply': keep an indicator, and do not interpret imputed values",
    NEVER_SEEN: "do not estimate: set gap_means to 0 if that is what it means",
}


class Correlations(NamedTuple):
    """Pearson correlations, with a column for each incomplete feature."""

    with_values: pd.DataFrame
    with_missingness: pd.DataFrame


def missing_cells(data: Labelled) -> pd.DataFrame:
    return pd.DataFrame(np.isnan(data.cohort.codes), columns=data.variables)


def correlations(data: Labelled, rows: np.ndarray) -> Correlations:
    """Correlate each feature's missingness with the others' values and missingness, in `rows`."""
    codes, is_missing = data.cohort.codes[rows], missing_cells(data)
    indicators = is_missing.loc[:, is_missing.sum() >= _FEWEST_MISSING].to_numpy(dtype=float)[rows]
    names = is_missing.columns[is_missing.sum() >= _FEWEST_MISSING]
    is_ordered = np.array([column.kind != "nominal" for column in data.cohort.schema.columns])
    return Correlations(
        pd.DataFrame(
            _pearson(codes[:, is_ordered], indicators), is_missing.columns[is_ordered], names
        ),
        pd.DataFrame(_pearson(indicators, indicators), names, names),
    )


def missingness_by_label(data: Labelled) -> pd.DataFrame:
    """Test each feature's missingness against the label, exactly, on one row of each group."""
    is_missing = missing_cells(data)
    is_missing = is_missing.loc[:, is_missing.any()]
    first = data.cohort.first_rows
    tested, labels = is_missing.to_numpy()[first], data.labels[first]
    p = exact_p(tested[labels].sum(axis=0), labels.sum(), tested.sum(axis=0), np.array(len(first)))
    return pd.DataFrame({
        "missing": is_missing.mean(),
        "among_positive": is_missing[data.labels].mean(),
        "among_negative": is_missing[~data.labels].mean(),
        "p": p,
        "q": q_values(p),
    })  # fmt: skip


def missingness_mechanisms(data: Labelled, random_state: int | None = 0) -> pd.DataFrame:
    """For each incomplete feature, find the link to the label, the likely mechanism, and advice.

    A forest tries to predict each feature's missingness from the other features' values. Data can
    rule out MCAR in this way. They can never rule out MNAR.

    Parameters
    ----------
    data
        From `labelled_cohort`.
    random_state
        Seeds the forests.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.comparison import missingness_mechanisms, labelled_cohort
    >>> data = labelled_cohort(pt.datasets.open_labelled("simulated"))
    >>> missingness_mechanisms(data).columns[-2:].tolist()
    ['mechanism', 'advice']
    """
    rng = stream(random_state, "mechanisms")
    rows = sample_groups(data.groups, _PREDICTION_ROWS, rng)
    codes = data.cohort.codes[rows]
    quantifier = Quantifier().fit_codes(data.cohort.schema, codes)
    # Random donors hide what the others lack, or tests ordered together would reveal each other.
    disguised = codes.copy()
    for values in disguised.T:
        is_missing = np.isnan(values)
        values[is_missing] = rng.choice(
            values[~is_missing] if not is_missing.all() else [0], is_missing.sum()
        )
    scores = quantifier.score_codes(disguised)
    owner = np.repeat(np.arange(codes.shape[1]), [scale.width for scale in quantifier.scales_])
    binned = BinnedRows.of(scores)

    table, found = missingness_by_label(data), []
    for name in table.index:
        index = data.variables.index(name)
        is_missing, others = np.isnan(codes[:, index]), owner != index
        area, cause, mechanism = np.nan, None, TOO_FEW
        rarer = min(is_missing.sum(), (~is_missing).sum())
        if rarer >= _FEWEST_MISSING and others.any():
            forest = Forest(
                BinnedRows(binned.bins[others], []), is_missing, groups=data.groups[rows],
                n_trees=60, max_features=max(1, others.sum() // 3), node_sizes=[20], rng=rng,
            )  # fmt: skip
            area = auc(is_missing, forest.out_of_bag[:, 0])
            # Three standard errors of an AUC that is chance alone.
            mechanism = DEPENDS if area > 0.5 + max(0.03, 3 / np.sqrt(6 * rarer)) else NO_SIGN
            if mechanism == DEPENDS:
                strength = np.nan_to_num(
                    np.abs(_pearson(scores[:, others], is_missing[:, None] * 1.0))
                )
                cause = data.variables[owner[others][strength.argmax()]]
            mechanism = STRUCTURAL if area >= _STRUCTURAL_AUC else mechanism
        if (
            mechanism in (NO_SIGN, TOO_FEW)
            and table.loc[name, "q"] < 0.05
            and rarer >= FEWEST_PATIENTS
        ):
            mechanism = BY_LABEL
        if _is_frequency(data.cohort.schema.columns[index]):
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
