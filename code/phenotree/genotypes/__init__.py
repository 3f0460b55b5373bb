"""Polygenic risk from PLINK files: a stack of experts, in one cohort or across many."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "Cohort": "io.cohort",
    "Filters": "quality.filters",
    "MetaLearner": "stack.model",
    "RepositoryStack": "stack.repositories",
    "association_scan": "scoring.association",
    "clump": "scoring.clumping",
    "evaluate": "stack.evaluation",
    "polygenic_score": "scoring.polygenic",
    "read_cohort": "io.cohort",
    "read_gwas": "io.gwas",
    "simulate_genotypes": "simulation",
    "simulate_status": "simulation",
    "snp_quality": "quality.filters",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
