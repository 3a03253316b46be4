"""How good a model is, and whether new data still looks like the old."""
