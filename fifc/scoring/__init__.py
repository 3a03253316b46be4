"""The decision that a model makes: its program, guards, cut-off and reasons."""
