"""The labels that analysts have given."""
