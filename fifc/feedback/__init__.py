"""Labels: keeping them, asking for them, and carrying them to a new model."""
