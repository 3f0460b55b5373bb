"""The simulated experiments on confounding, selection and batch effects."""
