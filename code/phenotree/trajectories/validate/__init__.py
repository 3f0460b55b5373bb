"""Whether the structure is real, stable and useful, here and in a second cohort."""
