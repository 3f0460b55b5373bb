"""From a VCF or a table of scores to one row an allele."""
