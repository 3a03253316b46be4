"""Access and proxy logs, as tables of requests."""
