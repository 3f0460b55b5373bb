"""Take the tables of other libraries by their column names."""

from typing import Any

import pandas as pd


def as_pandas(data: Any) -> Any:
    """Convert a polars or Arrow table to a DataFrame. Anything else is returned as it is."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # A lazy frame.
        data = data.collect()
    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")
    return pd.DataFrame.from_arrow(data) if is_table else data
