"""Stacks of experts on genotypes, in one cohort or across repositories."""
