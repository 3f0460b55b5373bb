"""How well risks rank patients, and how well they match what happened."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import logit

from phenotree.stats.delong import AucEstimate, estimate_auc
from phenotree.stats.disclosure import Grouping
from phenotree.stats.estimates import Z95, weighted_means
from phenotree.stats.logistic import fit_logistic
from phenotree.tables.cohort import Cohort, Endpoint
from phenotree.trajectories.risk.calibration import observe_by_risk, risk_groups

#: With fewer patients on either side of the outcome, no predictor is judged.
FEWEST_IN_CLASS = 20
_RISK_GROUPS = 5


def expected_over_observed(
    endpoint: Endpoint, risks: np.ndarray, patients: np.ndarray
) -> pd.DataFrame:
    """Set mean risk beside the observed one, for everyone and then for each fifth of risk.

    `low` and `high` bound the observed one. A report may not show a row that is `withheld`.
    """
    is_followed = ~np.isnan(endpoint.status + (0 if endpoint.times is None else endpoint.times))
    endpoint, risks, patients = (
        endpoint.take(is_followed),
        risks[is_followed],
        patients[is_followed],
    )
    values, weights = observe_by_risk(endpoint, risks, patients)
    fifths = np.equal.outer(np.arange(_RISK_GROUPS), risk_groups(risks, _RISK_GROUPS))
    groups, is_event = (
        np.vstack([np.ones(len(risks), dtype=bool), fifths]),
        [endpoint.outcome.is_event],
    )
    observed = weighted_means(
        groups,
        values[:, None],
        is_proportion=np.array(is_event),
        patients=patients,
        weights=weights[:, None],
    ).column(0)
    withheld = [
        Grouping(each, patients).hidden(values[:, None], is_event, [0])[:, 0]
        for each in (groups[:1], fifths)
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = groups @ (endpoint.weights * risks) / (groups @ endpoint.weights)
        columns = {
            "expected": expected,
            "observed": observed.value,
            "low": observed.low,
            "high": observed.high,
            "ratio": expected / observed.value,
            "ratio_low": expected / observed.high,
            "ratio_high": expected / np.maximum(observed.low, 0),
            "withheld": np.concatenate(withheld),
        }
    return pd.DataFrame(
        columns, pd.Index(["all", *map(str, range(1, _RISK_GROUPS + 1))], name="fifth")
    )


def calibration_slope(cohort: Cohort, risks: np.ndarray) -> tuple[float, float, float]:
    """Return the slope of the outcome on the risks' log-odds, and its 95% interval over patients.

    It is 1 for true risks, and below 1 for risks that are too extreme.
    """
    events, weights = observe_by_risk(cohort.endpoints[0], risks, cohort.groups)
    known = ~np.isnan(events)
    odds, events, weights = logit(risks[known].clip(1e-6, 1 - 1e-6)), events[known], weights[known]
    if not np.ptp(odds):
        return np.nan, np.nan, np.nan
    fit = fit_logistic(odds[:, None], events == 1, ridge=1e-6, weights=weights)
    fitted = fit.predict(odds[:, None])
    curvatures = weights * fitted * (1 - fitted) + 1e-12
    odds -= np.average(odds, weights=curvatures)
    influence = np.bincount(cohort.groups[known], weights * (events - fitted) * odds)
    slope, margin = fit.coefficients[0], Z95 * np.linalg.norm(influence) / (curvatures @ odds**2)
    return slope, slope - margin, slope + margin


def auc_by_horizon(
    cohort: Cohort,
    scores: np.ndarray,
    strata: np.ndarray | None,
    names: Sequence[str],
    against: str = "",
) -> pd.DataFrame:
    """Return the AUC of each named column of `scores`, and its paired gain over one of them."""
    events, weights = cohort.endpoints[0].observe()
    known = ~np.isnan(events)
    patients, strata = cohort.groups[known], None if strata is None else strata[known]
    areas = estimate_auc(events[known] == 1, scores[known], weights=weights[known], strata=strata)
    low, high = areas.interval(patients)
    gain = margin = np.full(len(names), np.nan)
    if against:
        base = [names.index(against)]
        gains = areas - AucEstimate(areas.value[base], areas.influence[:, base])
        gain, margin = gains.value, gains.margin(patients)
    columns = {"auc": areas.value, "low": low, "high": high}
    columns |= {"gain": gain, "gain_low": gain - margin, "gain_high": gain + margin}
    return pd.DataFrame(columns, pd.Index(names, name="predictor"))


def smaller_class(cohort: Cohort) -> int:
    """Count the patients with the event by the horizon or, if they are fewer, those without."""
    if not cohort.endpoints or not cohort.endpoints[0].outcome.is_event:
        return 0
    events = cohort.endpoints[0].observe()[0]
    return min(len(np.unique(cohort.groups[events == level])) for level in (0, 1))


def regression_name(cohort: Cohort) -> str:
    endpoint = cohort.endpoints[0]
    timed = "Fine–Gray" if endpoint.has_competing else "Cox"
    return f"{'Logistic' if endpoint.times is None else timed} regression on all variables"
