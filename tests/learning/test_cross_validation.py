import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from phenotree.learning.cross_validation import cross_validate, folds_from


def test_out_of_fold_predictions_match_scikit_learn():
    rng = np.random.default_rng(0)
    rows, values, numbers = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), np.arange(30) % 4

    def predict(fold):
        return Ridge().fit(rows[~fold.is_test], values[~fold.is_test]).predict(rows[fold.is_test])

    np.testing.assert_allclose(
        cross_validate(predict, folds_from(numbers)).out_of_fold(),
        cross_val_predict(Ridge(), rows, values, cv=PredefinedSplit(numbers)),
    )


def test_repeats_are_averaged_and_untested_rows_are_missing():
    folds = [*folds_from(np.array([0, 1, 2]), "a")[:2], folds_from(np.array([0, 1, 1]), "b")[0]]
    tried = cross_validate(lambda fold, value: [value], folds, [1, 5, 3])
    np.testing.assert_equal(tried.out_of_fold(), [2, 5, np.nan])
    np.testing.assert_equal(tried.of("b").out_of_fold(), [3, np.nan, np.nan])
