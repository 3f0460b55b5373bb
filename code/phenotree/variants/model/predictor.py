"""Both models together: each variant goes to the best one that its data allow."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from phenotree.core.errors import check_number
from phenotree.storage.archive import read_archive, storable, write_archive
from phenotree.variants.io.columns import column, has_any
from phenotree.variants.model.features import cohort_features, terms_of, varies
from phenotree.variants.model.pathogenicity import PathogenicityModel, calls_of
from phenotree.variants.model.reasons import leading_reasons

#: The proportion of rare missense variants in disease genes that are pathogenic (Pejaver 2022).
DEFAULT_PRIOR = 0.0441
NO_CONSEQUENCE = "Its consequence is not known: no gene model covers it, or none was given."
_ROWS_AT_ONCE = 100_000


@storable("Predictor", "random_state", fitted="models_")
class Predictor:
    """The sequence model and, if the training data allow one, the full model.

    Parameters
    ----------
    random_state
        The seed.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=20, per_gene=20)
    >>> known = pt.variants.annotate(pt.variants.read_variants(files.clinvar), **files.sources)
    >>> pt.variants.Predictor().fit(known).predict(known[:1], prior=0.01)["model"].tolist()
    ['full']
    >>> folder.cleanup()
    """

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(self, variants: pd.DataFrame) -> Self:
        self.models_ = {
            tier: PathogenicityModel(tier=tier, random_state=self.random_state).fit(variants)
            for tier in possible_tiers(variants)
        }
        return self

    @property
    def sequence(self) -> PathogenicityModel:
        return self.models_["sequence"]

    def route(self, variants: pd.DataFrame) -> np.ndarray:
        """Name each variant's model: full if gnomAD was consulted for it or it has a score."""
        tiers = np.full(len(variants), "sequence", dtype=object)
        if full := self.models_.get("full"):
            tiers[has_any(variants, cohort_features(full.features_))] = "full"
        tiers[terms_of(variants).isna()] = None
        return tiers

    def predict(
        self, variants: pd.DataFrame, *, prior: float | None = None, reasons: bool = True
    ) -> pd.DataFrame:
        """Return call, probability, likelihood ratio, model, PP3/BP4 and reasons for each variant.

        The call and the probability assume `prior`, the proportion of pathogenic variants among
        those asked about (by default 0.0441). The likelihood ratio does not depend on it.
        """
        prior = checked_prior(prior)
        starts = range(0, max(len(variants), 1), _ROWS_AT_ONCE)
        parts = (variants.iloc[start : start + _ROWS_AT_ONCE] for start in starts)
        return pd.concat([self._predict(part, prior, reasons) for part in parts])

    def save(self, path: str | Path) -> None:
        write_archive(path, self)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return read_archive(path, cls, "from `phenotree variants train` or Predictor.save")

    def _predict(self, variants: pd.DataFrame, prior: float, reasons: bool) -> pd.DataFrame:
        tiers = self.route(variants)
        log_ratio = np.full(len(variants), np.nan)
        why = np.where(pd.isna(tiers), NO_CONSEQUENCE, "").astype(object)
        for tier, model in self.models_.items():
            if len(own := variants[tiers == tier]):
                log_ratio[tiers == tier] = model.decision_function(own) - logit(model.prevalence_)
                if reasons:
                    why[tiers == tier] = leading_reasons(own, model.contributions(own))
        chance = expit(log_ratio + logit(prior))
        calls = calls_of(chance)
        # Under a low prior, a variant whose own features point to harm would be called benign.
        calls[(log_ratio > 0) & (calls == "benign")] = "ambiguous"
        calls[(log_ratio < 0) & (calls == "pathogenic")] = "ambiguous"
        result = {
            "call": pd.array(calls, dtype="str"),
            "probability": chance,
            "likelihood_ratio": np.exp(log_ratio),
            "prior": prior,
            "training_prevalence": self.sequence.prevalence_,
            "model": pd.array(tiers, dtype="str"),
            "evidence": self.sequence.evidence(variants).array,
            "reasons": pd.array(why, dtype="str"),
        }
        return pd.DataFrame(result, variants.index)


def checked_prior(prior: float | None) -> float:
    prior = DEFAULT_PRIOR if prior is None else prior
    check_number("The prior", prior, 1e-6, 0.999)
    return prior


def possible_tiers(variants: pd.DataFrame) -> list[str]:
    labelled = column(variants, "label").notna().to_numpy()
    names = cohort_features(list(variants))
    has_scores = any(varies(column(variants, name).to_numpy()[labelled]) for name in names)
    return ["sequence", "full"] if has_scores else ["sequence"]
