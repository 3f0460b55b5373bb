"""From a cohort's variables to a rooted tree."""
