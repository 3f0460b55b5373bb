"""Read PLINK files, phenotypes and GWAS summary statistics."""
