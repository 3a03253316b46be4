"""Deciding what each column holds, and whether it is a feature."""
