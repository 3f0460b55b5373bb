"""A saved default stack holds no training row, and no value that only one patient has."""

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.genotypes.stack.repositories import train_expert
from phenotree.learning.encoding import TableEncoder
from phenotree.learning.experts.pool import POOL
from phenotree.learning.forest import BinnedRows, Nodes, leaf_numbers
from phenotree.storage.archive import write_archive

RNG = np.random.default_rng(0)
COUNT = 157
TABLE = pd.DataFrame({
    "age": RNG.normal(60, 9, COUNT),
    "crp": RNG.lognormal(2, 1.2, COUNT),
    "births": [*RNG.integers(3, size=COUNT - 1), 7],
    "job": ["lighthouse keeper", *RNG.choice(["clerk", "nurse", "farmer"], COUNT - 1)],
})  # fmt: skip
LABELS = RNG.random(COUNT) < 1 / (1 + np.exp((60 - TABLE["age"].to_numpy()) / 5))


def contents(path):
    """Return all the text of a saved model, its arrays, and every number in either."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    arrays = [np.load(io.BytesIO(each)) for name, each in files.items() if name.endswith(".npy")]
    text = " ".join(each.decode() for name, each in files.items() if name.endswith(("json", "txt")))
    written = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", text), float)
    # The Fourier frequencies are random draws in single precision.
    numbers = [written, *(each.ravel() for each in arrays if each.dtype == np.float64)]
    return text, arrays, np.concatenate(numbers)


def test_a_default_stack_holds_no_patients_value(tmp_path):
    model = pt.StackedClassifier(effort="quick", n_jobs=1).fit(TABLE, LABELS)
    model.save(tmp_path / "stack.phenotree")
    text, arrays, numbers = contents(tmp_path / "stack.phenotree")
    scores = model.encoder_.transform(TABLE)["features"]
    amounts = scores[:, [len(np.unique(column)) == COUNT for column in scores.T]]
    assert amounts.shape[1] == 2
    personal = np.concatenate([TABLE["age"], TABLE["crp"], amounts.ravel()])
    assert not np.isin(personal.round(10), numbers.round(10)).any()
    assert not any(COUNT in each.shape for each in arrays)
    assert "lighthouse" not in text
    assert list(model.encoder_.quantifier.schema_["births"].levels) == [0, 1, 2]
    assert not any(member.embeds_rows for member in model.stack_.members.values())


@pytest.mark.parametrize("name", ["random_forest", "tree", "naive_bayes"])
def test_no_bin_or_leaf_describes_fewer_than_five_rows(name):
    rows = TableEncoder.of(TABLE).transform(TABLE)["features"]
    variant, values = POOL[name].grid(6)[0]
    fit = POOL[name].fit(rows, LABELS, variant, values[-1:], np.random.default_rng(0))
    binned = BinnedRows(np.empty(0), fit.edges).like(rows)
    assert min(np.bincount(column).min() for column in binned.bins) >= 5
    if name != "naive_bayes":
        leaves = leaf_numbers(binned.bins, Nodes(*fit.nodes), np.append(0, fit.starts))
        assert np.unique(leaves, return_counts=True)[1].min() >= 5
        assert Nodes(*fit.nodes).size.min() >= 5


def test_default_genotype_models_and_expert_files_hold_no_genotypes(tmp_path):
    gt = pt.genotypes
    people = gt.simulate_genotypes(tmp_path / "people", COUNT, 60, n_populations=1)
    people = gt.simulate_status(replace(people, covariates=TABLE[["age"]]), n_causal=4)
    options = {"effort": "quick", "max_snps": 8, "n_jobs": 1}
    model = gt.MetaLearner(**options).fit(people)
    expert, _ = train_expert("here", people, people.take([]), gt.RepositoryStack(**options))
    assert model.embeds_rows_ == []
    scores = model.encoder_.transform(people)["covariates"].ravel()
    for saved in (model, expert):
        write_archive(tmp_path / "saved", saved)
        text, arrays, numbers = contents(tmp_path / "saved")
        assert not np.isin(np.append(TABLE["age"], scores).round(10), numbers.round(10)).any()
        assert not any(expert.n_people in each.shape for each in arrays)
        assert "KernelFit" not in text
