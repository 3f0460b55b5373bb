"""Turn a REDCap export into one row a visit.

REDCap gives a record a row for each event's ordinary forms, and a further row for each instance
of a repeating instrument or event. A row is blank in the fields of every other form.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.errors import listing
from phenotree.tables import cells

# As an export of raw data names them, and as one of labels does, by `_key`.
_EVENT = ("redcap event name", "event name")
_INSTRUMENT = ("redcap repeat instrument", "repeat instrument")
_INSTANCE = ("redcap repeat instance", "repeat instance")
# Other tables have event names too.
_BOOKKEEPING = {_EVENT[0], *_INSTRUMENT, *_INSTANCE}
_IN_EVERY_ROW = {
    f"{prefix}{name}"
    for prefix in ("", "redcap ")
    for name in ("data access group", "survey identifier")
}
_RECORD, _STATUS = "record id", "complete?"
_STATUS_NAME = re.compile(r"(?i)complete\?( \(\d+\)|\.\d+)?|\w+_complete")
_STATUSES = {"incomplete", "unverified", "complete"}
_CHECKBOX_NAME = re.compile(r"___\w+$|\(choice=.*\)")
_ARM = r"_arm_\d+$| \(Arm \d+.*\)$"
# Two instruments whose instances agree this often were filled in together. Laboratory results
# and adverse events are numbered independently.
_IN_STEP = 0.8


class _Layout(NamedTuple):
    record: Hashable
    event: Hashable | None
    instrument: Hashable | None
    instance: Hashable | None


def is_export_of_labels(names: Iterable[Hashable]) -> bool:
    return _STATUS in map(_key, names)


def distinct_names(names: list[str]) -> list[str]:
    """Number the names that an export of labels repeats, as it does "Complete?" for each form."""
    if not is_export_of_labels(names):
        return names
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return numbered


def is_bookkeeping(column: pd.Series) -> bool:
    """Say whether a column describes REDCap's forms, and not the patient."""
    name = str(column.name)
    if _key(name) in _BOOKKEEPING:
        return True
    if not _STATUS_NAME.fullmatch(name):
        return False
    levels = set(map(cells.level_key, cells.count_levels(column)))
    # 2 is REDCap's "complete". A column of 0 and 1 alone is someone's own yes or no.
    return levels <= _STATUSES or ("2" in levels and levels <= {"0", "1", "2"})


