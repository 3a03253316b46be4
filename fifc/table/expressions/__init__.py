"""Formulas over the columns of a row."""
