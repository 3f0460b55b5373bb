"""Subtypes in plain arrays: a mixture proposes them, a null and two halves judge them."""
