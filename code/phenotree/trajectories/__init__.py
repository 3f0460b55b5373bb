"""The trajectory study: a principal tree through a cohort, and what happens along it."""
