"""Columns know survey codes and durations, and imputers know what is missing by design."""

from phenotree.storage.migrations import Step

step = Step()
step.add("Column", missing_codes=(), is_duration=False)
for name in ("Boosted", "Constant", "Gaussian", "KNN", "MICE", "MissForest", "PPCA", "SVD"):
    step.add(f"{name}Imputer", impute_skipped=False)
    step.add(f"{name}Imputer", if_has="schema_", skips_=[])
