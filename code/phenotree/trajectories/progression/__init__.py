"""How patients move from one visit to the next."""
