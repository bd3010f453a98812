"""The host's code between launches, which has to run before them all if they are fused."""

from functools import cached_property

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import place
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.overlap import may_coincide
from gpuopt.passes.fusion.launches import acquire_of, buffer_of, only_computes, writes
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import strong_components


class Gaps:
    def __init__(self, functions: Functions):
        self.functions = functions

    def may_pass(self, op: Operation, buffers: dict[SSAValue, bool], *, of_tasks: bool) -> bool:
        """Whether the op may as well run before launches that use the buffers, and write some."""
        for inner in op.walk():
            if isinstance(inner, place.AcquireOp):
                buffer, changes = inner.buffer, inner.access.data is not place.Access.READ
                if not of_tasks and inner.space is None:  # It takes effect where it is used.
                    if inner.access.data is place.Access.WRITE:
                        return False
                    continue
            elif isinstance(inner, (memref.LoadOp, memref.StoreOp)) and acquire_of(inner):
                buffer, changes = buffer_of(inner), writes(inner)
            elif isinstance(inner, place.AllocOp) or _calculates(inner, self._calculations):
                continue
            else:
                return False
            rivals = (other for other, is_written in buffers.items() if changes or is_written)
            if any(may_coincide(buffer, other, inner) for other in rivals):
                return False
        return True

    @cached_property
    def _calculations(self) -> set[str]:
        """The functions that only compute, as do those that they call."""
        found: set[str] = set()
        for names in strong_components(self.functions.call_graph()):
            found.update(names)
            bodies = [self.functions[name].body for name in names]
            ops = (op for body in bodies for op in nested_ops(body))
            if not (all(b.blocks for b in bodies) and all(_calculates(op, found) for op in ops)):
                found.difference_update(names)
        return found


def _calculates(op: Operation, calculations: set[str]) -> bool:
    if isinstance(op, memref.LoadOp):
        return isinstance(op.memref.owner, place.TableOp)
    return callee_of(op) in calculations if isinstance(op, func.CallOp) else only_computes(op)
