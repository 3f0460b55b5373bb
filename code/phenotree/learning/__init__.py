"""Statistical building blocks that several studies share."""
