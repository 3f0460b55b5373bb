"""From any name of a variant to its position and alleles."""
