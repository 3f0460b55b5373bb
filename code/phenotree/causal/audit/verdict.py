"""Run the audit, and reach its verdict."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from phenotree.causal.audit.association import LEVEL, Entanglement, entanglement, site_links
from phenotree.causal.audit.data import Audited, Measurements
from phenotree.causal.audit.validation import validate
from phenotree.core.effort import for_effort
from phenotree.core.seeds import stream
from phenotree.learning.splits import one_row_each, sample_groups
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.kinds import KindSpec
from phenotree.tables.roles import Names

type Verdict = Literal[
    "inseparable", "too few", "confounded", "site effect", "uneven outcome", "no sign"
]


class Diagnosis(NamedTuple):
    verdict: Verdict
    entanglement: Entanglement
    #: That no feature differs between sites, among patients with the same outcome.
    site_effect_p: float
    #: Those that ride on the site come first.
    features: pd.DataFrame


@dataclass(frozen=True)
class ShiftAudit:
    """What the audit found. Its tables hold no summary of fewer than five patients."""

    verdict: Verdict
    entanglement: Entanglement
    site_effect_p: float
    features: pd.DataFrame
    #: A row for each way of splitting. It is empty if there are too few patients for a model.
    performance: pd.DataFrame
    sites: pd.DataFrame
    #: How many rows the models were fitted and judged on.
    n_modelled: int

    @property
    def is_flagged(self) -> bool:
        """Whether a model could pass for a biomarker by recognising the site."""
        return self.verdict in ("inseparable", "confounded")


def audit_shift(
    data: Measurements,
    *,
    outcome: Hashable,
    site: Hashable,
    samples: pd.DataFrame | None = None,
    positive: object = None,
    id: Hashable | None = None,
    ignore: Names = None,
    kinds: Mapping[Any, KindSpec] | None = None,
    bins: int | None = None,
    effort: str = "standard",
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> ShiftAudit:
    """Ask whether a model of a yes/no `outcome` would owe its performance to the `site`.

    Parameters
    ----------
    data
        A table with those columns. Or, with `samples`, counts with a row for each sample, or
        repertoires.
    samples
        A table with those columns, and with the samples' names in a column or its index.
    positive
        The level or levels of the outcome that count as a case, unless that is evident.
    id
        The column that marks a patient's rows, which then never span a split.
    bins
        Cuts a numeric confounder into so many quantiles. Otherwise each value is a site.
    """
    audited = Audited.of(
        data, outcome=outcome, site=site, samples=samples, positive=positive, id=id, ignore=ignore,
        kinds=kinds, bins=bins,
    )  # fmt: skip
    return audit(audited, effort=effort, random_state=random_state, n_jobs=n_jobs)


def audit(
    data: Audited, *, effort: str, random_state: int | None, n_jobs: int | None = None
) -> ShiftAudit:
    found = diagnose(data, effort=effort, random_state=random_state)
    patients = pd.DataFrame({"site": data.sites, "group": data.groups, "case": data.labels})
    sites = patients.drop_duplicates(["site", "group"]).groupby("site")["case"]
    sites = sites.agg(patients="size", case_share="mean").set_axis(data.site_names)
    performance, rows = pd.DataFrame(), np.arange(0)
    if found.entanglement.most_pairs >= FEWEST_PATIENTS:
        most = for_effort(effort, quick=2000, standard=10_000, full=len(data.labels))
        rows = sample_groups(data.groups, most, stream(random_state, "audit rows"))
        performance, by_site = validate(data.take(rows), random_state, n_jobs)
        sites = sites.join(by_site)
    shown = sites[sites["patients"] >= FEWEST_PATIENTS].rename_axis("site")
    return ShiftAudit(*found, performance, shown, len(rows))


def diagnose(data: Audited, *, effort: str, random_state: int | None) -> Diagnosis:
    """Confounding needs two links: from the site to the outcome, and from it to the features.

    Both must be significant, so the chance of a false alarm is at most that of either test.
    """
    permutations = for_effort(effort, quick=99, standard=199, full=999)
    rng = stream(random_state, "audit tests")
    # Not each patient's first row, which in a file sorted by date or outcome is a biased one.
    order = rng.permutation(len(data.groups))
    data = data.take(np.sort(order[one_row_each(data.groups[order])]))
    tie = entanglement(data.labels, data.sites, rng)
    is_tied = tie.p <= LEVEL
    features, p = pd.DataFrame(), np.nan
    if has_enough := tie.most_pairs >= FEWEST_PATIENTS:
        numbers = data.numbers(np.arange(len(data.labels)))
        is_told = numbers.notna().sum().to_numpy() >= FEWEST_PATIENTS
        features, p = site_links(
            numbers.loc[:, is_told], data.labels, data.sites, permutations, rng
        )

    verdict: Verdict
    if tie.pairs == 0 or (is_tied and tie.pairs < FEWEST_PATIENTS):
        verdict = "inseparable"
    elif not has_enough:
        verdict = "too few"
    elif p <= LEVEL:
        verdict = "confounded" if is_tied else "site effect"
    else:
        verdict = "uneven outcome" if is_tied else "no sign"
    return Diagnosis(verdict, tie, p, features)
