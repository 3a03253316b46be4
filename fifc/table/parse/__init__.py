"""Reading cells as numbers, times and text."""
