from sklearn.utils.estimator_checks import parametrize_with_checks

import phenotree as pt

REASONS = {
    "The result is a table with text in it, which the check subtracts as an array of numbers.": """
        pipeline_consistency estimators_pickle transformer_general transformer_preserve_dtypes
        methods_sample_order_invariance methods_subset_invariance fit_idempotent""",
    "Missing values and text are valid input.": "estimators_nan_inf dtype_object",
    "Columns are matched by name, and any others are passed over.": """
        n_features_in n_features_in_after_fitting fit2d_predict1d""",
    "Input is a table, never a sparse matrix or a bare array-like.": """
        estimator_sparse_array estimator_sparse_matrix transformer_data_not_an_array""",
    "The input is refused, but in a clinician's words and not in scikit-learn's.": """
        complex_data estimators_empty_data_messages fit2d_1sample fit2d_1feature""",
}
EXEMPT = {f"check_{name}": why for why, names in REASONS.items() for name in names.split()}


@parametrize_with_checks(
    [pt.TrajectoryModel(n_nodes=3, imputer="mean", optimal_scaling=False)],
    expected_failed_checks=lambda _: EXEMPT,
)
def test_the_model_follows_scikit_learn(estimator, check):
    check(estimator)
