"""From a baked program to source code and a built scorer."""
