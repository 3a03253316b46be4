"""Jinja2 templates for generated source and the report."""
