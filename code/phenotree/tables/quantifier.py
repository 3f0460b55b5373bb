"""Turn a mixed-type table into numbers on one scale, and back."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from phenotree.storage.archive import storable
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.kinds import KindSpec, infer_schema
from phenotree.tables.optimal_scaling import scale_ordinals
from phenotree.tables.scales import ContinuousScale, DummyScale, LevelScale, Scale
from phenotree.tables.schema import Column, Schema
from phenotree.tables.transformer import TableTransformer

_OPTIMAL_SCALING_ROWS = 20_000
_RELIABLE_DIGITS = 13


@storable("Quantifier", "kinds optimal_scaling standardise", fitted="schema_ scales_")
class Quantifier(TableTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Score binary, ordinal, continuous and nominal columns on a common scale.

    Missing values stay missing, and `inverse_transform` gives the table back.

    Parameters
    ----------
    kinds
        Overrides the inferred kind of a column: a kind's name, or an ordinal's levels in order.
    optimal_scaling
        Respace ordinal levels to strengthen the correlations between variables.
    standardise
        Plainly z-score every column, as published. Rare findings and long tails then dominate.

    Attributes
    ----------
    kinds_
        The kind of each column that is scored.
    left_out_
        The reason for each column that is not, such as dates or free text.

    Examples
    --------
    >>> import pandas as pd
    >>> import phenotree as pt
    >>> table = pd.DataFrame({"pain": ["mild", "severe", "moderate", None]})
    >>> pt.Quantifier().fit_transform(table)["pain"].round(2).tolist()
    [-0.97, 0.97, 0.0, nan]
    """

    def __init__(
        self,
        *,
        kinds: Mapping[Any, KindSpec] | None = None,
        optimal_scaling: bool = False,
        standardise: bool = False,
    ) -> None:
        self.kinds = kinds
        self.optimal_scaling = optimal_scaling
        self.standardise = standardise

    def fit(self, table: pd.DataFrame, y: object = None) -> Self:
        """Infer the kinds of a raw table's columns, and learn their scores. `y` is ignored."""
        # Codes such as -999 are kept here so that every value has a way back. Imputers and models,
        # which bring their own schema, treat them as missing.
        schema = infer_schema(table, self.kinds, mask_outliers=False)
        return self.fit_codes(schema, schema.encode(table))

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the scores: a column for each variable, or each level of a nominal one."""
        check_is_fitted(self)
        table = as_table(table)
        scores = self.score_codes(self.schema_.encode(table))
        return pd.DataFrame(scores, index=table.index, columns=self.get_feature_names_out())

    def inverse_transform(self, scores: pd.DataFrame | np.ndarray) -> pd.DataFrame:
        """Return to original units. A score between two levels gives the nearer."""
        check_is_fitted(self)
        names = self.get_feature_names_out()
        scores = (
            as_table(scores) if hasattr(scores, "columns") else pd.DataFrame(scores, columns=names)
        )
        ordered = scores[[find_column(scores, name) for name in names]]
        codes = self.unscore(ordered.to_numpy(dtype=float))
        for index, column in enumerate(self.schema_.columns):
            if column.kind == "continuous" and column.span is not None:
                codes[:, index] = _without_rounding_error(codes[:, index], column.span)
        return self.schema_.decode(codes, scores.index)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the names of the scores."""
        names = [name for column in self.schema_.columns for name in _score_names(column)]
        return np.array(names, dtype=object)

    @property
    def kinds_(self) -> dict[Hashable, str]:
        return {column.name: column.kind for column in self.schema_.columns}

    @property
    def blocks(self) -> list[slice]:
        """For each variable, its columns among the scores."""
        ends = np.cumsum([0, *(scale.width for scale in self.scales_)]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    def fit_codes(self, schema: Schema, codes: np.ndarray) -> Self:
        """Fit on a table that `schema` has already encoded."""
        self.schema_ = schema
        self.scales_ = [
            self._fit_scale(column, codes[:, index]) for index, column in enumerate(schema.columns)
        ]
        if self.optimal_scaling:
            self._respace_ordinals(codes[:: -(-len(codes) // _OPTIMAL_SCALING_ROWS)])
        return self

    def score_codes(self, codes: np.ndarray) -> np.ndarray:
        """Turn codes into scores."""
        blocks = self.blocks
        scores = np.empty((len(codes), blocks[-1].stop), order="F")
        for index, (scale, block) in enumerate(zip(self.scales_, blocks, strict=True)):
            scores[:, block] = scale.score(codes[:, index])
        return scores

    def unscore(self, scores: np.ndarray) -> np.ndarray:
        """Turn scores into codes, which are fractional between ordered levels."""
        codes = np.empty((len(scores), len(self.scales_)), order="F")
        for index, (scale, block) in enumerate(zip(self.scales_, self.blocks, strict=True)):
            codes[:, index] = scale.unscore(scores[:, block])
        return codes

    def _fit_scale(self, column: Column, codes: np.ndarray) -> Scale:
        observed = codes[~np.isnan(codes)]
        if column.kind == "continuous":
            return ContinuousScale.fit(observed, standardise=self.standardise)
        counts = np.bincount(np.rint(observed).astype(np.intp), minlength=len(column.levels))
        scale = DummyScale if column.kind == "nominal" else LevelScale
        return scale.fit(counts, standardise=self.standardise)

    def _respace_ordinals(self, codes: np.ndarray) -> None:
        starts = [block.start for block in self.blocks]
        ordinals = {
            starts[index]: (codes[:, index], scale.scores)
            for index, scale in enumerate(self.scales_)
            if isinstance(scale, LevelScale) and len(scale.scores) > 2
        }
        if ordinals:
            for start, scores in scale_ordinals(self.score_codes(codes), ordinals).items():
                self.scales_[starts.index(start)] = LevelScale(scores)


def _score_names(column: Column) -> list[Hashable]:
    if column.kind != "nominal":
        return [column.name]
    levels = [*column.levels[:-1], "(other)"] if column.pooled else column.levels
    return [f"{column.name}={level}" for level in levels]


def _without_rounding_error(values: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    """Give back 4.7, not 4.699999999999999, to values that were typed with few decimals."""
    magnitude = int(np.ceil(np.log10(max(abs(span[0]), abs(span[1])))))
    decimals = int(np.clip(_RELIABLE_DIGITS - 4 - magnitude, 0, 15))
    short = np.round(values, decimals) + 0.0
    is_noise = np.abs(values - short) < 10.0 ** (magnitude - _RELIABLE_DIGITS)
    return np.where(is_noise, short, values)
