"""Multiple imputation for inference: every draw carries the uncertainty of its model too."""
