"""From the checked tree to `par.groups`.

Calls are inlined. Scalars, vectors and small structs become SSA values (`state`). All else lies in
arrays (`storage`, `accesses`), and a pointer is an offset into one of them (`addresses`). `places`
reads and writes either kind.

`expressions`, `loops` and `statements` each extend the class of the one before, and `launch` puts a
kernel's body into its groups.
"""

from gpuopt.frontends.opencl.lowering.addresses import Usage
from gpuopt.frontends.opencl.lowering.launch import (
    Argument,
    Buffer,
    Grid,
    Item,
    launch,
    tells_groups,
    usage,
)
from gpuopt.frontends.opencl.lowering.statements import Lowering

__all__ = [
    "Argument",
    "Buffer",
    "Grid",
    "Item",
    "Lowering",
    "Usage",
    "launch",
    "tells_groups",
    "usage",
]
