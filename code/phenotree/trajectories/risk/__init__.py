"""Risk from all the variables: an additive model, calibrated on held-out patients."""
