import numpy as np
import pandas as pd

from phenotree import genotypes as gt


def test_ancestry_is_fitted_on_training_people_and_places_the_others(world):
    training, test = world[0].split()
    people, selector = gt.MetaLearner().snp_selector(training)
    _, (own, projected) = selector.ancestry(people, test)
    assert own.shape[1] == 2  # Three populations.
    centres = pd.DataFrame(own).groupby(people.covariates["population"].to_numpy()).mean()
    nearest = np.linalg.norm(projected[:, None] - centres.to_numpy(), axis=2).argmin(axis=1)
    assert (centres.index[nearest] == test.covariates["population"]).mean() > 0.97
    assert np.array_equal(selector.ancestry(people, test.take([3]))[1][1], projected[[3]])
