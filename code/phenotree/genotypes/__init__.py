"""Polygenic risk from PLINK files: a stack of experts, in one cohort or across many."""

from phenotree.imports import on_first_use

_HOMES = {
    "Cohort": "cohort",
    "Filters": "quality",
    "MetaLearner": "model",
    "RepositoryStack": "repositories",
    "association_scan": "association",
    "clump": "clumping",
    "evaluate": "evaluation",
    "polygenic_score": "scoring",
    "read_cohort": "cohort",
    "read_gwas": "gwas",
    "simulate_genotypes": "simulation",
    "simulate_status": "simulation",
    "snp_quality": "quality",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
