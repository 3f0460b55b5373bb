"""The shift audit: whether a site, batch or confounder flatters a model of one's own data."""
