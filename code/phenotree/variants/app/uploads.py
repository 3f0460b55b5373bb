"""Files uploaded to the dashboard: their answers, grouped, sorted, filtered and paged."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.core.limits import check_count
from phenotree.variants.app.batch import FAILED, OK
from phenotree.variants.app.lookup import Lookup
from phenotree.variants.io.genotypes import NO_GENOTYPE, NOT_CARRIED
from phenotree.variants.io.scanning import count_lines

#: Reasons take about as long as all the rest, so a longer file is answered without.
MOST_LINES_WITH_REASONS = 50_000
#: Results stay in memory, at about 400 bytes a row.
_MOST_LINES, _TOO_MANY = 6_000_000, "For more, use: phenotree variants predict"
#: From the most suspect. The last four are not a sample's sound calls.
GROUPS = [
    "known pathogenic", "predicted pathogenic", "ambiguous", "predicted benign", "known benign",
    "no prediction", FAILED, NO_GENOTYPE, NOT_CARRIED, "skipped",
]  # fmt: skip
SOUND, EVERYTHING = "sound calls", "everything"
_SEARCHED = ["input", "id", "gene", "consequence", "hgvs_c", "hgvs_p", "rsid", "carriers", "file"]


@dataclass(frozen=True)
class Results:
    #: In the order of the files.
    table: pd.DataFrame
    groups: pd.Series
    has_reasons: bool

    @classmethod
    def of(cls, files: list[tuple[str, bytes]], lookup: Lookup, prior: float) -> Results:
        """The files are on disk only while they are read."""
        tables, has_reasons = list[pd.DataFrame](), True
        for name, content in files:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, Path(name).name)
                try:
                    path.write_bytes(content)
                    lines = count_lines(path)
                    check_count(sum(map(len, tables)) + lines, _MOST_LINES, "lines", _TOO_MANY)
                    reasons = lines <= MOST_LINES_WITH_REASONS
                    table = lookup.ask_file(path, prior=prior, reasons=reasons)
                except (InputError, OSError) as error:
                    raise InputError(str(error).replace(str(path), path.name)) from error
            tables.append(table.assign(file=path.name) if len(files) > 1 else table)
            has_reasons &= reasons
        table = pd.concat(tables, ignore_index=True)
        return cls(table, _groups(table), has_reasons)

    def counts(self) -> dict[str, int]:
        counts = self.groups.value_counts(sort=False)
        totals = {SOUND: int((self.table["status"] == OK).sum()), EVERYTHING: len(self.table)}
        return totals | counts[counts > 0].to_dict()

    def rows(self, group: str, search: str, sort: str | None, descending: bool) -> np.ndarray:
        """Return the places of the rows to show, in order: by default, the most suspect first."""
        is_shown = np.ones(len(self.table), dtype=bool)
        if group != EVERYTHING:
            is_shown = (self.table["status"] == OK) if group == SOUND else (self.groups == group)
        rows = np.flatnonzero(is_shown)
        for word in search.lower().split():
            is_hit = np.zeros(len(rows), dtype=bool)
            for name in self.table.columns.intersection(_SEARCHED):
                cells = self.table[name].iloc[rows].str.lower()
                is_hit |= cells.str.contains(word, regex=False).to_numpy()
            rows = rows[is_hit]
        codes, chances = self.groups.cat.codes.to_numpy(), self.table["probability"].to_numpy()
        rows = rows[np.lexsort([-chances[rows], codes[rows]])]
        if sort == "result" or sort in self.table:
            keys = pd.Series(codes) if sort == "result" else self.table[sort]
            keys = pd.Series(self.table.index) if sort == "input" else keys  # The file's order.
            rows = keys.iloc[rows].sort_values(ascending=not descending, kind="stable").index
        return np.asarray(rows)


def _groups(table: pd.DataFrame) -> pd.Series:
    status, label, call = table["status"], table["label"], table["call"]
    cases = {
        **{name: status == name for name in (FAILED, NO_GENOTYPE, NOT_CARRIED)},
        "skipped": status != OK,
        "known pathogenic": label == 1,
        "known benign": label == 0,
        "predicted pathogenic": call == "pathogenic",
        "predicted benign": call == "benign",
        "ambiguous": call == "ambiguous",
    }
    codes = np.select(
        list(cases.values()), list(map(GROUPS.index, cases)), GROUPS.index("no prediction")
    )
    return pd.Series(pd.Categorical.from_codes(codes, GROUPS))
