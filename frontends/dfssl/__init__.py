"""DFSSL: Python functions, staged."""
