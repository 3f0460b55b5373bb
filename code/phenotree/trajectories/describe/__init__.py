"""What the patients are like in each part of the structure."""
