"""An array that lies partly in a written one is read as it was at the start.

The items of an NDRange run in any order, so that is an answer that sharing the memory could give
too, unless a read is bound to come after a write.
"""

from collections.abc import Mapping

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.frontends.clop.captures import Capture
from gpuopt.support.errors import CompileError

_READS = (memref.LoadOp, simt.LoadOp)
_IN_ORDER = (scf.ForOp, scf.WhileOp, par.WavefrontOp)


def require_no_late_read(kernel: Operation, memories: Mapping[Capture, SSAValue]) -> None:
    places = {op: number for number, op in enumerate([kernel, *nested_ops(kernel)])}
    for read, memory in memories.items():
        for written in read.overlaps:
            writes = (op for op in _accesses(memories[written]) if not isinstance(op, _READS))
            first = min((places.get(_earliest(op), 0) for op in writes), default=len(places))
            for op in _accesses(memory):
                if places.get(op, 0) > first:
                    message = (
                        f"'{read.name}' overlaps '{written.name}', which may have been written by "
                        "now; index one array, or make one of them a copy"
                    )
                    raise CompileError(message, position_of(op))


def _accesses(memory: SSAValue) -> list[Operation]:
    users = [use.operation for use in memory.uses]
    return [
        access
        for op in users
        for access in (_accesses(op.result) if isinstance(op, place.WindowOp) else [op])
    ]


def _earliest(op: Operation) -> Operation:
    """The outermost loop that runs it in order, if there is any."""
    found, parent = op, op.parent_op()
    while parent is not None:
        found, parent = parent if isinstance(parent, _IN_ORDER) else found, parent.parent_op()
    return found
