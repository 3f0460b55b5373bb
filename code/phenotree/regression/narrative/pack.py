"""The regression study as a manuscript."""

import numpy as np

from phenotree.impute.multiple.chain import DONORS, ROUNDS
from phenotree.impute.multiple.compatible import COMPATIBLE_ROUNDS, ORDINARY_ROUNDS
from phenotree.manuscript import references as cite
from phenotree.manuscript.contents import DOUBLE_COLUMN, Manuscript, Paragraph, Plate, Table
from phenotree.manuscript.flow import flow_plate
from phenotree.manuscript.standard import baseline, software
from phenotree.regression import plots
from phenotree.regression.analysis import FEWEST_IMPUTATIONS, MOST_IMPUTATIONS, Regression
from phenotree.regression.narrative import findings, results
from phenotree.regression.sensitivity import SHIFTS, Sensitivity
from phenotree.regression.study import Opened
from phenotree.report.survival import survival_figure
from phenotree.report.wording import joined

_EVERY = 1_000


def manuscript(
    opened: Opened, found: Regression, sensitivity: Sensitivity, seed: int
) -> Manuscript:
    plan = opened.plan
    measure = f"{results.MEASURES[plan.response.model]}s"
    tables = [
        baseline(results.baseline_table(opened)),
        Table(
            f"{measure} for “{opened.outcome}”",
            results.effect_table(opened, found),
            "Each is adjusted for the other predictors. CI is the confidence interval. An estimate "
            "that rests on under 5 patients or events is withheld.",
        ),
    ]
    plates = [
        _flow(opened),
        Plate(
            f"{measure} for “{opened.outcome}”, with 95% confidence intervals.",
            plots.forest(opened, found, DOUBLE_COLUMN),
        ),
        *_survival(opened),
    ]
    if sensitivity.shifted:
        tables.append(
            Table(
                "Departures from missing at random that would change each conclusion",
                results.tipping_table(opened, found, sensitivity),
                f"Shifts are among {findings.worse_rows(opened)}. SD is the standard deviation.",
            )
        )
        plates += [
            Plate("Observed and imputed values.", plots.observed_and_imputed(opened, found)),
            Plate(
                f"{measure} as the imputed values of {findings.worse_rows(opened)} are shifted, "
                "with 95% confidence intervals.",
                plots.shifted_effects(opened, found, sensitivity),
            ),
        ]
    return Manuscript(
        title=f"Predictors of “{opened.outcome}”",
        methods=[_model(opened), _imputation(opened, found, sensitivity), software(seed)],
        results=[
            opened.reading,
            *findings.finding(opened, found),
            *findings.certainty(opened, found, sensitivity),
        ],
        tables=tables,
        plates=plates,
        credit=opened.source.credit,
    )


def _model(opened: Opened) -> Paragraph:
    plan, response = opened.plan, opened.plan.response
    names = joined((opened.source.label(each.name) for each in plan.predictors), _EVERY)
    text: Paragraph = [f"We fitted a {findings.MODELS[response.model]}"]
    text += [cite.COX] * (response.model == "cox")
    text += [f" of “{opened.outcome}” on {names}."]
    if any(each.reference is None for each in plan.predictors):
        text += [" Numeric predictors entered as linear terms."]
    if response.model == "cox":
        text += [" Ties were handled by Efron's method,", cite.EFRON]
        text += [" and proportional hazards were checked by a score test against the rank of time."]
        text += [cite.GRAMBSCH_THERNEAU]
        if plan.endpoint.has_competing:
            text += [" Competing events ended the time at risk, so hazards are cause-specific."]
        if response.entries is not None and (response.entries > 0).any():
            text += [" Each visit's values applied from that visit until the next."]
    if response.clusters is not None:
        text += [" Standard errors were robust to clustering within patients."]
        text += [cite.LIN_WEI if response.model == "cox" else cite.LIANG_ZEGER]
    if (response.weights < 1).any():
        text += [" Rows were weighted so that each patient counted once."]
    return [*text, " Baseline groups were compared by standardised differences.", cite.AUSTIN]


