"""Importing this fills the table of built-in functions."""

from gpuopt.frontends.dfssl import buffers, kernels, maps, maths, python, sequences, spans, tasks

__all__ = ["buffers", "kernels", "maps", "maths", "python", "sequences", "spans", "tasks"]
