"""Detectors whose score is a formula of linear maps."""
