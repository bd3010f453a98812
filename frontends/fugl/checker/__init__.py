"""From the syntax tree to the typed tree.

The files, in reading order:

    annotations  the types that a program writes, and its records
    coercion     implicit casts
    operators    the types of operators
    generics     what type variables stand for in a call
    calls        the types of calls
    program      an instance of each function for each use
    expressions  the body of one instance
    kernels      what only the host, or only a kernel, may do
"""
