"""Elastic principal trees on plain arrays."""
