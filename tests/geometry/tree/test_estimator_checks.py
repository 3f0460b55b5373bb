from sklearn.utils.estimator_checks import parametrize_with_checks

import phenotree as pt

OWN_WORDS = "it is refused with an InputError, in our own words"
EXEMPT = dict.fromkeys(
    [
        "check_estimators_unfitted", "check_n_features_in_after_fitting", "check_complex_data",
        "check_dtype_object", "check_estimators_empty_data_messages", "check_estimator_sparse_tag",
        "check_estimator_sparse_array", "check_estimator_sparse_matrix", "check_fit2d_1sample",
        "check_fit2d_predict1d",
    ],
    OWN_WORDS,
)  # fmt: skip


@parametrize_with_checks([pt.PrincipalTree(n_nodes=3)], expected_failed_checks=lambda _: EXEMPT)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)
