"""Learn pathogenicity from annotations, and evaluate it on unseen genes."""
