"""Asking an analyst about rows, and learning from the answers."""
