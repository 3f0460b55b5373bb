"""Inputs past the limits. Those on bytes and rows are lowered, so that the files can be small."""

import gzip

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.core import limits

TABLE = pd.DataFrame({"a": np.ones(20_000), "b": "text"})


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.parquet"])
def test_a_table_is_refused_by_its_unpacked_size(tmp_path, monkeypatch, name):
    write = {"t.xlsx": TABLE.to_excel, "t.parquet": TABLE.to_parquet}.get(name, TABLE.to_csv)
    write(tmp_path / name, index=False)
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 2**17)
    with pytest.raises(pt.InputError, match=f"{name}. Unpacked, it is over the limit"):
        pt.read_table(tmp_path / name)


def test_a_model_is_refused_by_its_unpacked_size(fork_model, tmp_path, monkeypatch):
    fork_model.save(tmp_path / "m")
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    for attempt in (pt.load, fork_model.save):
        with pytest.raises(pt.InputError, match="over the limit"):
            attempt(tmp_path / "m")


def test_too_many_rows_or_columns_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 1000)
    TABLE.to_csv(tmp_path / "long.csv")
    (tmp_path / "wide.csv.gz").write_bytes(gzip.compress((b"1," * 100_000 + b"2\n") * 3))
    with pytest.raises(pt.InputError, match="20,001 rows, and the limit is 1,000"):
        pt.read_table(tmp_path / "long.csv")
    with pytest.raises(pt.InputError, match="100,001 columns, and the limit is 100,000"):
        pt.read_table(tmp_path / "wide.csv.gz")


def test_too_many_variables_or_levels_are_counted():
    with pytest.raises(pt.InputError, match="5,001 variables, and the limit is 5,000"):
        pt.GaussianImputer().fit(np.zeros((30, 5001)))
    with pytest.raises(pt.InputError, match="1,001 levels of 'x', and the limit is 1,000"):
        pt.Quantifier(kinds={"x": "ordinal"}).fit(pd.DataFrame({"x": range(1001)}))
