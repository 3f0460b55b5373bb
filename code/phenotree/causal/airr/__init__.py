"""Adaptive immune receptor repertoires: read, simulate and encode them."""
