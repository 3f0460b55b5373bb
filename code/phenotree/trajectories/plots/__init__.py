"""The figures of the trajectory study. None shows a single patient."""
