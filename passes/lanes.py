"""How values differ among the iterations of a loop that run in lockstep, one in each lane."""

from collections.abc import Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, ffi, place
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, is_scalar
from gpuopt.passes.effects import is_terminator
from gpuopt.passes.influence import flows, influenced, steering
from gpuopt.passes.loops import only_reads

ACCESSES = (memref.LoadOp, memref.StoreOp, ffi.LoadOp, ffi.StoreOp)
_CONTROL = (scf.IfOp, scf.ForOp, scf.WhileOp)


def is_store(op: Operation) -> bool:
    return isinstance(op, (memref.StoreOp, ffi.StoreOp))


def place_of(access: Operation) -> Sequence[SSAValue]:
    """The `memref` or address of a load or store, and then its index."""
    if isinstance(access, memref.StoreOp):
        return access.operands[1:]
    return access.operands[:2] if isinstance(access, ffi.StoreOp) else access.operands


class Lanes:
    """A value is *uniform* if all the lanes that reach its definition together agree on it."""

    def __init__(self, loop: Operation):
        self.ops = nested_ops(loop.regions[0])
        counter = loop.regions[0].block.args[0]
        self.varying = influenced([counter], (flow for op in self.ops for flow in flows(op)))
        self.consecutive: set[SSAValue] = {counter}
        """The varying values that are one more in each lane than in the lane before."""
        for op in self.ops:
            if self._only_shifts(op):
                self.consecutive.update(op.results)

    def varies(self, *values: SSAValue) -> bool:
        return not self.varying.isdisjoint(values)

    def diverges(self, op: Operation) -> bool:
        """Whether the lanes may take different ways through this op."""
        return self.varies(*steering(op))

    def scatters(self, access: Operation) -> bool:
        """Whether a load or store needs an address for each lane."""
        _, position = place_of(access)
        return position not in self.consecutive and (self.varies(position) or is_store(access))

    def obstacle(self) -> Operation | None:
        """The first op that cannot run in lanes."""
        return next((op for op in self.ops if not self._can_run(op)), None)

    def _can_run(self, op: Operation) -> bool:
        if any(self.varies(result) and not is_scalar(result.type) for result in op.results):
            return False
        if isinstance(op, ACCESSES):
            memory, *positions = place_of(op)
            moves_scalar = op.results or is_scalar(stored_by(op).type)
            return len(positions) == 1 and bool(moves_scalar) and not self.varies(memory)
        if isinstance(op, (*_CONTROL, check.ThatOp)) or is_terminator(type(op)):
            return not any(place.is_counted(type_) for type_ in op.operand_types)
        computes = op.dialect_name() in ARITHMETIC
        return computes or (only_reads(op) and not (op.regions or self.varies(*op.operands)))

    def _only_shifts(self, op: Operation) -> bool:
        moving = [operand for operand in op.operands if self.varies(operand)]
        if len(moving) != 1 or moving[0] not in self.consecutive:
            return False
        if isinstance(op, arith.IndexCastOp):
            return bit_width(op.result.type) == 64
        return isinstance(op, arith.AddiOp) or (type(op) is arith.SubiOp and op.lhs is moving[0])


def stored_by(store: Operation) -> SSAValue:
    return store.operands[0 if isinstance(store, memref.StoreOp) else -1]
