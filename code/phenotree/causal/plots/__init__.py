"""The figures of the causal experiments and of the shift audit."""