def one_row_a_visit(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Carry what was recorded once to each later row, and join instruments that repeat together.

    Any table that is not such an export is returned as it is.
    """
    if (layout := _find_layout(table)) is None:
        return table
    keys = _sorted_keys(table, layout)
    if keys.duplicated().any() or (keys["record"] < 0).any() or keys["record"].is_unique:
        return table
    # REDCap writes these in every row of a record.
    fixed = [name for name in table if name in layout or _key(name) in _IN_EVERY_ROW]
    fields = _without_stray_unchecked(table.drop(columns=fixed).loc[keys.index], keys)
    recorded = fields.notna()
    within_event = _carry_to_instances(fields, keys)
    across_events = _carry_to_later_events(fields, keys, recorded)
    rows = pd.concat([table.loc[keys.index, fixed], fields], axis="columns")

    # A row that has handed on all it holds is no visit.
    is_last = ~keys["record"].duplicated(keep="last")
    is_spent = ~recorded.drop(columns=across_events).any(axis="columns") & ~is_last
    is_spent = (is_spent & recorded.any(axis="columns") & (keys["instance"] == 0)) | within_event
    carried = fields.columns[(fields.notna() & ~recorded).any()]
    if len(carried):
        notes.append(f"REDCap: {listing(carried)} were recorded once, and carried to later rows.")
    rows = _join_instruments(rows[~is_spent], keys[~is_spent], notes)
    return rows[table.columns].reset_index(drop=True)


def _key(name: Hashable) -> str:
    return str(name).lower().replace("_", " ")


def _find_layout(table: pd.DataFrame) -> _Layout | None:
    names = {_key(name): name for name in table.columns}
    event, instrument, instance = (
        names.get(raw, names.get(label)) for raw, label in (_EVENT, _INSTRUMENT, _INSTANCE)
    )
    structure = [name for name in (event, instrument, instance) if name]
    if not structure or names.keys().isdisjoint({*_BOOKKEEPING, _RECORD, _STATUS}):
        return None
    # A project may rename the record's id, which is exported just before these columns.
    before = table.columns[: min(map(table.columns.get_loc, structure))]
    record = names.get(_RECORD, before[-1] if len(before) else None)
    return _Layout(record, event, instrument, instance) if record else None


def _sorted_keys(table: pd.DataFrame, layout: _Layout) -> pd.DataFrame:
    """Number each row's record, event, instance (0 for none) and instrument (-1 for none)."""
    blank = pd.Series(np.nan, table.index)
    record, event, instrument, instance = (table[name] if name else blank for name in layout)
    keys = pd.DataFrame({
        "record": pd.factorize(record)[0],
        "event": pd.factorize(event.astype("str").str.replace(_ARM, "", regex=True))[0],
        "instance": np.nan_to_num(cells.as_numbers(instance)),
        "instrument": pd.factorize(instrument)[0],
    }, index=table.index)  # fmt: skip
    # A record's events come in order, but any one record may lack some.
    firsts = keys.drop_duplicates(["record", "event"])
    place = firsts.groupby("record").cumcount().groupby(firsts["event"]).mean()
    keys["event"] = keys["event"].map(place.rank(method="first"))
    return keys.sort_values(list(keys.columns))


def _without_stray_unchecked(fields: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Blank a checkbox in the rows of other forms, where some versions export it as unchecked."""
    for name in fields.columns:
        if _CHECKBOX_NAME.search(str(name)):
            is_checked = fields[name].notna() & ~fields[name].isin([0, "Unchecked"])
            if is_checked.any():
                is_home = is_checked.groupby(keys["instrument"]).transform("any")
                fields[name] = fields[name].where(is_home)
    return fields


def _carry_to_instances(fields: pd.DataFrame, keys: pd.DataFrame) -> pd.Series:
    """Copy each event's ordinary row into its instances, and mark those copied whole."""
    is_instance, recorded = keys["instance"] > 0, fields.notna()
    # A field that the instances have too was measured again, and its first value is a visit.
    repeats = recorded.mul(is_instance, axis="index").groupby(keys["event"]).transform("any")
    by_event = [keys["record"], keys["event"]]
    once = fields.mask(repeats).groupby(by_event).transform("first")
    for name in fields.columns[(once.notna() & ~recorded).any()]:
        fields[name] = fields[name].fillna(once[name])
    has_instances = is_instance.groupby(by_event).transform("any")
    return ~is_instance & has_instances & ~(recorded & repeats).any(axis="columns")


def _carry_to_later_events(
    fields: pd.DataFrame, keys: pd.DataFrame, recorded: pd.DataFrame
) -> list[Hashable]:
    """Carry forward the fields of a single event, and name them. Nothing goes back in time."""
    in_one_event = recorded.groupby(keys["event"]).any().sum() == 1
    repeats = recorded[keys["instance"] > 0].any()
    names = list(fields.columns[in_one_event & ~repeats]) if keys["event"].nunique() > 1 else []
    if names:
        fields[names] = fields[names].groupby(keys["record"]).ffill()
    return names


def _are_in_step(some: set[int], others: set[int]) -> bool:
    return len(some & others) >= _IN_STEP * len(some | others)


def _join_instruments(rows: pd.DataFrame, keys: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Make one row of the same instance of instruments that are in step with a commoner one."""
    visit = keys.groupby(["record", "event", "instance"]).ngroup()
    repeating = keys["instrument"][keys["instrument"] >= 0]
    visits = {
        each: set(visit[keys["instrument"] == each]) for each in repeating.value_counts().index
    }
    leaders = {
        each: next(other for other in visits if _are_in_step(visits[each], visits[other]))
        for each in visits
    }
    if len(set(leaders.values())) > 1:
        notes.append("REDCap: instruments that repeat independently keep rows of their own.")
    if len(set(leaders.values())) == len(leaders):
        return rows
    notes.append("REDCap: instruments that repeat together were joined, instance by instance.")
    return rows.groupby([visit, keys["instrument"].replace(leaders)], sort=False).first()
