"""Passes on work-groups and wavefronts."""
