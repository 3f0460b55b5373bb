"""From summary statistics to a polygenic score: align, clump and sum."""
