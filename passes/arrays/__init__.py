"""Passes on functional arrays."""
