"""Run the audit, and reach its verdict."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from phenotree.causal.audit.association import LEVEL, SiteAssociation, site_association, site_links
from phenotree.causal.audit.data import Audited, Measurements
from phenotree.causal.audit.validation import validate
from phenotree.causal.balancing import cross_table
from phenotree.core.effort import for_effort
from phenotree.core.seeds import stream
from phenotree.learning.splits import one_row_each, sample_groups
from phenotree.stats.disclosure import is_small, suppress
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.kinds import KindSpec
from phenotree.tables.roles import Names

type Verdict = Literal[
    "inseparable", "too few", "confounded", "site effect", "uneven outcome", "no sign"
]


class Diagnosis(NamedTuple):
    verdict: Verdict
    association: SiteAssociation
    #: That no feature differs between sites, among patients with the same outcome.
    site_effect_p: float
    #: Those that the site confounds come first.
    features: pd.DataFrame


@dataclass(frozen=True)
class ShiftAudit:
    """What the audit found. Counts that would give away one under five are NaN."""

    verdict: Verdict
    association: SiteAssociation
    site_effect_p: float
    features: pd.DataFrame
    #: A row for each way of splitting. It is empty if there are too few patients for a model.
    performance: pd.DataFrame
    sites: pd.DataFrame
    #: How many rows the models were fitted and judged on.
    n_modelled: int
    #: How the outcome was read, with its counts.
    reading: str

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
    outcome, site
        The columns of the outcome, and of the hospital, batch or confounder.
    samples
        A table with those columns, and with the samples' names in a column or its index.
    positive
        The level or levels of the outcome that count as a case, unless that is evident.
    id
        The column that marks a patient's rows, which then never span a split.
    ignore
        Columns that are no features.
    kinds
        Overrides the inferred kind of a column.
    bins
        Cuts a numeric confounder into so many quantiles. Otherwise each value is a site.
    effort
        "quick", "standard" or "full": how many permutations, and how many rows the models use.
    random_state
        Seeds the permutations and folds.
    n_jobs
        Worker processes. None takes one for each core.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.causal.simulate_sites(tie=0.3, shift=1.0, features=6)
    >>> pt.causal.audit_shift(table, outcome="case", site="site", effort="quick", n_jobs=1).verdict
    'confounded'
    """
    audited = Audited.of(
        data, outcome=outcome, site=site, samples=samples, positive=positive, id=id, ignore=ignore,
        kinds=kinds, bins=bins,
    )  # fmt: skip
    return run_audit(audited, effort=effort, random_state=random_state, n_jobs=n_jobs)


def run_audit(
    data: Audited, *, effort: str, random_state: int | None, n_jobs: int | None = None
) -> ShiftAudit:
    """Do the work of `audit_shift` on data that are already read.

    Parameters
    ----------
    data
        The `data` of what `open_audited` returns.
    effort, random_state, n_jobs
        As for `audit_shift`.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.simulate_sites(tie=0.3, features=6).to_csv("sites.csv", index=False)
    >>> opened = pt.causal.open_audited("sites.csv", outcomes="case", site="site")
    >>> pt.causal.run_audit(opened.data, effort="quick", random_state=0, n_jobs=1).is_flagged
    True
    """
    found = diagnose(data, effort=effort, random_state=random_state)
    sites = _site_counts(data)
    performance, rows = pd.DataFrame(), np.arange(0)
    if found.association.most_pairs >= FEWEST_PATIENTS:
        most = for_effort(effort, quick=2000, standard=10_000, full=len(data.labels))
        rows = sample_groups(data.groups, most, stream(random_state, "audit rows"))
        performance, by_site = validate(data.take(rows), random_state, n_jobs)
        sites = sites.join(by_site)
    return ShiftAudit(*found, performance, sites, len(rows), data.labelled.reading)


def _site_counts(data: Audited) -> pd.DataFrame:
    """Count the patients and cases of each site that has enough of them to be named."""
    once = one_row_each(data.groups * len(data.site_names) + data.sites)
    table = cross_table(data.labels[once], data.sites[once])
    sizes, remainders = table.sum(axis=1), data.labelled.remainders
    # The reading's totals include patients who are at no site here, so they make one more row.
    is_unsized = suppress([*sizes, abs(remainders.sum())])
    table = np.vstack([table, np.abs(remainders)])
    is_hidden = suppress(table, is_unsized[:, None]).any(axis=1)
    counts = {
        "patients": pd.Series(sizes, dtype="Int64").mask(is_unsized[:-1]),
        "case_proportion": np.where(is_hidden[:-1], np.nan, table[:-1, 1] / sizes),
    }
    return pd.DataFrame(counts).set_axis(pd.Index(data.site_names, name="site"))[~is_small(sizes)]


def diagnose(data: Audited, *, effort: str, random_state: int | None) -> Diagnosis:
    """Confounding needs two links: from the site to the outcome, and from it to the features.

    Both must be significant, so the chance of a false alarm is at most that of either test.
    """
    permutations = for_effort(effort, quick=99, standard=199, full=999)
    rng = stream(random_state, "audit tests")
    # Not each patient's first row, which in a file sorted by date or outcome is a biased one.
    order = rng.permutation(len(data.groups))
    data = data.take(np.sort(order[one_row_each(data.groups[order])]))
    tie = site_association(data.labels, data.sites, rng)
    is_tied = tie.p <= LEVEL
    features, p = pd.DataFrame(), np.nan
    if has_enough := tie.most_pairs >= FEWEST_PATIENTS:
        numbers = data.numbers(np.arange(len(data.labels)))
        is_told = numbers.notna().sum().to_numpy() >= FEWEST_PATIENTS
        features, p = site_links(
            numbers.loc[:, is_told], data.labels, data.sites, permutations, rng
        )
        # Such as a level that a few patients have, whose very name could point to them.
        unusual = (numbers.ne(numbers.median()) & numbers.notna()).sum()
        features = features[~features["feature"].isin(unusual.index[is_small(unusual)])]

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