def _imputation(opened: Opened, found: Regression, sensitivity: Sensitivity) -> Paragraph:
    plan, model = opened.plan, opened.plan.response.model
    if not found.imputations:
        return ["No analysed value was missing."]
    text: Paragraph = [
        "Missing values were assumed to be missing at random, and were imputed "
        f"{len(found.imputations)} times by chained equations.",
        cite.VAN_BUUREN,
    ]
    if found.is_adaptive:
        text += [
            " That is one imputation for each percent of missing information, within limits of "
            f"{FEWEST_IMPUTATIONS} and {MOST_IMPUTATIONS}.",
            cite.WHITE_ROYSTON_WOOD,
        ]
    text += [" The imputation included every predictor and the outcome"]
    if model == "cox":
        text += [
            ", as the event indicator and the Nelson–Aalen cumulative hazard.",
            cite.WHITE_ROYSTON,
        ]
    else:
        text += ["."]
    if helpers := joined(map(opened.source.label, plan.auxiliaries), _EVERY):
        text += [f" Auxiliary variables were {helpers}."]
    rounds = ORDINARY_ROUNDS if found.method == "compatible" else ROUNDS
    text += [
        f" Each chain ran {rounds} cycles of predictive mean matching ({DONORS} donors) for "
        "numeric variables and logistic regression for categorical ones."
    ]
    if found.method == "compatible":
        text += [
            f" In {COMPATIBLE_ROUNDS} further cycles, predictors were drawn compatibly with the "
            "analysis model,",
            cite.BARTLETT,
            " with numeric ones modelled through their normal scores.",
        ]
    if plan.response.clusters is not None:
        text += [
            " Variables that were constant within patients were imputed once for each, and the "
            "others also from the patient's other rows."
        ]
    if plan.variables[-1].missing.any():
        text += [" Missing outcomes were imputed too."]
    text += [" Estimates were pooled by Rubin's rules,", cite.RUBIN]
    text += [" with Barnard–Rubin degrees of freedom,", cite.BARNARD_RUBIN]
    text += [" and compared with a complete-case analysis."]
    if sensitivity.shifted:
        text += [
            " In a delta-adjusted sensitivity analysis,",
            cite.CRO,
            f" one predictor's imputed values at a time were shifted among "
            f"{findings.worse_rows(opened)}, by up to {SHIFTS[-1]:g} standard deviations or by "
            "reassigning levels, to find where a 95% confidence interval crossed the null.",
        ]
    return text


def _flow(opened: Opened) -> Plate:
    plan, cohort = opened.plan, opened.plan.cohort
    rows, endpoint = plan.response.rows, plan.endpoint

    def having(positions: np.ndarray) -> np.ndarray:
        return np.isin(cohort.groups, cohort.groups[positions])

    is_out = ~having(rows)
    exclusions = {
        "Outcome unknown": is_out & ~having(np.flatnonzero(~np.isnan(endpoint.status))),
        "No follow-up time": is_out,
    }
    is_imputed = having(rows[~plan.is_complete])
    return flow_plate(
        cohort, exclusions, {"Complete": ~is_imputed, "With imputed values": is_imputed}
    )


def _survival(opened: Opened) -> list[Plate]:
    """Draw the curves by the first categorical predictor, or else for everyone."""
    plan, first = opened.plan, opened.plan.cohort.first_rows
    if plan.endpoint.times is None:
        return []
    groups, by = {"All": np.full(len(first), True)}, ""
    for index, each in enumerate(plan.predictors):
        if each.reference is not None and len(each.contrasts) < 6:
            codes = each.column.encode(plan.cohort.column(each.name))[first]
            levels = sorted(code for code in (each.reference, *each.contrasts) if code is not None)
            groups = {opened.level(index, code): codes == code for code in levels}
            by = f", by {opened.source.label(each.name)} where it was recorded"
            break
    figure = survival_figure(
        plan.endpoint.times[first], plan.endpoint.status[first], groups,
        time_label=plan.endpoint.time_label(opened.source.labels), width=DOUBLE_COLUMN,
    )  # fmt: skip
    return [Plate(f"“{opened.outcome}” from the first visit{by}, unadjusted.", figure)]
