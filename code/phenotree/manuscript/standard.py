"""The parts that every study's manuscript has alike."""

import platform
from importlib.metadata import version

import pandas as pd

from phenotree.manuscript.contents import Paragraph, Table
from phenotree.report.baseline import NOTE
from phenotree.stats.estimates import FEWEST_PATIENTS


def baseline(cells: pd.DataFrame) -> Table:
    return Table("Characteristics of the patients", cells, NOTE)


def software(seed: int | None) -> Paragraph:
    return [
        f"Counts under {FEWEST_PATIENTS}, and figures from which they could be worked out, are "
        f"withheld. Analyses used phenotree {version('phenotree')} on Python "
        f"{platform.python_version()}{'' if seed is None else f', with random seed {seed}'}."
    ]
