"""The shift audit in words and tables."""

import shlex

import numpy as np
import pandas as pd

from phenotree.causal.audit.association import LEVEL
from phenotree.causal.audit.study import Opened
from phenotree.causal.audit.verdict import ShiftAudit
from phenotree.report.commands import regression_command
from phenotree.report.wording import (
    NOT_ESTIMABLE,
    counted,
    joined,
    percent,
    stated_p,
    unused_columns,
)
from phenotree.stats.disclosure import WITHHELD
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cells import holds_numbers

SCHEMES = {
    "random_folds": "Random folds",
    "site_alone": "The site alone, with no feature",
    "within_sites": "Random folds, judged within sites",
    "deconfounded_folds": "Deconfounded folds",
    "leave_site_out": "Leave one site out",
}
_VERDICTS = {
    "inseparable": "{outcome} and {site} cannot be separated: {pairs} can be paired with a "
    "control from the same site. Whatever predicts the one may only be recognising the other, and "
    "no correction can tell. It takes new samples, with cases and controls processed together.",
    "too few": "There are too few patients to say whether {site} confounds {outcome}.",
    "confounded": "{site} confounds {outcome}: the outcome differs by site, and so do the "
    "features among patients with the same outcome. A model can gain from recognising the site.",
    "site effect": "The features differ by {site}, but {outcome} is not shown to. Random folds "
    "should not flatter a model, though it may do worse at a new site.",
    "uneven outcome": "{outcome} differs by {site}, but among patients with the same outcome no "
    "feature is shown to. No way was found for a model to recognise the site.",
    "no sign": "There is no sign that {site} confounds {outcome}: neither the outcome nor the "
    "features are shown to differ by site.",
}
_STEPS = {
    "inseparable": "Report no biomarker from these data. Collect or reprocess samples so that "
    "every site has both cases and controls, and audit those.",
    "too few": "Add patients until there are at least 5 cases and 5 controls, and audit again.",
    "confounded": "Quote the AUC within sites, or at a site left out, not that of random folds.",
    "site effect": "Quote the AUC at a site left out, and check the model again at each new site.",
    "uneven outcome": "Keep the site out of a model's features, and recalibrate its risks at each "
    "new site.",
    "no sign": "Go on with the analysis. Audit any other batch or confounder too, by running this "
    "again with --set site=COL.",
}
_MOST_FEATURES = 12


def description(opened: Opened, audit: ShiftAudit) -> str:
    data = opened.data
    labelled, hidden = data.labelled, len(data.site_names) - len(audit.sites)
    features = labelled.variables if data.assays is None else data.assays.columns
    parts = [
        audit.reading,
        f"The audit of “{opened.outcome}” takes {labelled.size_text} rows, from "
        f"{counted(len(data.site_names), 'site')} ({opened.site}), with "
        f"{counted(len(features), 'feature')}.",
        labelled.n_left_out and "The others lack an outcome or a site.",
        data.assays is None and unused_columns(labelled.cohort.schema.left_out),
        0 < audit.n_modelled < len(data.labels)
        and f"At this effort the models use a sample of {audit.n_modelled:,} rows.",
        hidden and f"Sites with fewer than {FEWEST_PATIENTS} patients count, but are not shown.",
        opened.source.credit,
    ]
    return " ".join(str(part) for part in parts if part)


def association_statement(opened: Opened, audit: ShiftAudit) -> str:
    found = audit.association
    if audit.sites["case_proportion"].count() < len(opened.data.site_names):
        # Any of the figures would give a withheld count away.
        differs = "differs" if found.p <= LEVEL else "is not shown to differ"
        statement = f"The outcome {differs} by site (permutation test, at {LEVEL:.0%})."
    else:
        statement = (
            f"The association of outcome and site is {found.strength:.2f} on a scale from 0 to 1 "
            f"(Cramér's V, {stated_p(found.p)}). Pairing cases with controls from their own site "
            f"keeps {percent(found.pairs / max(found.most_pairs, 1))} of the possible pairs."
        )
    if np.isnan(audit.site_effect_p) or audit.verdict == "inseparable":
        return statement
    differ = "differ" if audit.site_effect_p <= LEVEL else "are not shown to differ"
    return (
        f"{statement} Among patients with the same outcome, the features {differ} by site "
        f"(permutation test, {stated_p(audit.site_effect_p)})."
    )


