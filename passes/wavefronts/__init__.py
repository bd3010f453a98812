"""Passes on wavefronts."""
