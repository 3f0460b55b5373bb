"""Polygenic risk."""
