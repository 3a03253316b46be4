"""Expressions over the columns of a row: the tree, its evaluator, and the parser of formulas."""
