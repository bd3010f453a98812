"""The limits on a program. Below them, compile time grows linearly."""

MAX_SOURCE_BYTES = 2 * 1024 * 1024

MAX_NESTING = 256
"""Levels of nesting. A flat chain of operators is not nesting."""

MAX_INSTANTIATION_DEPTH = 64
"""Levels of generic instantiation, or of imports."""

MAX_RANK = 64
"""Dimensions of an entry point's argument or result. It is NumPy's limit, and the C core's."""
