"""A table interpreted once, into patients, visits, variables and outcomes on one timeline."""

from phenotree.tables.cohort.follow_up import Endpoint, FollowUp
from phenotree.tables.cohort.reading import Cohort

__all__ = ["Cohort", "Endpoint", "FollowUp"]
