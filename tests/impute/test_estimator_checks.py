from sklearn.utils.estimator_checks import parametrize_with_checks

import phenotree as pt

WORDING = "It is refused, in words for our users and not in scikit-learn's."
BY_NAME = "Columns are matched by name, and the message names the one that is absent."
EXEMPT = {
    "check_complex_data": "A column of any type is taken: what is no real number is a level.",
    "check_estimators_empty_data_messages": WORDING,
    "check_fit1d": "A Series, or a vector, is a table of one column.",
    "check_fit2d_1sample": WORDING,
    "check_fit2d_predict1d": BY_NAME,
    "check_n_features_in_after_fitting": BY_NAME,
}
ESTIMATORS = [
    pt.Quantifier(), pt.ConstantImputer(), pt.GaussianImputer(), pt.PPCAImputer(), pt.SVDImputer(),
    pt.KNNImputer(), pt.BoostedImputer(), pt.MICEImputer(rounds=1),
    pt.MissForestImputer(n_trees=3, rounds=1),
]  # fmt: skip


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: EXEMPT)
def test_the_quantifier_and_the_imputers_follow_scikit_learn(estimator, check):
    check(estimator)
