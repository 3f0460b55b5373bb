"""Time `read_table` on the files of SPSS, Stata, SAS, R and REDCap, beside a library alone.

The libraries do less: they return codes as they are, and look for nothing that is out of place.
The tables are simulated.
"""

import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

import phenotree as pt

ROWS = 50_000


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    return min(timeit.repeat(partial(read, path), timer=time.process_time, number=1, repeat=3))


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    labs = {f"lab{n}": rng.normal(50, 9, ROWS).round(1) for n in range(20)}
    items = {f"item{n}": rng.integers(1, 4, ROWS).astype(float) for n in range(10)}
    table = pd.DataFrame(labs | items).mask(rng.random((ROWS, 30)) < 0.1)
    labels = {name: {1: "mild", 2: "moderate", 3: "severe"} for name in items}
    pyreadstat.write_sav(table, folder / "t.sav", variable_value_labels=labels)
    pyreadstat.write_dta(table, folder / "t.dta", variable_value_labels=labels)
    pyreadstat.write_xport(table, folder / "t.xpt", file_format_version=5)
    table.to_csv(folder / "write.table.txt", sep=" ", na_rep="NA", index_label=False)
    instance = np.arange(ROWS) % 4
    keys = pd.DataFrame({
        "record_id": np.arange(ROWS) // 4,
        "redcap_repeat_instrument": np.where(instance, "labs", ""),
        "redcap_repeat_instance": np.where(instance, instance, np.nan),
    })  # fmt: skip
    forms = [keys, table.loc[instance == 0, list(items)], table.loc[instance > 0, list(labs)]]
    pd.concat(forms, axis="columns").to_csv(folder / "redcap.csv", index=False)

    peers: list[tuple[str, str, Callable[[Path], object]]] = [
        ("t.sav", "pyreadstat", partial(pyreadstat.read_sav, apply_value_formats=True)),
        ("t.dta", "pyreadstat", partial(pyreadstat.read_dta, apply_value_formats=True)),
        ("t.dta", "pandas", pd.read_stata),
        ("t.xpt", "pyreadstat", pyreadstat.read_xport),
        ("t.xpt", "pandas", pd.read_sas),
        ("write.table.txt", "pandas", partial(pd.read_csv, sep=" ")),
        ("redcap.csv", "pandas", pd.read_csv),
    ]
    print("| File | phenotree, CPU s | Library | CPU s |\n|---|---|---|---|")
    for name, library, read in peers:
        ours, theirs = (cpu_seconds(each, folder / name) for each in (pt.read_table, read))
        print(f"| {name} | {ours:.2f} | {library} | {theirs:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
