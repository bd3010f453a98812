"""From the typed tree to IR.

The files, in reading order:

    functions    functions that are known while compiling
    instances    a generic binding, once for each choice of types
    matching     literals and patterns
    expressions  all else
"""
