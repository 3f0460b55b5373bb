"""Polygenic risk from genotypes: scores, and a stack of experts, in one cohort or across many."""

from phenotree.core.imports import on_first_use

_HOMES: dict[str, str | None] = {
    "GenotypeSet": "io.genotype_set",
    "Filters": "quality.filters",
    "MetaLearner": "stack.model",
    "RepositoryStack": "stack.repositories",
    "Study": "study",
    "association_scan": "scoring.association",
    "clump": "scoring.clumping",
    "evaluate": "stack.evaluation",
    "narrative": None,
    "plots": None,
    "polygenic_score": "scoring.polygenic",
    "polygenic_scores": "scoring.catalog",
    "read_cohort": "io.reading",
    "read_gwas": "io.gwas",
    "simulate_genotypes": "simulation",
    "simulate_status": "simulation",
    "snp_quality": "quality.filters",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
