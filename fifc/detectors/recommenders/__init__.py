"""Detectors that expect a value for each pair of a user and an item."""
