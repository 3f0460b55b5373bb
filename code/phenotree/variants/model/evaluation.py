"""How well the models do on genes that they never saw."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from phenotree.core.errors import InputError, check_number
from phenotree.core.seeds import stream
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.learning.splits import sample_groups
from phenotree.stats.estimates import auc
from phenotree.stats.logistic import log_loss
from phenotree.stats.metrics import mcc, reliability
from phenotree.variants.io.columns import SOURCES, has_any
from phenotree.variants.model.calls import CALLS, calls_of, supported_calls
from phenotree.variants.model.evidence import EVIDENCE
from phenotree.variants.model.features import TIERS, is_missense, theme_of
from phenotree.variants.model.pathogenicity import PathogenicityModel, training_rows
from phenotree.variants.model.predictor import DEFAULT_PRIOR, possible_tiers
from phenotree.variants.model.support import kinds_of
from phenotree.variants.model.training import gene_folds

BY_GENE, AT_RANDOM, ALL_SOURCES = "by gene", "at random", "none"
_TESTED_ABSENT = ["conservation", "spliceai", "gnomad", "constraint"]


@dataclass(frozen=True)
class Evaluation:
    #: The labelled variants, with each one's fold by gene, and held-out calls and PP3/BP4.
    variants: pd.DataFrame
    #: Held-out probabilities. Columns are (model, folds, source absent at prediction time).
    chances: pd.DataFrame
    #: The rise in log loss when a group of features is shuffled, by model and fold.
    importance: pd.DataFrame

    @property
    def labels(self) -> np.ndarray:
        return self.variants["label"].to_numpy() == 1

    @property
    def tiers(self) -> list[str]:
        return self.chances.columns.unique(0).tolist()

    def of(self, tier: str, folds: str = BY_GENE, absent: str = ALL_SOURCES) -> np.ndarray:
        return self.chances[tier, folds, absent].to_numpy()

    def summary(self) -> pd.DataFrame:
        missense = is_missense(self.variants)
        rows = {key: scores(self.labels, self.of(*key), missense) for key in self.chances}
        return pd.DataFrame(rows).T.rename_axis(["model", "folds", "absent"])

    def by_consequence(self) -> pd.DataFrame:
        rows = []
        for term, group in self.variants.groupby("consequence").indices.items():
            labels = self.labels[group]
            row = {"consequence": term, "variants": len(group), "pathogenic": labels.mean()}
            for tier in self.tiers:
                chances = self.of(tier)[group]
                row[f"{tier} accuracy"] = np.mean((chances > 0.5) == labels)
                row[f"{tier} AUC"] = _auc(labels, chances)
            rows.append(row)
        return pd.DataFrame(rows).sort_values("variants", ascending=False)

    def by_call(self) -> pd.DataFrame:
        """Count the calls at the default prior, and the wrong ones, by model and consequence."""
        kinds, rows = kinds_of(self.variants), []
        for tier in self.tiers:
            for kind, places in self.variants.groupby(kinds).indices.items():
                calls, labels = self.variants[f"{tier}_call"].iloc[places], self.labels[places]
                counts = {call: int((calls == call).sum()) for call in CALLS}
                wrong = int((calls == np.where(labels, "benign", "pathogenic")).sum())
                rows.append({"model": tier, "consequence": kind, **counts, "wrong": wrong})
        return pd.DataFrame(rows)

    def by_evidence(self) -> pd.DataFrame:
        """Return the likelihood ratio that each PP3/BP4 strength really had in held-out genes."""
        rated = self.variants.dropna(subset="evidence")
        counts = pd.crosstab(rated["evidence"], rated["label"]).reindex(
            columns=[1, 0], fill_value=0
        )
        counts.columns = ["pathogenic", "benign"]
        proportions = counts / counts.sum()
        ratio = proportions["pathogenic"] / proportions["benign"]
        order = [name for name in EVIDENCE if name in counts.index]
        return counts.assign(likelihood_ratio=ratio).loc[order].reset_index()


class _HeldOut(NamedTuple):
    #: By the source that was withheld.
    chances: dict[str, np.ndarray]
    rises: dict[str, float]
    evidence: pd.Series | None
    calls: pd.Series | None


def evaluate(
    variants: pd.DataFrame, *, n_folds: int = 5, most_rows: int = 200_000, seed: int | None = 0
) -> Evaluation:
    """Cross-validate by gene, and at random to show the leak. Calibration stays inside a fold.

    Parameters
    ----------
    variants
        Annotated variants with labels.
    n_folds
        The number of folds.
    most_rows
        A larger table is sampled, a whole gene at a time.
    seed
        The seed.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=40, per_gene=20)
    >>> genome = {name: files.sources[name] for name in ("reference", "genes")}
    >>> known = pt.variants.annotate(pt.variants.read_variants(files.clinvar), **genome)
    >>> pt.variants.evaluate(known, n_folds=2).tiers
    ['sequence']
    >>> folder.cleanup()
    """
    check_number("The number of folds", n_folds, 2, 10, whole=True)
    usable, _, genes = training_rows(variants)
    kept = sample_groups(genes, most_rows, stream(seed, "evaluated genes"))
    table = variants.iloc[usable[kept]].reset_index(drop=True)
    splits = {
        BY_GENE: gene_folds(genes[kept], n_folds, stream(seed, "gene folds")),
        AT_RANDOM: stream(seed, "random folds").permutation(len(table)) % n_folds,
    }
    schemes = [(tier, split) for tier in possible_tiers(table) for split in splits]
    folds = [fold for scheme in schemes for fold in folds_from(splits[scheme[1]], scheme)]
    tried = cross_validate(partial(_try, table, seed), folds, n_jobs=None)
    chances: dict[tuple[str, str, str], np.ndarray] = {}
    evidence, importance, calls = np.full(len(table), None), [], {}
    for tier, split in schemes:
        own = tried.of((tier, split))
        predicted = own.out_of_fold(lambda found: pd.DataFrame(found.chances))
        for absent, column in zip(own.results[0].chances, predicted.T, strict=True):
            chances[tier, split, absent] = column
        for fold, found in zip(own.folds, own.results, strict=True):
            importance += [(tier, fold.number, *rise) for rise in found.rises.items()]
        if own.results[0].evidence is not None:
            evidence = own.out_of_fold(lambda found: found.evidence)
        if split == BY_GENE:
            calls[f"{tier}_call"] = own.out_of_fold(lambda found: found.calls)
    return Evaluation(
        table.assign(**calls, fold=splits[BY_GENE], evidence=pd.array(evidence, dtype="str")),
        pd.DataFrame(chances),
        pd.DataFrame(importance, columns=["model", "fold", "features", "rise"]),
    )


def scores(labels: np.ndarray, chances: np.ndarray, missense: np.ndarray) -> dict[str, float]:
    """Accuracy and MCC count every variant, at a threshold of 0.5, ambiguous or not."""
    is_right, is_sure = (chances > 0.5) == labels, calls_of(chances) != "ambiguous"
    return {
        "accuracy": is_right.mean(),
        "mcc": mcc(labels, chances > 0.5),
        "auc": _auc(labels, chances),
        "average_precision": average_precision_score(labels, chances),
        "missense_auc": _auc(labels[missense], chances[missense]),
        "calibration_error": calibration_error(labels, chances),
        "missense_calibration_error": calibration_error(labels[missense], chances[missense]),
        "coverage": is_sure.mean(),
        "confident_accuracy": is_right[is_sure].mean() if is_sure.any() else np.nan,
    }


def calibration_error(labels: np.ndarray, chances: np.ndarray) -> float:
    if not len(labels):
        return np.nan
    bins = reliability(labels, chances)
    return float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["count"]))


def _try(table: pd.DataFrame, seed: int | None, fold: Fold) -> _HeldOut:
    tier, split = fold.scheme
    try:
        model = PathogenicityModel(tier=tier, random_state=seed).fit(table[~fold.is_test])
    except InputError as error:
        raise InputError(f"With one fold held out: {error}") from error
    test = table[fold.is_test]
    chances = {ALL_SOURCES: model.predict_proba(test)[:, 1]}
    if split != BY_GENE:
        return _HeldOut(chances, {}, None, None)
    for source in _TESTED_ABSENT:
        if source in TIERS[tier] and has_any(table, SOURCES[source]).any():
            given = test.drop(columns=SOURCES[source], errors="ignore")
            chances[source] = model.predict_proba(given)[:, 1]
    rises = _importance(model, test, stream(seed, "shuffles", fold.number))
    evidence = model.evidence(test) if tier == "sequence" else None
    return _HeldOut(
        chances, rises, evidence, supported_calls(*model.log_ratios(test), DEFAULT_PRIOR)
    )


def _auc(labels: np.ndarray, chances: np.ndarray) -> float:
    return auc(labels, chances) if 0 < labels.sum() < len(labels) else np.nan


def _importance(
    model: PathogenicityModel, test: pd.DataFrame, rng: np.random.Generator
) -> dict[str, float]:
    """Related features are shuffled together, or each would hide behind its collinear twins."""
    features, labels = model.features(test), test["label"].to_numpy() == 1

    def loss(table: pd.DataFrame) -> float:
        return log_loss(labels, model.log_odds_of(table)).mean()

    base, rises = loss(features), {}
    for theme, names in features.columns.groupby(features.columns.map(theme_of)).items():
        shuffled = features[names].iloc[rng.permutation(len(test))].set_axis(features.index)
        rises[theme] = loss(features.assign(**shuffled)) - base
    return rises
