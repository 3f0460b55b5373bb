"""Draw the rows that a model learns from, and boost trees on them with whole genes held out."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phenotree.core.seeds import draw_seed
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.variants.io.columns import column

if TYPE_CHECKING:
    from lightgbm import Booster

_MOST_ROWS, _ONE_HOLDOUT_FROM, _COPIES = 600_000, 100_000, 2
_SOURCE_GONE, _COLUMN_GONE = 0.25, 0.05
_MOST_ROUNDS, _PATIENCE = 600, 30
_SETTINGS: dict[str, Any] = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 16,
    "min_data_in_leaf": 15,
    "lambda_l2": 5.0,
    # Random thresholds make it harder to pick out single genes by their constraint or length.
    "extra_trees": True,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}
_SETTINGS_FOR_MANY = {"feature_fraction": 0.7, "extra_trees": False}
# More of these never speaks for benign.
_RISING = re.compile(
    "phylop|phastcons|gerp|aa_grantham|spliceai_(..|max)|cadd_.*|revel|polyphen|alphamissense"
)


def gene_groups(variants: pd.DataFrame) -> np.ndarray:
    """Number the genes. Variants in no gene go together by the megabase."""
    genes = column(variants, "gene", "str")
    if (loose := genes.isna()).any():
        megabase = (column(variants, "pos", "float64")[loose] // 1e6).astype("str").fillna("")
        chroms = column(variants, "chrom", "str")[loose].fillna("")
        genes[loose.to_numpy()] = (chroms + ":" + megabase).to_numpy()
    return pd.factorize(genes, sort=True)[0]


def gene_folds(genes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Give each row a fold. Genes differ a thousandfold in size, so each run of similar ones
    is dealt across the folds.
    """
    sizes = np.bincount(genes)
    order = np.lexsort([rng.random(len(sizes)), -sizes])
    dealt = np.argsort(rng.random((-(-len(sizes) // count), count)), axis=1).ravel()
    return dealt[np.argsort(order)][genes]


def draw_rows(
    terms: pd.Series, labels: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return rows, their weights, and which of them are to lose some of their sources.

    Most labels follow from the consequence alone, and teach little. Such rows are drawn seldom
    and weighted up, which leaves the expected loss as it was. A small table is drawn twice: once
    whole, and once to lose sources.
    """
    kinds = pd.factorize(terms)[0]
    proportion = ((np.bincount(kinds, labels) + 1) / (np.bincount(kinds) + 2))[kinds]
    surprise = np.where(labels, 1 - proportion, proportion) + 0.02
    chance = np.minimum(1, surprise * min(12, _MOST_ROWS / surprise.sum()))
    copies = _COPIES if chance.sum() * _COPIES < _ONE_HOLDOUT_FROM else 1
    copy, rows = np.nonzero(rng.random((copies, len(labels))) < chance)
    is_masked = copy > 0 if copies > 1 else rng.random(len(rows)) < 0.4
    return rows, 1 / chance[rows], is_masked


def without_some_sources(
    variants: pd.DataFrame, is_masked: np.ndarray, sources: dict, rng: np.random.Generator
) -> pd.DataFrame:
    """Hide whole sources at random, so that the model learns that missing means not known."""
    hidden = {}
    for names in sources.values():
        is_gone = rng.random(len(variants)) < _SOURCE_GONE
        for name in names:
            # Drawn even for an absent column, so that one column cannot change another's draws.
            alone = rng.random(len(variants)) < _COLUMN_GONE
            if name in variants:
                hidden[name] = variants[name].mask(is_masked & (is_gone | alone))
    return variants.assign(**hidden)


def boost_by_gene(
    features: pd.DataFrame,
    labels: np.ndarray,
    weights: np.ndarray,
    genes: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Booster, Callable[[np.ndarray, np.ndarray], np.ndarray]]:
    """Return a booster, and a function from rows and their features to the log-odds of a booster
    that never saw their gene (or NaN).

    With many rows, one held-out sixth is ample for stopping and calibration. With few, every
    third is held out in turn. The booster is then fitted on all.
    """
    import lightgbm  # Slow to import.

    rows = features.to_numpy()
    is_large = len(rows) >= _ONE_HOLDOUT_FROM
    settings = _SETTINGS | (_SETTINGS_FOR_MANY if is_large else {})
    settings["seed"] = draw_seed(rng)
    settings["monotone_constraints"] = [int(bool(_RISING.fullmatch(name))) for name in features]
    everything = lightgbm.Dataset(rows, labels, weight=weights, params=settings).construct()

    def boost(fold: Fold) -> Booster:
        training, validation = (
            everything.subset(np.flatnonzero(part).tolist())
            for part in (~fold.is_test, fold.is_test)
        )
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=1e-5)
        return lightgbm.train(settings, training, _MOST_ROUNDS, [validation], callbacks=[stop])

    folds = folds_from(gene_folds(genes, 6 if is_large else 3, rng))
    tried = cross_validate(boost, folds[:1] if is_large else folds)

    def held_out(places: np.ndarray, values: np.ndarray) -> np.ndarray:
        scores = np.full(len(places), np.nan)
        for fold, booster in zip(tried.folds, tried.results, strict=True):
            if (is_own := fold.is_test[places]).any():
                scores[is_own] = booster.predict(values[is_own], raw_score=True)
        return scores

    # More rows bear a few more rounds.
    rounds = max(1, round(1.15 * np.mean([booster.best_iteration for booster in tried.results])))
    return lightgbm.train(settings, everything, rounds), held_out
