"""The comparison study: which way of handling gaps predicts a label best."""
