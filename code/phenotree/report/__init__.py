"""What notebooks show and write: figures, tables and findings."""
