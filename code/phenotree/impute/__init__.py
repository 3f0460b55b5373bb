"""Imputers for mixed-type tables."""
