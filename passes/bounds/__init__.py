"""Proving bounds on the integers of a parallel op, so that its checks and wraps can go."""
