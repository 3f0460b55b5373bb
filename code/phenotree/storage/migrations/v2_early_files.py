"""Format 1 had no schemas, so its earliest files hold a field that nothing came to read."""

from phenotree.storage.migrations import Step

step = Step()
step.drop("MetaLearner", "n_people_")
