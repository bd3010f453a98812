"""How values differ among the iterations of a loop that run in lockstep, one in each lane."""

from functools import cached_property

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, llvmx, par, place
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, is_scalar
from gpuopt.passes.analysis.accesses import ACCESSES, bytes_of, is_store, place_of, stored_by
from gpuopt.passes.analysis.bundles import Bundle, bundles_in
from gpuopt.passes.analysis.effects import is_terminator, only_reads
from gpuopt.passes.analysis.influence import flows, influenced, may_wait, steering
from gpuopt.passes.analysis.strides import Strides
from gpuopt.passes.rewriting import users

_CONTROL = (scf.IfOp, scf.ForOp, scf.WhileOp)
MOST_BITS_DIVIDED = 32
"""Of the integers that can be divided as vectors."""
_LONGEST_GAP = 4
"""The stride up to which it pays to move a whole span of memory and pick from that."""
_LONGEST_BUNDLE = 8
_MOST_PRIVATE_BYTES = 2048


def is_narrow(access: Operation) -> bool:
    """Whether its position is sure to fit in 32 bits."""
    type_ = place_of(access)[0].type
    if isinstance(type_, MemRefType) and type_.has_static_shape():
        return type_.element_count() < 2**31
    return llvmx.NARROW in access.attributes


class Lanes:
    """A value is *uniform* if all the lanes that reach its definition together agree on it."""

    def __init__(self, loop: Operation, counter: SSAValue | None = None):
        self.counter = counter or loop.regions[0].block.args[0]
        self.loop, self.ops = loop, nested_ops(loop.regions[0])
        self.of_items = llvmx.ITEMS in loop.attributes
        arrays = [op for op in self.ops if isinstance(op, memref.AllocaOp)]
        are_small = self.of_items and sum(map(bytes_of, arrays)) <= _MOST_PRIVATE_BYTES
        self.private: set[SSAValue] = {
            op.results[0] for op in arrays if are_small and _is_plain(op.memref)
        }
        """The arrays of which each lane has a copy."""
        own: list[Operation] = [op for op in self.ops if isinstance(op, par.UpdateOp)]
        own += (user for array in self.private for user in users(array))
        seeds = [self.counter, *(result for op in own for result in op.results)]
        self.varying = influenced(seeds, (flow for op in self.ops for flow in flows(op)))

    @cached_property
    def strides(self) -> Strides:
        loads = (op for op in self.ops if self.of_items and isinstance(op, memref.LoadOp))
        saved = (op.res for op in loads if llvmx.SAVED in op.attributes)
        return Strides(self.loop.regions[0], self.counter, self.varying, saved)

    @cached_property
    def bundles(self) -> dict[Operation, Bundle]:
        def longest(memory: SSAValue, position: SSAValue) -> int:
            stride = 0 if memory in self.private else self.strides.of(position)
            return _LONGEST_BUNDLE if stride is None else min(abs(stride), _LONGEST_BUNDLE)

        regions = (region for op in (self.loop, *self.ops) for region in op.regions)
        found = (b for r in regions for block in r.blocks for b in bundles_in(block, longest))
        return {op: bundle for bundle in found for op in bundle.offsets}

    def varies(self, *values: SSAValue) -> bool:
        return not self.varying.isdisjoint(values)

    def diverges(self, op: Operation) -> bool:
        """Whether the lanes may take different ways through this op."""
        return self.varies(*steering(op))

    def scatters(self, access: Operation) -> bool:
        """Whether a load or store needs an address for each lane."""
        memory, position = place_of(access)
        if memory in self.private:
            return self.varies(position)
        stride = self.strides.of(position)
        if stride == 0:
            return is_store(access) and self.varies(*access.operands)
        length = bundle.length if (bundle := self.bundles.get(access)) else 1
        return stride is None or not length <= abs(stride) <= max(_LONGEST_GAP, length)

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
        if isinstance(op, par.UpdateOp):
            return self._may_take_turns(op)
        if isinstance(op, memref.AllocaOp):
            return op.memref in self.private
        computes = op.dialect_name() in ARITHMETIC
        return computes or (only_reads(op) and not (op.regions or self.varies(*op.operands)))

    def _may_take_turns(self, update: par.UpdateOp) -> bool:
        """A lane that spins on an update might wait for another lane, which waits for it."""
        around = (op for op in self.ops if isinstance(op, scf.WhileOp) and op.is_ancestor(update))
        may_spin = update.old.uses and any(map(may_wait, around))
        is_plain = update.value.type != i1 and not self.varies(update.memory)
        return self.of_items and is_plain and not may_spin


def _is_plain(array: SSAValue) -> bool:
    return place.element_of(array) != i1 and all(type(use) in ACCESSES for use in users(array))
