"""Simulated mixed-type cohorts whose true shape is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from phenotree.core.errors import check_choice, check_number
from phenotree.core.seeds import stream

# For each arm of length 1, the arm from whose end it starts.
_TREES: dict[str, list[int | None]] = {
    "gradient": [None],
    "fork": [None, 0, 0],
    "star": [None, 0, 0, 0],
    "double_fork": [None, 0, 0, 2, 2],
}
SHAPES = (*_TREES, "curve", "fan", "clusters", "noise")
_KINDS = ["lab", "binary", "grade", "skewed", "lab", "lab", "binary", "grade", "skewed", "type"]
_GRADES = np.array(["none", "mild", "moderate", "severe"])
_YEARS = 5


class SimulatedCohort(NamedTuple):
    #: `pid`, `visit`, the variables, the outcome `died`, and its follow-up time `years`.
    table: pd.DataFrame
    #: For each row, its true `arm` and `pseudotime`.
    truth: pd.DataFrame
    n_leaves: int


def simulate_cohort(
    n_patients: int = 1000,
    *,
    shape: str = "fork",
    n_variables: int = 20,
    noise: float = 0.25,
    missing: float = 0.1,
    visits: int = 1,
    random_state: int | None = 0,
) -> SimulatedCohort:
    """Simulate a cohort in which risk rises with the distance from a healthy root.

    Parameters
    ----------
    n_patients, n_variables
        The size of the table. The variables are of mixed kinds.
    shape
        Branching: "fork", "star" or "double_fork". Unbranched: a straight "gradient", a "curve",
        a "fan" that widens, two "clusters", or "noise" alone.
    noise
        Each variable's noise, against a signal that typically changes by 1 along an arm.
    missing
        The proportion of cells that are hidden, completely at random.
    visits
        Rows for each patient. A patient only ever moves away from the root.
    random_state
        Seeds every draw.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.datasets.simulate_cohort(200, shape="fork", n_variables=5)
    >>> cohort.table.shape, cohort.n_leaves
    ((200, 8), 3)
    """
    check_choice("shape", shape, SHAPES)
    _check_size(n_patients, n_variables, noise, missing)
    check_number("visits", visits, 1, whole=True)
    rng = stream(random_state, "simulated cohort")
    parents = _TREES.get(shape, [None])
    latent, truth = _walk(parents, n_patients, visits, rng)
    if shape not in _TREES:
        latent = _unbranched(shape, latent[:, 0], rng)
    variables = _measure(latent, n_variables, noise, missing, rng)
    table = pd.DataFrame({
        "pid": np.repeat(_ids(n_patients), visits),
        "visit": np.tile(np.arange(1, visits + 1), n_patients),
    })  # fmt: skip
    severity = (truth["pseudotime"] / truth["pseudotime"].max()).to_numpy()[visits - 1 :: visits]
    death = rng.exponential(20 * np.exp(-2.5 * severity * (shape != "noise")))
    lost = rng.uniform(2, 8, n_patients)
    outcomes = {"died": (death < lost).astype(int), "years": np.minimum(death, lost).round(3)}
    table = pd.concat(
        [table, pd.DataFrame(variables | {k: np.repeat(v, visits) for k, v in outcomes.items()})],
        axis="columns",
    )
    table.attrs["notes"] = ["These data are simulated."]
    table = table if visits > 1 else table.drop(columns="visit")
    return SimulatedCohort(table, truth, 1 + len(_tips(parents)))


def simulate_visits(
    n_patients: int = 400,
    *,
    shape: str = "gradient",
    n_variables: int = 20,
    noise: float = 0.1,
    missing: float = 0.1,
    treatment_effect: float = 0.0,
    attrition: float = 1.0,
    random_state: int | None = 0,
) -> SimulatedCohort:
    """Simulate a five-year trial, in which each patient moves along a tree at their own speed.

    Visits are about a year apart, and `year` is the time of each. Half the patients are `treated`.
    The truth also has each row's `speed`, in pseudotime a year.

    Parameters
    ----------
    n_patients, n_variables, noise, missing, random_state
        As for `simulate_cohort`.
    shape
        "gradient", "fork", "star" or "double_fork".
    treatment_effect
        The proportion by which treatment changes the mean speed: -0.5 halves it.
    attrition
        Multiplies the hazards of death, which rises along the tree, and of dropping out, which
        rises with speed. With 0 everyone stays to the end. Nothing else depends on it.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_visits(50, n_variables=2, attrition=0).table
    >>> table.columns.tolist(), len(table)
    (['pid', 'year', 'treated', 'lab_1', 'binary_2', 'died', 'years'], 300)
    """
    check_choice("shape", shape, _TREES)
    _check_size(n_patients, n_variables, noise, missing)
    check_number("treatment_effect", treatment_effect, -1, 1)
    check_number("attrition", attrition, 0)
    rng, parents = stream(random_state, "simulated visits"), _TREES[shape]
    tips = rng.choice(_tips(parents), n_patients)
    length = _lineage(parents).sum(axis=1).max()
    is_treated, haste = rng.permutation(n_patients) % 2 == 1, rng.normal(size=n_patients)
    speeds = length * (0.05 * (1 + treatment_effect * is_treated) + 0.025 * haste)
    entries = length * rng.uniform(0.1, 0.55, n_patients)
    years = np.arange(_YEARS + 1) + rng.uniform(-0.3, 0.3, (n_patients, _YEARS + 1))
    years[:, 0] = 0
    depths = (entries[:, None] + speeds[:, None] * years).ravel()
    latent, truth = _on_tree(parents, tips.repeat(_YEARS + 1), depths)
    variables = _measure(latent, n_variables, noise, missing, rng)

    moments = np.linspace(0, _YEARS + 0.5, 551)[1:]
    severity = (entries[:, None] + speeds[:, None] * moments) / length
    hazards = 0.07 * np.exp(6 * (severity - 0.45)), 0.07 * np.exp(haste)[:, None] + 0 * moments
    death, loss = (
        (attrition * hazard.cumsum(axis=1) * moments[0] < rng.exponential(size=(n_patients, 1)))
        .sum(axis=1)
        for hazard in hazards
    )  # fmt: skip
    ends = np.append(moments, moments[-1])[np.minimum(death, loss)].round(2)
    by_patient = pd.DataFrame({
        "pid": _ids(n_patients), "treated": np.where(is_treated, "yes", "no"),
        "died": (death < loss).astype(int), "years": ends,
    })  # fmt: skip
    table = by_patient.loc[by_patient.index.repeat(_YEARS + 1)].reset_index(drop=True)
    table = table.assign(year=years.ravel().round(2), **variables)
    is_seen = table["year"] < table["years"]
    table = table.loc[is_seen, ["pid", "year", "treated", *variables, "died", "years"]]
    table = table.reset_index(drop=True)
    table.attrs["notes"] = ["These data are simulated."]
    truth = truth.assign(speed=speeds.repeat(_YEARS + 1))[is_seen].reset_index(drop=True)
    return SimulatedCohort(table, truth, 1 + len(_tips(parents)))


def _check_size(n_patients: int, n_variables: int, noise: float, missing: float) -> None:
    check_number("n_patients", n_patients, 2, whole=True)
    check_number("n_variables", n_variables, 1, whole=True)
    check_number("noise", noise, 0)
    check_number("missing", missing, 0, 1)


def _ids(n_patients: int) -> list[str]:
    return [f"sim{number:06}" for number in range(n_patients)]


def _tips(parents: list[int | None]) -> list[int]:
    return [arm for arm in range(len(parents)) if arm not in parents]


def _lineage(parents: list[int | None]) -> np.ndarray:
    """Mark, in a row for each arm, the arms that lead to it and itself."""
    lineage = np.eye(len(parents))
    for arm, parent in enumerate(parents):
        if parent is not None:
            lineage[arm] += lineage[parent]
    return lineage


def _on_tree(
    parents: list[int | None], arms: np.ndarray, depths: np.ndarray
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the progress along every arm, and the truth, of rows on their way to `arms`."""
    lineage = _lineage(parents)
    starts = lineage.sum(axis=1) - 1
    progress = lineage[arms] * np.clip(depths[:, None] - starts, 0, 1)
    reached = ((progress > 0) * (starts + 1)).argmax(axis=1)
    return progress, pd.DataFrame({"arm": reached, "pseudotime": depths})


