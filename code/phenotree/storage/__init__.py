"""Atomic writes and the saved-model format."""
