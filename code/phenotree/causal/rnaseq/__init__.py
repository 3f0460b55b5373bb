"""Read counts: batch correction and differential expression."""
