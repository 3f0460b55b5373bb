"""Read genotypes (PLINK 1, PLINK 2, VCF and BCF), phenotypes and summary statistics."""
