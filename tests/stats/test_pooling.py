import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import phenotree as pt

ESTIMATES, VARIANCES = [1, 1.2, 1.7], [0.04, 0.05, 0.09]


def test_it_equals_the_stored_answer_of_mice():
    pooled = pt.pool(ESTIMATES, VARIANCES, residual_df=20)
    assert (pooled.df, pooled.fmi) == pytest.approx((2.045486170, 0.844787006))
    assert pooled.p == pytest.approx(2 * stats.t.sf(1.3 / 0.233333333**0.5, 2.045486170))


def test_it_is_still_four_arrays():
    estimate, error, low, high = pooled = pt.pool(
        [pd.Series({"a": x}) for x in ESTIMATES], np.c_[VARIANCES]
    )
    assert low[0] < estimate[0] < high[0]
    assert error is pooled[1] is pooled._asdict()["standard_error"]
    assert pickle.loads(pickle.dumps(pooled)).to_frame().index.tolist() == ["a"]


def test_terms_are_matched_by_name():
    estimates = [pd.Series({"a": 1, "b": 5}), pd.Series({"b": 5, "a": 1})]
    for variances in ([[1, 4], [4, 1]], [pd.Series({"b": 4, "a": 1})] * 2):
        table = pt.pool(estimates, variances).to_frame()
        assert table.loc[["a", "b"], ["estimate", "standard_error"]].values.tolist() == [
            [1, 1],
            [5, 2],
        ]
    with pytest.raises(pt.InputError, match="differ in the terms 'c', 'b'"):
        pt.pool([estimates[0], pd.Series({"a": 1, "c": 5})], [[1, 4]] * 2)
