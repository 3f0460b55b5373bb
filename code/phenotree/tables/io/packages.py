"""Read the files of SPSS, Stata and SAS, with their labels and their codes for missing values."""

from collections.abc import Hashable, Mapping
from datetime import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from phenotree.core import limits
from phenotree.core.errors import InputError, listing
from phenotree.tables import cells
from phenotree.tables.io.headers import check_shape

#: By file extension: the name of pyreadstat's reader, and the unit in which the file keeps times.
FORMATS = {
    ".sav": ("read_sav", "s"),
    ".zsav": ("read_sav", "s"),
    ".por": ("read_por", "s"),
    ".dta": ("read_dta", "ms"),
    ".xpt": ("read_xport", "s"),
    ".sas7bdat": ("read_sas7bdat", "s"),
}


def read_package_file(path: Path, notes: list[str], labels: dict[str, str]) -> pd.DataFrame:
    """Return a file's table, with its levels named. Its variables' labels are added to `labels`."""
    import pyreadstat  # Most runs never need it.

    reader, time_unit = FORMATS[path.suffix.lower()]
    read = getattr(pyreadstat, reader)
    limits.check_unpacked(path.stat().st_size)
    try:
        _, about = read(path, metadataonly=True)
        rows = max(about.number_rows or 0, 0)  # Transport files do not say.
        check_shape(rows, about.number_columns)
        limits.check_unpacked(8 * rows * about.number_columns)
        table, about = read(path, dates_as_pandas_datetime=True)
        # As times of day, durations would start again at 24 hours.
        if times := [name for name, column in table.items() if _holds_times(column)]:
            for name, column in read(path, usecols=times, disable_datetime_conversion=True)[
                0
            ].items():
                table[name] = pd.to_timedelta(column, unit=time_unit)
        for name, stored_as in about.readstat_variable_types.items():
            if stored_as == "float" and table[name].dtype == "float64":
                table[name] = _as_typed(table[name])
        label_sets = dict(about.value_labels)
        if catalogue := _format_catalogue(path):
            label_sets |= pyreadstat.read_sas7bcat(catalogue)[1].value_labels
            notes.append(f"Value labels were read from {catalogue.name}.")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(
            f"It is damaged, or is not the {path.suffix} file of SPSS, Stata or SAS ({error})."
        ) from error
    for name, label_set in about.variable_to_label.items():
        if value_labels := label_sets.get(label_set):
            is_ordinal = about.variable_measure.get(name) == "ordinal"
            table[name] = _labelled(table[name], value_labels, notes, is_ordinal=is_ordinal)
    labels |= {name: label for name, label in about.column_names_to_labels.items() if label}
    return table


def _format_catalogue(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    if path.suffix.lower() != ".sas7bdat":
        return None
    candidates = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    return next(filter(Path.is_file, candidates), None)


def _as_typed(column: pd.Series) -> np.ndarray:
    """Give 5.1, not 5.099999904632568, for a number that Stata kept in single precision."""
    shortest = pa.array(column.to_numpy(np.float32)).cast(pa.string())
    return shortest.cast(pa.float64()).to_numpy()


def _holds_times(column: pd.Series) -> bool:
    return column.dtype == object and isinstance(next(iter(column.dropna()), None), time)


def _labelled(
    column: pd.Series, labels: Mapping[Hashable, str], notes: list[str], *, is_ordinal: bool
) -> pd.Series:
    """Name the levels of a category. An amount with labels for its anchors keeps its numbers."""
    codes: list[Any] = sorted(column.dropna().unique().tolist())
    names = {code: labels[code].strip() for code in codes if labels.get(code, "").strip()}
    if column.dtype == "str":
        return column.replace(names)
    non_answers = [code for code, name in names.items() if cells.is_non_answer(name)]
    if non_answers:
        found = listing(names.pop(code) for code in non_answers)
        notes.append(f"In {column.name!r}, the codes for {found} counted as missing.")
        column = column.mask(column.isin(non_answers))
    unnamed = [code for code in codes if code not in names and code not in non_answers]
    if len(unnamed) >= len(names) or any(min(names) < code < max(names) for code in unnamed):
        return column
    names |= {code: cells.level_key(code) for code in unnamed}
    levels = column.map(names).astype("str")
    if is_ordinal:
        in_order = list(dict.fromkeys(names[code] for code in sorted(names)))
        return levels.astype(pd.CategoricalDtype(in_order, ordered=True))
    return levels
