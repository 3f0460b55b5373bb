"""Stacking: a meta-learner combines what experts said of rows that they had not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from phenotree.learning.experts.linear import LinearFit
from phenotree.learning.experts.meta import DEFAULT, meta_learners
from phenotree.learning.tuning import N_FOLDS, Folds, Member, Tuned, Views
from phenotree.stats.metrics import prevalence_threshold, resampled_margin
from phenotree.storage.archive import storable


@storable("MetaInputs", "centre spread for_all for_rivals")
@dataclass(frozen=True)
class MetaInputs:
    """What meta-learners see: opinions on one scale, and the views that are added to them."""

    centre: np.ndarray
    spread: np.ndarray
    #: Added for every meta-learner, and for the default's rivals alone.
    for_all: list[str]
    for_rivals: list[str]

    def views(self, opinions: np.ndarray, views: Views) -> Views:
        scaled = (opinions - self.centre) / self.spread
        plain = np.hstack([scaled, *(views[name] for name in self.for_all)])
        features = np.hstack([plain, *(views[name] for name in self.for_rivals)])
        return {"plain": plain, "features": features}


@storable("Combiner", "inputs members winner threshold")
@dataclass(frozen=True)
class Combiner:
    """The meta-learners that competed, and which of them won."""

    inputs: MetaInputs
    members: dict[str, Member]
    winner: str
    #: The probability above which as many training rows are called positive as there are.
    threshold: float

    @classmethod
    def of(
        cls,
        opinions: np.ndarray,
        folds: Folds,
        *,
        trusted: Sequence[int] = (),
        for_all: Sequence[str] = (),
        for_rivals: Sequence[str] = (),
    ) -> Self:
        """Learn from out-of-fold `opinions`. Each fold adds views from its own encoder."""
        spread = np.maximum(opinions.std(axis=0), 1e-9)
        inputs = MetaInputs(opinions.mean(axis=0), spread, list(for_all), list(for_rivals))
        folds = folds.seen_through(lambda views: inputs.views(opinions, views))
        is_trusted = np.isin(np.arange(opinions.shape[1]), trusted)
        tuned = folds.tune(meta_learners(is_trusted), by_loss=True)
        members = {name: each.member for name, each in tuned.items()}
        winner = min(members, key=lambda name: _excess_loss(members[name], members[DEFAULT]))
        threshold = prevalence_threshold(folds.labels, expit(tuned[winner].out_of_fold))
        return cls(inputs, members, winner, threshold)

    def log_odds(self, opinions: np.ndarray, views: Views) -> np.ndarray:
        return self.members[self.winner].log_odds(self.inputs.views(opinions, views))

    def weights(self) -> np.ndarray:
        """Return the weighted average's log-odds for one standard deviation of each opinion."""
        fit = self.members[DEFAULT].fit
        assert isinstance(fit, LinearFit)
        return fit.weights[0, 1 : len(self.inputs.centre) + 1]

    def summary(self) -> pd.DataFrame:
        table = fold_scores(self.members).rename_axis("meta_learner")
        return table.assign(chosen=table.index == self.winner)


@storable("Stack", "members curves combiner")
@dataclass(frozen=True)
class Stack:
    members: dict[str, Member]
    #: For each expert, the mean AUC of each setting of its grid.
    curves: dict[str, np.ndarray]
    combiner: Combiner

    @classmethod
    def of(
        cls,
        folds: Folds,
        tuned: Mapping[str, Tuned],
        also: Sequence[str] = (),
        trusted: Sequence[str] = (),
    ) -> Self:
        """Combine the experts that `folds` tuned. `also` names views for meta-learners to see.

        `trusted` experts make up the simple model to which the stack falls back.
        """
        places = [place for place, name in enumerate(tuned) if name in trusted]
        opinions = np.column_stack([each.out_of_fold for each in tuned.values()])
        return cls(
            {name: each.member for name, each in tuned.items()},
            {name: each.curve for name, each in tuned.items()},
            Combiner.of(opinions, folds, trusted=places, for_rivals=also),
        )

    @property
    def best_expert(self) -> str:
        return best_of(self.members)

    def opinions(self, views: Views) -> pd.DataFrame:
        """Return each expert's log-odds."""
        return pd.DataFrame({name: each.log_odds(views) for name, each in self.members.items()})

    def log_odds(self, views: Views) -> np.ndarray:
        return self.combiner.log_odds(self.opinions(views).to_numpy(), views)

    def summary(self) -> pd.DataFrame:
        table = fold_scores(self.members).rename_axis("expert")
        return table.assign(weight=self.combiner.weights()).sort_values("auc", ascending=False)


def best_of(members: Mapping[str, Member]) -> str:
    return max(members, key=lambda name: members[name].aucs.mean())


def fold_scores(members: Mapping[str, Member]) -> pd.DataFrame:
    """Return each member's setting and scores on the folds. Tuning on them flatters a little."""
    aucs = np.array([member.aucs for member in members.values()])
    mean, margin = aucs.mean(axis=1), resampled_margin(aucs, 1 / N_FOLDS)
    return pd.DataFrame(
        {
            "setting": [member.setting for member in members.values()],
            "auc": mean,
            "low": np.maximum(mean - margin, 0),
            "high": np.minimum(mean + margin, 1),
            "log_loss": [member.losses.mean() for member in members.values()],
        },
        index=list(members),
    )


def both_classes(log_odds: np.ndarray) -> np.ndarray:
    """Return probabilities as scikit-learn does: of a control, then of a case."""
    return np.column_stack([expit(-log_odds), expit(log_odds)])


def _excess_loss(rival: Member, default: Member) -> float:
    """Return how much a rival may lose to the default. It must win by more than luck would."""
    differences = rival.losses - default.losses
    return differences.mean() + resampled_margin(differences, 1 / N_FOLDS) / 2
