"""What every layer needs: errors, limits, seeds, effort, and the one parallel map."""