def _measure(
    latent: np.ndarray, n_variables: int, noise: float, missing: float, rng: np.random.Generator
) -> dict[str, pd.Series]:
    """Return noisy mixtures of the latent coordinates, as variables of mixed kinds."""
    signal = latent @ rng.normal(size=(latent.shape[1], n_variables))
    values = signal + (noise + 1e-9) * rng.normal(size=signal.shape)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    variables = {}
    for index, column in enumerate(values.T):
        kind = _KINDS[index % len(_KINDS)]
        hidden = rng.random(len(column)) < missing
        variables[f"{kind}_{index + 1}"] = pd.Series(_record(kind, column, rng)).mask(hidden)
    return variables


def _walk(
    parents: list[int | None], n_patients: int, visits: int, rng: np.random.Generator
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each row's progress along every arm. The last visit is uniform over the tree."""
    starts = _lineage(parents).sum(axis=1) - 1
    last_arm = rng.integers(len(parents), size=n_patients)
    last = starts[last_arm] + rng.random(n_patients)
    earlier = np.sort(rng.uniform(0.3, 1, (n_patients, visits - 1)), axis=1)
    depth = (last[:, None] * np.column_stack([earlier, np.ones(n_patients)])).ravel()
    return _on_tree(parents, last_arm.repeat(visits), depth)


def _unbranched(shape: str, t: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if shape == "curve":
        return 0.7 * np.column_stack([np.cos(np.pi * t), np.sin(np.pi * t)])
    if shape == "fan":
        return np.column_stack([2 * t, 0.4 * t[:, None] * rng.normal(size=(len(t), 2))])
    return (t[:, None] > 0.5) * float(shape == "clusters")


def _record(kind: str, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Write a standardised quantity down as a clinic would."""
    match kind:
        case "skewed":
            return np.exp(1 + 0.8 * z).round(3)
        case "binary":
            return np.where(z > ndtri(rng.uniform(0.3, 0.85)), "yes", "no")
        case "grade":
            return _GRADES[np.digitize(z, [-0.6, 0.2, 1.0])]
        case "type":
            return rng.permutation(["type A", "type B", "type C"])[np.digitize(z, [-0.5, 0.5])]
    return (100 + 15 * z).round(2)
