import numpy as np
import pandas as pd
import pytest

import phenotree as pt


def planted(rows=400, columns=12, noise=0.05, missing=0.1, seed=0):
    """Return a table of rank 3, and a copy with missing."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
    truth = pd.DataFrame(100 + values + noise * rng.normal(size=values.shape)).add_prefix("v")
    return truth, truth.mask(rng.random(values.shape) < missing)


def error(imputed, truth, incomplete):
    return np.sqrt(np.mean((imputed - truth).to_numpy()[incomplete.isna()] ** 2))


@pytest.mark.parametrize("method", ["missing", "complete"])
def test_a_planted_rank_is_found_and_new_rows_are_filled_to_the_noise(method):
    truth, incomplete = planted(rows=600)
    imputer = pt.SVDImputer(method=method).fit(incomplete[:500])
    assert imputer.rank_ == 3
    assert error(imputer.transform(incomplete[500:]), truth[500:], incomplete[500:]) < 0.1


def test_the_default_needs_no_complete_row():
    truth, incomplete = planted()
    incomplete = incomplete.mask(np.arange(12) == np.arange(400)[:, None] % 12)
    assert error(pt.SVDImputer().fit_transform(incomplete), truth, incomplete) < 0.15
    with pytest.raises(pt.InputError, match="complete rows, and the table has 0"):
        pt.SVDImputer(method="complete").fit(incomplete)


def test_more_columns_than_rows():
    truth, incomplete = planted(rows=40, columns=150)
    assert error(pt.SVDImputer().fit_transform(incomplete), truth, incomplete) < 0.3


def test_the_published_rule_counts_eigenvalues_above_a_tenth_of_the_largest():
    truth, _ = planted(noise=1.0)
    eigenvalues = np.linalg.eigvalsh(truth.corr())
    imputer = pt.SVDImputer(method="complete", rank="eigenvalue").fit(truth)
    assert imputer.rank_ == (eigenvalues > eigenvalues.max() / 10).sum()


def test_a_stray_code_does_not_disturb_the_fills():
    truth, incomplete = planted()
    incomplete.loc[:9, "v0"] = -999
    assert error(pt.SVDImputer().fit_transform(incomplete), truth, incomplete) < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rank": 99}, "from 1 to 12"), ({"method": "mising"}, "Did you mean 'missing'")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.SVDImputer(**options).fit(planted()[1])
