"""What a study hands over. Like a report, it must hold no patient and no small count."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from phenotree.manuscript.references import Reference

#: 85 and 170 mm, in inches.
SINGLE_COLUMN, DOUBLE_COLUMN = 85 / 25.4, 170 / 25.4

#: Text, with each citation as an item of its own, so that no column's name can pass for one.
type Paragraph = list[str | Reference]


@dataclass(frozen=True)
class Table:
    title: str
    cells: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Plate:
    """A figure with its legend."""

    legend: str
    figure: Figure


@dataclass(frozen=True)
class Manuscript:
    title: str
    methods: Sequence[Paragraph]
    results: Sequence[str]
    tables: Sequence[Table]
    plates: Sequence[Plate]
    #: Whose the data are, or that they are simulated.
    credit: str = ""
