"""Hywar."""
