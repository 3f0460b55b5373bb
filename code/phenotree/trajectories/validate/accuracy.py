"""How well risks rank patients, and how well they match what happened."""

import numpy as np
import pandas as pd

from phenotree.stats.disclosure import Grouping
from phenotree.stats.estimates import weighted_means
from phenotree.tables.cohort import Endpoint
from phenotree.trajectories.risk.calibration import observe_by_risk, risk_groups

_RISK_GROUPS = 5


def expected_over_observed(
    endpoint: Endpoint, risks: np.ndarray, patients: np.ndarray
) -> pd.DataFrame:
    """Set mean risk beside the observed one, for everyone and then for each fifth of risk.

    `low` and `high` bound the observed one. A report may not show a row that is `withheld`.
    """
    is_followed = ~np.isnan(endpoint.status + (0 if endpoint.times is None else endpoint.times))
    endpoint, risks, patients = (
        each.take(np.flatnonzero(is_followed)) for each in (endpoint, risks, patients)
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
