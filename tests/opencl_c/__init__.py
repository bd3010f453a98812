"""OpenCL C on every device, against PoCL compiling the same source.

pocl        the reference, and recordings of its results for machines that lack it
hosts       our side of a comparison
builtins/   every built-in function
meaning/    expressions, statements and types, in probes
corpus/     whole kernels, and launching
"""