def performance_table(audit: ShiftAudit) -> pd.DataFrame:
    return pd.DataFrame([
        {
            "Scheme": SCHEMES[scheme],
            "AUC": _interval(row["auc"], row["margin"], low=0),
            "Below random folds by": _interval(row["drop"], row["drop_margin"]),
        }
        for scheme, row in audit.performance.iterrows()
    ])  # fmt: skip


def site_table(audit: ShiftAudit) -> pd.DataFrame:
    headings = {
        "site": "Site", "patients": "Patients", "case_proportion": "Cases",
        "recognised_within_class": "AUC for the site",
        "left_out_auc": "AUC for the outcome, when left out",
    }  # fmt: skip
    table = audit.sites.reset_index()
    for name, write in {"patients": "{:,.0f}".format, "case_proportion": percent}.items():
        table[name] = [WITHHELD if pd.isna(value) else write(value) for value in table[name]]
    return table.reindex(columns=list(headings)).rename(columns=headings)


def leading_features(audit: ShiftAudit) -> pd.DataFrame:
    """Return the markers of the outcome that differ by site, and lose the most within sites."""
    if (features := audit.features).empty:
        return features
    is_shown = features["is_marker"] & (features["site_p"] <= LEVEL) & (features["lost"] > 0)
    return features[is_shown].head(_MOST_FEATURES)


def finding(opened: Opened, audit: ShiftAudit) -> list[str]:
    pairs = "no case" if not audit.association.pairs else "hardly a case"
    names = {"outcome": f"“{opened.outcome}”", "site": f"“{opened.site}”"}
    paragraphs = [_VERDICTS[audit.verdict].format(**names, pairs=pairs)]
    if audit.verdict in ("inseparable", "too few"):
        return paragraphs
    auc, drop = audit.performance["auc"], audit.performance.loc["within_sites"]
    if not np.isnan(drop["drop"]):
        is_clear = drop["drop"] > drop["drop_margin"]
        paragraphs.append(
            f"A prediction model has an AUC of {auc['random_folds']:.2f} in ordinary "
            "cross-validation (random folds). Within sites it has "
            f"{auc['within_sites']:.2f}, which is {'' if is_clear else 'not '}clearly less, and "
            f"at a site that it has not seen, {_interval(auc['leave_site_out'], 0, digits=2)}."
        )
    confounded = audit.features.loc[audit.features["is_confounded"], "feature"]
    if len(confounded):
        paragraphs.append(f"Confounded by the site: {joined(map(opened.label, confounded))}.")
    elif audit.verdict == "confounded":
        paragraphs.append(
            "No single feature is shown to owe half of its AUC above chance to the site."
        )
    return paragraphs


def certainty(opened: Opened, audit: ShiftAudit) -> list[str]:
    limit = f"The audit sees only “{opened.site}”, and no other site, batch or confounder."
    return [association_statement(opened, audit), f"{audit.reading} {limit}"]


def next_steps(opened: Opened, audit: ShiftAudit) -> list[str]:
    steps = [_STEPS[audit.verdict]]
    if audit.verdict not in ("confounded", "uneven outcome", "site effect"):
        return steps
    confounded = audit.features.loc[audit.features["is_confounded"], "feature"]
    cohort, site = opened.data.labelled.cohort, opened.site_column
    if opened.data.assays is not None:
        return [
            *steps,
            "For counts, pt.causal.ComBatSeq().fit_transform(counts, batch, group) takes the batch "
            "out before you compare genes. For a model, fit it on the training samples alone.",
        ]
    markers = [name for name in confounded if name in cohort.names][:3]
    # Hospitals that are known by their numbers are still categories.
    is_numbered = holds_numbers(cohort.column(site)) and not opened.is_binned
    kinds = ["--set", f"kinds={ {str(site): 'nominal'}!r}"] * is_numbered
    steps.append(
        "To estimate a marker's effect with the site allowed for: "
        f"{regression_command(cohort, [*(markers or ['MARKER']), site], *kinds)}"
    )
    if markers:
        flags = shlex.join(word for name in markers for word in ("--ignore", str(name)))
        steps.append(f"To see what is left without them, run this audit again with {flags}")
    return steps


def _interval(value: float, margin: float, *, low: float = -1, digits: int = 3) -> str:
    if np.isnan(value):
        return NOT_ESTIMABLE
    # Scores that are all equal, or never overlap, have no spread to take an interval from.
    ends = np.clip([value - margin, value + margin], low, 1)
    return f"{value:.{digits}f}" + (" ({:.3f} to {:.3f})".format(*ends) if margin > 1e-9 else "")
