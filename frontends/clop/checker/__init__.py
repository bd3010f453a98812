"""From the syntax tree to the typed tree. Each file extends the class of the one before.

The files, in reading order:

    weak_floats  Python's floats, on top of OpenCL C's checker
    arrays       the host's variables, several indices, and `local` arrays that the host sizes
    kernels      the NDRange and `reduce!`
"""
