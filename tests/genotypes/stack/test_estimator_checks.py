from sklearn.utils.estimator_checks import parametrize_with_checks

from phenotree import genotypes as gt

FITS_AN_ARRAY = [
    "check_dont_overwrite_parameters",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_fit_score_takes_y",
    "check_n_features_in_after_fitting",
    "check_positive_only_tag_during_fit",
    "check_readonly_memmap_input",
]
EXEMPT = dict.fromkeys(FITS_AN_ARRAY, "fit takes genotype files with their status, not X and y") | {
    "check_estimators_unfitted": "an unfitted model raises InputError, as all of phenotree's do",
}


@parametrize_with_checks(
    [gt.MetaLearner(), gt.RepositoryStack()], legacy=False, expected_failed_checks=lambda _: EXEMPT
)
def test_the_models_follow_scikit_learn(estimator, check):
    check(estimator)
