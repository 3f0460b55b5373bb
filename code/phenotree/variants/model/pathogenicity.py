"""A calibrated gradient-boosting model of pathogenicity."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from phenotree.core.errors import InputError, check_choice
from phenotree.core.frames import as_pandas
from phenotree.core.seeds import stream
from phenotree.stats.logistic import fit_logistic
from phenotree.storage.archive import storable, write_archive
from phenotree.variants.io.columns import SEQUENCE_SOURCES, column, has_any
from phenotree.variants.model.calls import calls_of
from phenotree.variants.model.evidence import HeldOut, evidence_of, evidence_thresholds
from phenotree.variants.model.features import (
    TIERS,
    cohort_features,
    features_of,
    is_missense,
    terms_of,
    theme_of,
    varies,
)
from phenotree.variants.model.support import LEAST_RATIO, measure_support, supported_log_ratio
from phenotree.variants.model.training import (
    boost_by_gene,
    draw_rows,
    gene_groups,
    without_some_sources,
)

#: Changes whenever a feature's meaning does, since the archive's own version cannot know of that.
MODEL_VERSION = 1
FEWEST_GENES, _FEWEST_IN_CLASS = 10, 50


@storable(
    "PathogenicityModel",
    "tier random_state",
    fitted="""format_version_ features_ prevalence_ n_variants_ n_genes_ build_ booster_ slope_
    intercept_ evidence_thresholds_ evidence_sources_ support_""",
)
class PathogenicityModel(BaseEstimator):
    """Histogram gradient boosting, calibrated on genes that the trees did not see.

    Any source may be absent at prediction time. Probabilities hold where pathogenic variants are as
    common as in training, `prevalence_`.

    Parameters
    ----------
    tier
        "sequence" uses what follows from position and alleles, given reference tracks. "full" adds
        gnomAD and precomputed scores.
    random_state
        The seed.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=20, per_gene=20)
    >>> known = pt.variants.annotate(pt.variants.read_variants(files.clinvar), **files.sources)
    >>> pt.variants.PathogenicityModel().fit(known).predict_proba(known[:3]).shape
    (3, 2)
    >>> folder.cleanup()
    """

    def __init__(self, *, tier: str = "sequence", random_state: int | None = 0) -> None:
        self.tier = tier
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # It takes a table of variants, never a matrix.
        return tags

    def fit(self, variants: pd.DataFrame) -> Self:
        """Learn from the variants that have a `label` and a consequence."""
        check_choice("tier", self.tier, TIERS)
        variants = as_pandas(variants)
        usable, labels, genes = training_rows(variants)
        rng = stream(self.random_state, "pathogenicity")
        rows, weights, is_masked = draw_rows(terms_of(variants).iloc[usable], labels, rng)
        drawn = variants.iloc[usable[rows]].reset_index(drop=True)
        features = features_of(
            without_some_sources(drawn, is_masked, TIERS[self.tier], rng), self.tier
        )
        # Only a feature's values can make it worth keeping, not the missing ones just added.
        names = [name for name in features if varies(features[name].to_numpy())]
        if self.tier == "full" and not cohort_features(names):
            raise InputError(
                "The full model needs gnomAD frequencies or scores such as CADD and REVEL, and "
                "these variants have none. Annotate them, or use the sequence model."
            )
        if not names:
            raise InputError("All the labelled variants have the same features.")
        self.format_version_, self.features_ = MODEL_VERSION, names
        self.prevalence_, self.n_variants_ = float(labels.mean()), len(labels)
        self.n_genes_, self.build_ = int(genes.max()) + 1, variants.attrs.get("build")
        labels, genes = labels[rows], genes[rows]
        self.booster_, held_out = boost_by_gene(features[names], labels, weights, genes, rng)
        scores = held_out(np.arange(len(drawn)), features[names].to_numpy())
        held = ~np.isnan(scores)
        platt = fit_logistic(scores[held, None], labels[held], ridge=1.0, weights=weights[held])
        # Trees that do worse than chance on other genes are ignored, never read backwards.
        self.slope_ = max(float(platt.coefficients[0]), 0.0)
        self.intercept_ = float(platt.intercept if self.slope_ else logit(self.prevalence_))
        whole = np.flatnonzero(held & ~is_masked)
        log_odds = self.slope_ * scores + self.intercept_
        self._fit_evidence(
            drawn.iloc[whole],
            HeldOut(log_odds, labels, weights, genes).take(whole),
            lambda places, values: self.slope_ * held_out(whole[places], values) + self.intercept_,
            rng,
        )
        return self

    def _fit_evidence(
        self,
        variants: pd.DataFrame,
        held: HeldOut,
        score: Callable[[np.ndarray, np.ndarray], np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        """Find what held-out genes support: PP3 and BP4 strengths, and the ratios behind calls."""
        self.evidence_thresholds_: dict[str, float] = {}
        self.evidence_sources_: list[str] = []
        missense = is_missense(variants)
        if self.tier == "sequence" and missense.any():  # Frequency is evidence of its own in ACMG.
            self.evidence_thresholds_ = evidence_thresholds(held.take(missense), rng)
            self.evidence_sources_ = [
                source
                for source, columns in SEQUENCE_SOURCES.items()
                if has_any(variants[missense], columns).mean() > 0.5
            ]
        sources, whole = TIERS[self.tier], self.features(variants).to_numpy()
        changes = {}  # For each source: the features that come from it, and their values without.
        for source, columns in sources.items():
            if has_any(variants, columns).any():
                values = self.features(variants.drop(columns=columns, errors="ignore")).to_numpy()
                is_changed = ~((values == whole) | np.isnan(whole)).all(axis=0)
                changes[source] = is_changed, values[:, is_changed]

        def score_with(rows: np.ndarray, given: list[str]) -> np.ndarray:
            values = whole[rows]
            for source in changes.keys() - given:
                values[:, changes[source][0]] = changes[source][1][rows]
            return score(rows, values)

        self.support_: pd.DataFrame | None = measure_support(
            variants, held, sources, score_with, rng
        )

    def log_ratios(self, variants: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the log likelihood ratio, and the one that held-out genes support (or 0)."""
        log_odds = self.decision_function(variants)
        own = log_odds - logit(self.prevalence_)
        if self.support_ is None:  # A model of format version 1 takes its own word.
            return own, own
        supported = supported_log_ratio(self.support_, variants, TIERS[self.tier], log_odds)
        # A weak ratio cannot borrow the strength of the variants that score near it.
        return own, np.where(np.abs(own) >= np.log(LEAST_RATIO), supported, 0)

    def decision_function(self, variants: pd.DataFrame) -> np.ndarray:
        """Return calibrated log-odds, or NaN for a variant whose consequence is not known."""
        variants = as_pandas(variants)
        scores = self.log_odds_of(self.features(variants))
        return np.where(terms_of(variants).notna(), scores, np.nan)

    def predict_proba(self, variants: pd.DataFrame) -> np.ndarray:
        """Return the chances of benign and of pathogenic, at the training prevalence."""
        chance = expit(self.decision_function(variants))
        return np.column_stack([1 - chance, chance])

    def predict(self, variants: pd.DataFrame) -> np.ndarray:
        """Return "pathogenic", "benign" or "ambiguous", at the training prevalence."""
        return calls_of(self.predict_proba(variants)[:, 1])

    def evidence(self, variants: pd.DataFrame) -> pd.Series:
        """Return PP3 or BP4 for missense variants that have the sources it was calibrated with."""
        applies = is_missense(variants) & bool(self.evidence_thresholds_)
        for source in self.evidence_sources_:
            applies &= has_any(variants, SEQUENCE_SOURCES[source])
        evidence = np.full(len(variants), None)
        if applies.any():
            scores = self.decision_function(variants[applies])
            evidence[applies] = evidence_of(scores, self.evidence_thresholds_)
        return pd.Series(evidence, variants.index, dtype="str")

    def contributions(self, variants: pd.DataFrame) -> pd.DataFrame:
        """Return how far each group of features moves the log-odds (their SHAP values)."""
        shap = self.booster_.predict(self.features(variants).to_numpy(), pred_contrib=True)
        by_feature = pd.DataFrame(self.slope_ * np.asarray(shap)[:, :-1].T, self.features_)
        return by_feature.groupby(theme_of).sum().T.set_axis(variants.index)

    def features(self, variants: pd.DataFrame) -> pd.DataFrame:
        if not hasattr(self, "booster_"):
            raise InputError("This model is not fitted yet. Call fit first.")
        if self.format_version_ != MODEL_VERSION:
            raise InputError(
                f"This variant model is in format {self.format_version_}, and this phenotree "
                f"reads format {MODEL_VERSION}. Train it again, or upgrade phenotree."
            )
        return features_of(variants, self.tier)[self.features_]

    def log_odds_of(self, features: pd.DataFrame) -> np.ndarray:
        if features.empty:
            return np.empty(0)
        scores = self.booster_.predict(features.to_numpy(), raw_score=True)
        return self.slope_ * np.asarray(scores) + self.intercept_

    def save(self, path: str | Path) -> None:
        write_archive(path, self)


def training_rows(variants: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions, labels and genes of the variants that a model can learn from."""
    if "label" not in variants or not variants["label"].dropna().isin([0, 1]).all():
        raise InputError(
            "Training needs a column 'label': 1 for pathogenic, 0 for benign, or a missing value."
        )
    usable = np.flatnonzero(variants["label"].notna() & terms_of(variants).notna())
    labels = column(variants, "label").to_numpy()[usable] == 1
    genes = gene_groups(variants.filter(["gene", "chrom", "pos"]).iloc[usable])
    for name, side in {"pathogenic": labels, "benign": ~labels}.items():
        count = np.count_nonzero(np.bincount(genes[side]))
        if side.sum() < _FEWEST_IN_CLASS or count < FEWEST_GENES:
            raise InputError(
                f"Too few variants to train on: {side.sum():,} {name} ones with a consequence, in "
                f"{count} genes. Calibration holds whole genes out, so each class needs "
                f"{_FEWEST_IN_CLASS} variants in {FEWEST_GENES} genes."
            )
    return usable, labels, genes
