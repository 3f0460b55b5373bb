"""The causal experiments and the shift audit in words and tables, for readers."""
