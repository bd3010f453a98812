"""Parallel loops to chunks on CPU threads."""
