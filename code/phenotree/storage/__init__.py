"""Atomic writes, where a study's files go, and saved models with their schemas and migrations."""
