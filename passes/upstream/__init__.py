"""Taking upstream MLIR to the shared dialects.

Ops are matched by name, since importing the classes of their dialects would slow every start.
"""
