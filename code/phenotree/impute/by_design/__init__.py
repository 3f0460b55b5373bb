"""Values that are missing by design: a question that did not apply, or a visit after death."""
