"""The trajectory study as a manuscript."""

import numpy as np

from phenotree.geometry.subtypes.search import ALPHA_EACH, ALPHA_OVERALL, REPLICATED
from phenotree.manuscript import references as cite
from phenotree.manuscript.contents import DOUBLE_COLUMN, Manuscript, Paragraph, Plate, Table
from phenotree.manuscript.flow import flow_plate
from phenotree.manuscript.standard import baseline, software
from phenotree.report.wording import counted, joined
from phenotree.trajectories import narrative, plots
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.study import Assessment, Progress
from phenotree.trajectories.validate.structure import NO_STRUCTURE

_MOST_NAMED = 40


def manuscript(progress: Progress, assessment: Assessment) -> Manuscript:
    """A cohort without structure gets no groups, since any would be arbitrary."""
    cohort, has_groups = progress.cohort(), assessment.verdict != NO_STRUCTURE
    names = {s: f"{cohort.part.capitalize()} {s}" for s in cohort.segment_names}
    groups = dict(zip(names.values(), cohort.by_segment, strict=True)) if has_groups else {}
    tables = [baseline(narrative.baseline_table(cohort, groups))]
    everyone = {"Without structure": np.full(len(cohort), True)}
    plates = [flow_plate(cohort.data, {}, groups or everyone, kept="Placed by the model")]
    if has_groups:
        note = "Replication is a Jaccard index, from 0 to 1." * cohort.has_subtypes
        tables.append(Table(f"The {cohort.part}s", narrative.segment_table(cohort), note))
        draw = plots.subtype_overview if cohort.has_subtypes else plots.metro_map
        plates.append(Plate(narrative.map_caption(cohort), draw(cohort)))
    if has_groups and cohort.survival:
        title = f"Time to the event, by {cohort.part}"
        tables.append(Table(title, narrative.cox_table(cohort), narrative.hazard_note(cohort)))
        curves = plots.survival_by_segment(cohort, DOUBLE_COLUMN)
        plates.append(Plate(f"Time to the event. {narrative.survival_caption(cohort)}", curves))
    if len(assessment.areas):
        title = "Prediction of the outcome in held-out patients"
        tables.append(Table(title, narrative.prediction_table(assessment.areas)))
    return Manuscript(
        title=f"Subtypes and trajectories in {counted(cohort.data.n_patients, 'patient')}",
        methods=[
            _preparation(cohort),
            _structure(cohort, assessment),
            _description(cohort, assessment),
            software(cohort.model.random_state),
        ],
        results=[
            f"{progress.reading()} {narrative.removed_rows(progress)}".strip(),
            *narrative.map_finding(cohort, assessment),
            *narrative.certainty(cohort, assessment),
            narrative.leak_warning(progress),
        ],
        tables=tables,
        plates=plates,
        credit=progress.source.credit,
    )


def _preparation(cohort: PlacedCohort) -> Paragraph:
    model = cohort.model
    names = model.screening_.schema.names
    text: Paragraph = [
        f"The analysis used {counted(len(names), 'variable')}: "
        f"{joined(map(cohort.label, names), _MOST_NAMED)}. Variables with more than "
        f"{model.max_column_missing:.0%} of values missing were left out. Records lacking more "
        f"than {model.max_row_missing:.0%} of the variables did not shape the model, and were "
        "placed on it afterwards. Variables of mixed types were scored on a common scale,",
        cite.GOLOVENKIN,
        f" and missing values were singly imputed (method “{model.imputer}”) only to place "
        "patients.",
    ]
    if covariates := joined((cohort.label(each.name) for each in cohort.covariates), _MOST_NAMED):
        text += [f" Every variable was first adjusted for {covariates}."]
    if model.reference:
        normal = joined(
            f"{cohort.label(name)} = {level}" for name, level in model.reference.items()
        )
        text += [f" Records with {normal} defined normal."]
    if model.outcomes_in_tree or model.guide:
        text += [" The outcome took part in the fit, so differences in it are descriptive."]
    elif cohort.outcomes:
        text += [" Outcomes were not among the variables."]
    return text


def _structure(cohort: PlacedCohort, assessment: Assessment) -> Paragraph:
    model, text = cohort.model, list[str | cite.Reference]()
    if model.n_nodes is None and model.topology is None:
        text += [
            "Subtypes were proposed by a Student-t mixture with one shared covariance,",
            cite.PEEL_MCLACHLAN,
            " fitted to principal components. Components that ran smoothly into one another were "
            "joined. A mixture was then grown in each half of the patients and judged on the "
            "other, against null tables from a Student-t copula with the cohort's own marginals, "
            f"correlations and missing values. A subtype needed p ≤ {ALPHA_OVERALL:g} overall, "
            f"p ≤ {ALPHA_EACH:g} of its own, and a Jaccard index of {REPLICATED:g} between halves.",
        ]
    else:
        text += [f"The shape was set in advance (“{model.topology or 'tree'}”)."]
    if not cohort.has_subtypes:
        nodes = len(cohort.routes.skeleton.nodes)
        text += [f" An elastic principal graph of {nodes} nodes was fitted.", cite.ALBERGANTE]
    if len(cohort.by_trajectory):
        text += [" Pseudotime was the distance along the graph from its root."]
    if assessment.test:
        nulls = len(assessment.test.null_gradients)
        text += [f" Dependence between the variables was tested against {nulls} null tables."]
    return text


def _description(cohort: PlacedCohort, assessment: Assessment) -> Paragraph:
    if assessment.verdict == NO_STRUCTURE:
        return ["No structure was found, so no groups were compared."]
    text: Paragraph = [
        f"{cohort.part.capitalize()}s were described from observed values, and compared at each "
        "patient's first visit by standardised differences.",
        cite.AUSTIN,
    ]
    if endpoint := cohort.survival:
        curves, hazards = (
            ("Aalen–Johansen", "cause-specific hazard ratios")
            if endpoint.has_competing
            else ("Kaplan–Meier", "hazard ratios")
        )
        text += [f" Time to the event was summarised by {curves} curves, and by {hazards} from "]
        text += ["Cox's model", cite.COX, " with Efron's ties.", cite.EFRON]
        text += [" Proportional hazards were checked by a score test.", cite.GRAMBSCH_THERNEAU]
    if len(assessment.areas):
        text += [" Prediction of the outcome was cross-validated by patient."]
    return text
