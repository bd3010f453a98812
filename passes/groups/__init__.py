"""Passes on work-groups."""
