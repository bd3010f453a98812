"""Nested parallelism on a device: a team of threads runs each iteration of the outer loop."""
