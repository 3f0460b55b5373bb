"""The papermill driver: study files in, executed notebooks and HTML out."""
