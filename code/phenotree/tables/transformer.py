"""What scikit-learn needs to know about a transformer of raw, mixed-type tables."""

from collections.abc import Hashable

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from phenotree.tables.schema import Schema


class TableTransformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Takes text, levels and missing values, matches columns by name, and returns a DataFrame."""

    schema_: Schema

    @property
    def left_out_(self) -> dict[Hashable, str]:
        """The reason for each training column that is no variable."""
        return self.schema_.left_out

    @property
    def n_features_in_(self) -> int:
        """The number of training columns, whether variables or not."""
        return len(self.schema_.columns) + len(self.schema_.left_out)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
