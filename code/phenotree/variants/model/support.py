"""How much of a prediction held-out genes support, for its consequence and its sources.

A model's likelihood ratio is calibrated over all variants together. Here each kind of consequence
is scored again with sources withheld, and only the ratios that it then showed can make a call.
"""

import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from phenotree.variants.io.columns import by_distinct, has_any
from phenotree.variants.io.terms import most_severe
from phenotree.variants.model.evidence import STRENGTHS, HeldOut, supported_odds
from phenotree.variants.model.features import terms_of

#: A call needs at least moderate evidence, so that a prior never makes it alone.
LEAST_RATIO = STRENGTHS["moderate"]
_KINDS = {
    "truncating": "transcript_ablation|stop_gained|frameshift",
    "splice-site": "splice_(donor|acceptor)_variant",
    "start or stop loss": "st(op|art)_lost",
    "in-frame": "inframe|protein_altering",
    "missense": "missense",
    "splice-region": "splice",
    "synonymous": "synonymous|.*_retained",
    "untranslated": ".*UTR",
    "intronic": "intron",
    "other": "",
}
_WIDTHS, _FEWEST_ROWS, _MOST_ROWS = (0.06, 0.2, 0.6, 2), 20, 5000
_COLUMNS = ["kind", "sources", "from_score", "log_ratio"]


def kinds_of(variants: pd.DataFrame) -> pd.Series:
    def kind(terms: str) -> str:
        return next(name for name, words in _KINDS.items() if re.match(words, most_severe(terms)))

    return by_distinct(terms_of(variants), kind)


def measure_support(
    variants: pd.DataFrame,
    held: HeldOut,
    sources: Mapping[str, list[str]],
    score: Callable[[np.ndarray, list[str]], np.ndarray],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return the supported log likelihood ratio from each score on, by kind and set of sources.

    `score` gives the held-out log-odds of some of the rows, with only the named sources.
    """
    steps = []
    for kind, rows in variants.groupby(kinds_of(variants)).indices.items():
        if len(rows) < _FEWEST_ROWS:
            continue
        rows = rng.permutation(rows)[:_MOST_ROWS]
        own, is_present = held.take(rows), _presence(variants.iloc[rows], sources)
        # The default prior is already that of missense variants, so being one is no evidence.
        priors = [held.odds, own.odds] if kind == "missense" else [held.odds]
        for given in _tried([name for name in sources if is_present[name].mean() > 0.5]):
            scored = own._replace(scores=score(rows, given))
            edges, pathogenic, benign = supported_odds(scored, rng, _WIDTHS)
            ratios = np.array([pathogenic / max(priors), benign * min(priors)])
            logs = np.log(np.where(ratios >= LEAST_RATIO, ratios, 1))
            starts = np.append(-np.inf, edges[1:-1])
            values = (logs[0] - logs[1]).round(2)
            is_step = np.diff(values, prepend=np.inf) != 0
            name = "&".join(given)
            steps += [
                (kind, name, *step) for step in zip(starts[is_step], values[is_step], strict=True)
            ]
    return pd.DataFrame(steps, columns=_COLUMNS)


def supported_log_ratio(
    support: pd.DataFrame,
    variants: pd.DataFrame,
    sources: Mapping[str, list[str]],
    scores: np.ndarray,
) -> np.ndarray:
    """Go by the largest tried set of sources that a variant has. Without support, return 0."""
    found, is_present = np.zeros(len(variants)), _presence(variants, sources)
    for kind, rows in variants.groupby(kinds_of(variants)).indices.items():
        for names, steps in support[support["kind"] == kind].groupby("sources", sort=False):
            has_all = np.ones(len(rows), dtype=bool)
            for name in filter(None, str(names).split("&")):
                has_all &= is_present[name][rows]
            step = np.searchsorted(steps["from_score"], scores[rows[has_all]], side="right") - 1
            found[rows[has_all]] = steps["log_ratio"].to_numpy()[step]
            if not len(rows := rows[~has_all]):
                break
    return found


def _presence(variants: pd.DataFrame, sources: Mapping[str, list[str]]) -> dict[str, np.ndarray]:
    return {name: has_any(variants, columns) for name, columns in sources.items()}


def _tried(usual: list[str]) -> Iterator[list[str]]:
    """From the largest set: all, all but one, one alone, and none. Gene models come as given."""
    given = [name for name in usual if name == "protein"]
    others = [name for name in usual if name != "protein"]
    sets = [
        others,
        *([name for name in others if name != absent] for absent in reversed(others)),
        *([name] for name in others),
        [],
    ]
    yield from map(list, dict.fromkeys([*((*each, *given) for each in sets), ()]))
