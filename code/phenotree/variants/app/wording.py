"""An answer in words, the same on the command line, in a notebook and on the dashboard."""

from collections.abc import Mapping
from typing import Any

from phenotree.report.wording import counted, number, percent
from phenotree.variants.app.batch import FAILED
from phenotree.variants.app.lookup import Answer
from phenotree.variants.io.builds import SIMULATED
from phenotree.variants.io.columns import variant_name
from phenotree.variants.io.genotypes import NO_GENOTYPE, NOT_CARRIED
from phenotree.variants.io.terms import plain_term
from phenotree.variants.model.predictor import Predictor

RESEARCH_ONLY = "For research, not for diagnosis."
_ANNOTATIONS = {
    "gene": "Gene",
    "transcript": "Transcript",
    "hgvs_c": "Name on the transcript",
    "hgvs_p": "Name on the protein",
    "rsid": "dbSNP",
    "protein_pos": "Residue",
    "protein_length": "Protein length",
    "splice_distance": "Bases from a splice site (negative in an exon)",
    "phylop": "phyloP",
    "phastcons": "phastCons",
    "gerp": "GERP++",
    "ccr_pct": "CCR percentile",
    "loeuf": "LOEUF",
    "pli": "pLI",
    "mis_z": "Missense Z",
    "syn_z": "Synonymous Z",
    "spliceai_ag": "SpliceAI acceptor gain",
    "spliceai_al": "SpliceAI acceptor loss",
    "spliceai_dg": "SpliceAI donor gain",
    "spliceai_dl": "SpliceAI donor loss",
    "gnomad_af": "gnomAD frequency",
    "gnomad_ac": "gnomAD allele count",
    "gnomad_an": "gnomAD allele number",
    "gnomad_nhomalt": "gnomAD homozygotes",
    "cadd_phred": "CADD",
    "revel": "REVEL",
    "alphamissense": "AlphaMissense",
    "mpc": "MPC",
    "sift": "SIFT",
    "polyphen": "PolyPhen",
}


def simulation_notice(*builds: str | None) -> str:
    return "These data are simulated: no gene or variant here is real." * (SIMULATED in builds)


def model_notice(predictor: Predictor | None) -> str:
    return (
        "This model is in format 1, so no held-out genes checked its calls, and a prior alone can "
        "make them. Train it again with: phenotree variants train"
    ) * bool(predictor and not predictor.checks_calls)


def status_note(statuses: Mapping[str, int]) -> str:
    """Say how many alleles are not a sample's sound calls, apart from those that were skipped."""
    wordings = {
        NOT_CARRIED: "that no sample carries, and that are not answered",
        FAILED: "that failed a filter",
        NO_GENOTYPE: "with no genotype",
    }
    counts = [f"{statuses[name]:,} {text}" for name, text in wordings.items() if statuses.get(name)]
    return f"The column status marks alleles: {'; '.join(counts)}." if counts else ""


def skipped_note(skipped: Mapping[str, int]) -> str:
    counts = "; ".join(f"{count:,} where {reason}" for reason, count in skipped.items())
    return f"Skipped {counted(sum(skipped.values()), 'allele')}: {counts}." if skipped else ""


def headline(answer: Answer) -> str:
    name = variant_name(answer.variant)
    if "hgvs_c" in answer.variant:
        words = (answer.variant.get(part) for part in ("gene", "hgvs_c", "hgvs_p"))
        name += f" ({' '.join(word[:60] for word in words if word)})"
    if "label" in answer.variant:
        return f"{name} is known: {_significance(answer.variant)}"
    known = (
        f"is known: {_significance(answer.variant)}" if answer.is_known else "is not in the store"
    )
    call = (answer.prediction or {}).get("call")
    return f"{name} {known}. " + (f"Prediction: {call}" if call else "No prediction")


def sections(answer: Answer) -> dict[str, dict[str, str]]:
    """Return the parts of an answer that have content, each as labels and their values."""
    variant = answer.variant
    parts = {
        "Record": _record(variant) if answer.is_known else {},
        "Prediction": _prediction(answer.prediction or {}),
        "Classified in the same codon": _same_codon(answer),
        "Annotations": _annotations(variant),
    }
    return {title: rows for title, rows in parts.items() if rows}


def _same_codon(answer: Answer) -> dict[str, str]:
    parts = (text.removesuffix(")").partition(" (") for text in answer.same_codon)
    return {name: verdict for name, _, verdict in parts}


def _significance(variant: dict[str, Any]) -> str:
    labels = {1: "pathogenic", 0: "benign", None: "not classified"}
    return variant.get("significance", labels[variant.get("label")])


def _record(variant: dict[str, Any]) -> dict[str, str]:
    names = {"stars": "Review stars (of 4)", "clinvar_id": "ClinVar ID", "condition": "Conditions"}
    return {"Classification": _significance(variant)} | _labelled(variant, names)


def _prediction(prediction: dict[str, Any]) -> dict[str, str]:
    if "call" not in prediction:
        return {"Why there is none": prediction["reasons"]} if prediction else {}
    chance = prediction["probability"]
    shown = "over 99%" if chance > 0.99 else "under 0.1%" if chance < 0.001 else percent(chance)
    return {
        "Call": prediction["call"],
        **_labelled(prediction, {"note": "Why no call"}),
        "Probability of pathogenic": f"{shown}, given a prior of {100 * prediction['prior']:.3g}%",
        "Likelihood ratio": number(prediction["likelihood_ratio"]),
        **_labelled(prediction, {"evidence": "PP3/BP4", "reasons": "Reasons"}),
        "Model": f"{prediction['model']}, trained on variants of which "
        f"{percent(prediction['training_prevalence'])} were pathogenic",
    }


def _annotations(variant: dict[str, Any]) -> dict[str, str]:
    rows = {}
    if "consequence" in variant:
        terms = variant.get("terms", variant["consequence"]).split("&")
        rows["Consequence"] = ", ".join(map(plain_term, terms))
    if {"aa_ref", "aa_alt"} <= variant.keys():
        rows["Amino acid"] = f"{variant['aa_ref']} to {variant['aa_alt']}"
    rows |= _labelled(variant, _ANNOTATIONS)
    frequency = {None: "not known: no gnomAD data here", 0: "absent from gnomAD"}
    if variant.get("gnomad_af") in frequency:
        rows["gnomAD frequency"] = frequency[variant.get("gnomad_af")]
    return rows


def _labelled(values: dict[str, Any], labels: dict[str, str]) -> dict[str, str]:
    return {label: _text(values[name]) for name, label in labels.items() if name in values}


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("|", "; ")
    return f"{value:,.0f}" if value == round(value) else number(value)
