"""How well the outcome is predicted, and by which routes it is reached, in plain words."""

import numpy as np
import pandas as pd

from phenotree.report.wording import NOT_ESTIMABLE, counted, interval, joined, p_value, percent
from phenotree.stats.disclosure import WITHHELD
from phenotree.trajectories.validate.outcome_routes import OutcomeRoutes
from phenotree.trajectories.validate.prognosis import POSITION, RISK, SUBTYPE, WITH_PLACE


def bounded(value: float, low: float, high: float) -> str:
    """Write an AUC, a ratio or a slope with its interval, to two decimals."""
    if not np.isfinite([value, low, high]).all():
        return NOT_ESTIMABLE
    return f"{value:z.2f} ({low:z.2f} to {high:z.2f})"


def prediction_table(areas: pd.DataFrame) -> pd.DataFrame:
    written = [bounded(row.auc, row.low, row.high) for row in areas.itertuples()]
    return pd.DataFrame(
        {"Predictor": areas["predictor"], "Cross-validated AUC (95% interval)": written}
    )


def prediction_statement(areas: pd.DataFrame) -> str:
    if areas.empty:
        return ""
    rows = areas.set_index("predictor")
    auc = rows["auc"]
    regression = next(name for name in rows.index if "regression" in name)
    subtype = f", and subtype alone {auc[SUBTYPE]:.2f}" if SUBTYPE in auc else ""
    text = (
        f"For unseen patients, the risk predicts the outcome with AUC {auc[RISK]:.2f}, and "
        f"{lowered(regression)} with {auc[regression]:.2f}. Position on the tree alone "
        f"reaches {auc[POSITION]:.2f}{subtype}."
    )
    for name in rows.index[rows.index.str.endswith(WITH_PLACE)]:
        basics, gain = (
            name.removesuffix(WITH_PLACE),
            rows.loc[name, ["gain", "gain_low", "gain_high"]],
        )
        adds = "Together they add" if subtype else "It adds"
        text += f" {adds} {bounded(*gain)} to the {auc[basics]:.2f} of {basics.lower()}."
    return text


def route_table(routes: OutcomeRoutes) -> pd.DataFrame:
    groups, outcome = routes.groups, routes.unseen.outcomes[0]
    columns = {
        "Group" if routes.has_subtypes else "Stage": groups.index,
        "Leading features": groups["name"],
        "Unseen patients": groups["patients"].astype(object).mask(groups["withheld"], WITHHELD),
        f"{outcome.label} (95% interval)": _outcomes(routes),
    }
    if routes.has_subtypes:
        columns |= {
            "A route?": np.where(groups["is_route"], "yes", "no"),
            "Replication": groups["replication"],
            "p": groups["p_value"].map(p_value),
        }
    return pd.DataFrame(columns)


def routes_finding(routes: OutcomeRoutes | None) -> list[str]:
    if routes is None:
        return ["Routes were not sought: that needs an outcome, with enough patients and events."]
    unseen, groups, outcomes = routes.unseen, routes.groups, _outcomes(routes)
    label, found = unseen.outcomes[0].label, groups[groups["is_route"]]
    if not routes.predicts:
        claim = "There are no routes, since the variables do not clearly predict the outcome."
    elif not routes.has_subtypes:
        claim = (
            "There are no distinct routes. Risk builds up along one gradient, and no group of "
            "high-risk patients both stood out from the null tables and recurred in halves."
        )
    elif found.empty:
        claim = "No route is confirmed: the groups did not clearly differ among unseen patients."
    else:
        lowest = groups["is_lowest"].idxmax()
        each = [f"{name} [{outcomes[number]}]" for number, name in found["name"].items()]
        claim = (
            f"{counted(len(found), 'route leads', 'routes lead')} to the outcome. {label}: "
            f"{joined(each)}, against {outcomes[lowest]} in the group at lowest risk."
        )
    judged = (
        "This map was guided by the outcome, so its figures come from "
        f"{counted(unseen.data.n_patients, 'patient')} whom it has not seen."
    )
    if not routes.areas.empty:
        position, risk = (bounded(*row) for row in routes.areas[["auc", "low", "high"]].to_numpy())
        judged += f" Position on it ranks them with AUC {position}, and the risk with {risk}."
    return [claim, judged]


def _outcomes(routes: OutcomeRoutes) -> pd.Series:
    """Where the observed outcome would give a small count away, quote the expected one."""
    is_proportion = routes.unseen.outcomes[0].is_proportion

    def write(group: pd.Series) -> str:
        if not np.isnan(group["value"]):
            return interval(*group[["value", "low", "high"]], is_proportion=is_proportion)
        if group["withheld"] or np.isnan(group["expected"]) or not is_proportion:
            return WITHHELD
        return f"{WITHHELD}; {percent(group['expected'])} expected"

    return routes.groups.apply(write, axis="columns")


def lowered(predictor: str) -> str:
    """Lower a predictor's first word, unless it is someone's name."""
    return predictor if predictor.startswith(("Cox", "Fine")) else predictor.lower()
