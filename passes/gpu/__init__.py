"""Parallel loops to kernels."""
