"""Both models together: each variant goes to the best one that its data allow."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from phenotree.core.errors import check_number
from phenotree.core.frames import as_pandas
from phenotree.storage.archive import read_archive, storable, write_archive
from phenotree.variants.io.columns import SOURCES, column, has_any
from phenotree.variants.model.calls import supported_calls, why_ambiguous
from phenotree.variants.model.features import cohort_features, terms_of, varies
from phenotree.variants.model.pathogenicity import PathogenicityModel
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
        variants = as_pandas(variants)
        self.models_ = {
            tier: PathogenicityModel(tier=tier, random_state=self.random_state).fit(variants)
            for tier in possible_tiers(variants)
        }
        return self

    @property
    def sequence(self) -> PathogenicityModel:
        return self.models_["sequence"]

    @property
    def checks_calls(self) -> bool:
        """False for models saved in format version 1, whose calls no held-out genes checked."""
        return self.sequence.support_ is not None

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
        those asked about (by default 0.0441). The likelihood ratio does not depend on it. A call
        needs a ratio that held-out genes support. Otherwise `note` says which source would help.
        """
        prior, variants = checked_prior(prior), as_pandas(variants)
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
        log_ratio, supported = np.full((2, len(variants)), np.nan)
        why = pd.Series(
            pd.array(["", NO_CONSEQUENCE], dtype="str").take(pd.isna(tiers).astype(int))
        )
        for tier, model in self.models_.items():
            if (is_own := tiers == tier).any():
                own = variants if is_own.all() else variants[is_own]
                log_ratio[is_own], supported[is_own] = model.log_ratios(own)
                if reasons:
                    why[is_own] = leading_reasons(own, model.contributions(own))
        calls = supported_calls(log_ratio, supported, prior)
        notes = column(calls.to_frame(), "note", "str")
        if self.checks_calls and (is_open := (calls == "ambiguous").to_numpy()).any():
            features = [name for model in self.models_.values() for name in model.features_]
            learned = [name for name, columns in SOURCES.items() if set(columns) & set(features)]
            notes = why_ambiguous(variants[is_open], learned).set_axis(np.flatnonzero(is_open))
        result = {
            "call": calls.array,
            "probability": expit(log_ratio + logit(prior)),
            "likelihood_ratio": np.exp(log_ratio),
            "prior": prior,
            "training_prevalence": self.sequence.prevalence_,
            "model": pd.array(tiers, dtype="str"),
            "evidence": self.sequence.evidence(variants).array,
            "reasons": why.array,
            "note": notes.reindex(calls.index).array,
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
