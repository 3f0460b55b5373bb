"""The trajectory study in words and tables, for readers. None holds a single patient."""
