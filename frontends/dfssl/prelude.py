"""Importing this fills the table of built-in functions."""

from gpuopt.frontends.dfssl import (
    buffers,
    c_calls,
    files,
    kernels,
    maps,
    maths,
    printing,
    python,
    randomness,
    ranges,
    reductions,
    sequences,
    spans,
    tasks,
)

__all__ = [
    "buffers",
    "c_calls",
    "files",
    "kernels",
    "maps",
    "maths",
    "printing",
    "python",
    "randomness",
    "ranges",
    "reductions",
    "sequences",
    "spans",
    "tasks",
]
