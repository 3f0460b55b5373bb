"""The pool of learners for yes/no labels. Each takes scaled, complete rows."""
