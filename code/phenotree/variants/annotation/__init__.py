"""Annotate variants from local sources, and store them."""
