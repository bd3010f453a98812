"""OpenCL C's built-in functions, against PoCL compiling the same source.

A short run calls each function on some of its types. With `GPUOPT_ALL_OVERLOADS` set, it calls each
on all of its element types, as scalars and as vectors.
"""
