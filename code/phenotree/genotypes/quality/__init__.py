"""Quality control of SNPs and samples, and their ancestry."""
