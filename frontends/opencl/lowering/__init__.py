"""From the typed tree to `par.groups`. Calls are inlined.

The files, in reading order:

    state              scalars, vectors and small structs, which are SSA values
    storage, accesses  all else, which lies in arrays
    addresses          pointers, each an offset into one of those
    identities         comparing those that come from different parameters
    places             reading and writing either kind
    expressions        with `operators`; `constants` evaluates those that the checker needs
    loops              with `counting`; it extends the class of `expressions`
    statements         it extends the class of `loops`
    launch             a kernel's body in its groups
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
