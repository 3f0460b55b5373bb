"""One learner under several ways of splitting, and how well the features give the site away."""

from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from phenotree.causal.audit.data import Audited
from phenotree.causal.balancing import cross_table, deconfounding_weights
from phenotree.causal.experiments.lasso import Tuning, fit_lasso
from phenotree.core.seeds import draw_seed, stream
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.learning.splits import stratified_folds
from phenotree.stats.delong import AucEstimate, estimate_auc
from phenotree.stats.estimates import FEWEST_PATIENTS

_FOLDS, _MOST_SITE_FOLDS = 5, 20
_AT_RANDOM, _BY_SITE = "at random", "by site"
_TUNING = Tuning(n_folds=3, steps=8, depth=0.02)


class Validation(NamedTuple):
    #: By way of splitting: the AUC, and how far it falls short of random folds', with intervals.
    performance: pd.DataFrame
    #: By site: the AUC for telling it from the rest, and that for the outcome when it is left out.
    sites: pd.DataFrame


def validate(data: Audited, seed: int | None, n_jobs: int | None) -> Validation:
    rng, labels, sites = stream(seed, "audit folds"), data.labels, data.sites
    at_random = stratified_folds(labels * len(data.site_names) + sites, data.groups, _FOLDS, rng)
    by_site = stratified_folds(np.zeros(len(sites)), sites, _MOST_SITE_FOLDS, rng)
    folds = [*folds_from(at_random, _AT_RANDOM), *folds_from(by_site, _BY_SITE)]
    seeds = [draw_seed(rng) for _ in folds]
    tried = cross_validate(partial(_predict, data), folds, seeds, n_jobs=n_jobs)
    scores = {
        name: scheme.out_of_fold(itemgetter(name))
        for scheme in (tried.of(_AT_RANDOM), tried.of(_BY_SITE))
        for name in scheme.results[0]
    }
    judged = {
        "random_folds": (scores["random_folds"], None),
        "site_alone": (scores["site_alone"], None),
        "within_sites": (scores["random_folds"], sites),
        "deconfounded_folds": (scores["deconfounded_folds"], sites),
        "leave_site_out": (scores["leave_site_out"], sites),
    }
    aucs = [_auc(values, labels, strata) for values, strata in judged.values()]
    drops = [aucs[0] - each for each in aucs]
    performance = pd.DataFrame({
        "auc": [each.value for each in aucs],
        "margin": [each.margin(data.groups) for each in aucs],
        "drop": [each.value for each in drops],
        "drop_margin": [each.margin(data.groups) for each in drops],
    }, index=pd.Index(judged, name="scheme"))  # fmt: skip
    by_name = {
        name: {
            "recognised": _auc(scores["site"][:, site], sites == site, None).value,
            "recognised_within_class": _auc(
                scores["site"][:, site], sites == site, 1 * labels
            ).value,
            "left_out_auc": _auc(
                scores["leave_site_out"][sites == site], labels[sites == site], None
            ).value,
        }
        for site, name in enumerate(data.site_names)
    }
    return Validation(performance, pd.DataFrame.from_dict(by_name, orient="index"))


def _auc(scores: np.ndarray, labels: np.ndarray, strata: np.ndarray | None) -> AucEstimate:
    """Return an AUC, unless too few pairs stand behind it."""
    is_seen, cells = ~np.isnan(scores), np.zeros(len(labels), int) if strata is None else strata
    pairs = cross_table(labels[is_seen], cells[is_seen]).min(axis=1).sum() if is_seen.any() else 0
    if pairs < FEWEST_PATIENTS:
        return AucEstimate(np.float64(np.nan), np.full(len(labels), np.nan))
    return estimate_auc(labels, scores, strata=cells)


def _predict(data: Audited, fold: Fold, seed: int) -> dict[str, np.ndarray]:
    """Score a fold's rows. Nobody among them is trained on, even from another site."""
    seen = np.flatnonzero(~np.isin(data.groups, data.groups[fold.is_test]))
    labels, sites, groups = data.labels[seen], data.sites[seen], data.groups[seen]
    rows = np.nan_to_num(data.numbers(seen).to_numpy()) if _can_learn(labels, groups) else None

    def lasso(weights: np.ndarray) -> np.ndarray:
        kept, rng = weights > 0, stream(seed, "inner folds")
        if rows is None or not _can_learn(labels[kept], groups[kept]):
            return np.full(fold.is_test.sum(), np.nan)
        model = fit_lasso(
            rows[seen[kept]], labels[kept], rng, tuning=_TUNING, weights=weights[kept],
            groups=groups[kept],
        )  # fmt: skip
        # Folds are pooled, and their intercepts would rank patients by the fold they fell in.
        return model.logits(rows[fold.is_test]) - model.logits(rows[seen].mean(axis=0))

    if fold.scheme == _BY_SITE:
        return {"leave_site_out": lasso(np.ones(len(seen)))}
    members = sites[:, None] == np.arange(len(data.site_names))
    risks = (labels - labels.mean()) @ members / (members.sum(axis=0) + 1)
    recognised = np.full((fold.is_test.sum(), members.shape[1]), np.nan)
    if rows is not None:
        scaled = StandardScaler().fit(rows[seen]).transform(rows)
        ridge = RidgeCV(np.geomspace(1, 1e5, 6)).fit(scaled[seen], members - members.mean(axis=0))
        recognised = ridge.predict(scaled[fold.is_test])
    return {
        "random_folds": lasso(np.ones(len(seen))),
        "deconfounded_folds": lasso(deconfounding_weights(labels, sites)),
        "site_alone": risks[data.sites[fold.is_test]],
        "site": recognised,
    }


def _can_learn(labels: np.ndarray, groups: np.ndarray) -> bool:
    return all(len(np.unique(groups[side])) >= 2 for side in (labels, ~labels))
