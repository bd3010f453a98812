from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import free_values, outwards
from gpuopt.passes.analysis.effects import is_functional
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.fusion.launches import accesses_of_buffers, buffer_of, fused_kernels
from gpuopt.passes.rewriting import defined_in, erase, find, remark, take_region, users
from gpuopt.passes.scalar.simplify import simplify

_Readers: TypeAlias = dict[SSAValue, list[Operation] | None]


@dataclass(frozen=True)
class DropTemporaries(ModulePass):
    """Do not store, in a fused kernel, to a new buffer that nothing can read afterwards.

    The unfused kernels may still use it, if the test between the two is the same for as long as the
    buffer lives. A buffer takes no memory until it is acquired.

        %t = place.alloc zeroed %n
        par.task (readwrite %t[...], ...) { par.groups { ...  memref.store %x, %in_t[%i] } }

    becomes

        par.task (...) { par.groups { ... } }
    """

    name = "drop-temporaries"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function, kernels in fused_kernels(op).items():
            allocs = find(function, place.AllocOp)
            readers: _Readers = {alloc.result: _readers(alloc) for alloc in allocs}
            dropped = {kernel: _drop_stores(kernel, readers) for kernel in kernels}
            simplify(function)
            for kernel, buffers in dropped.items():
                if buffers and isinstance(task := kernel.parent_op(), par.TaskOp):
                    _drop_ranges(task, buffers)
            simplify(function)


def _readers(alloc: place.AllocOp) -> list[Operation] | None:
    """None if the buffer is passed on."""
    loads: list[Operation] = []
    pending = users(alloc.result)
    for op in pending:
        if isinstance(op, (place.AcquireOp, place.WindowOp)):
            pending += users(op.result)
        elif isinstance(op, (memref.LoadOp, par.UpdateOp, place.PeekOp)):
            loads.append(op)
        elif not isinstance(op, (memref.StoreOp, par.TaskOp, place.LengthOp)):
            return None
    return loads


def _drop_stores(kernel: Operation, readers: _Readers) -> list[SSAValue]:
    """Returns the buffers that it no longer writes."""
    is_written: dict[SSAValue, bool] = {}
    for store in accesses_of_buffers(list(find(kernel, memref.StoreOp))):
        loads, life = readers.get(buffer := buffer_of(store)), _Life(buffer, kernel)
        is_needed = loads is None or any(life.may_follow(load, store) for load in loads)
        is_written[buffer] = is_needed or is_written.get(buffer, False)
        if not is_needed:
            erase(store)
    spared = [buffer for buffer, stays in is_written.items() if not stays]
    for alloc in (buffer.owner for buffer in spared):
        assert isinstance(alloc, Operation)
        remark(alloc, "a fused kernel keeps this buffer's elements in registers")
    return spared


class _Life(NamedTuple):
    """That of a buffer, as one item of a kernel sees it. No other item reads what it stores."""

    buffer: SSAValue
    kernel: Operation

    def may_follow(self, load: Operation, store: Operation) -> bool:
        opposite = _branches(store) & {(c, not taken) for c, taken in _branches(load)}
        if any(self._is_lasting(condition) for condition, _ in opposite):
            return False
        for op in outwards(store):
            if op.parent is not None and (other := op.parent.find_ancestor_op_in_block(load)):
                return other is op or op.is_before_in_block(other) or self._repeats(op.parent)
        return True

    def _repeats(self, block: Block | None) -> bool:
        around = outwards(block.parent_op() if block else None)
        loops = (op for op in around if isinstance(op, LOOPS) and op is not self.kernel)
        return not all(defined_in(self.buffer, loop) for loop in loops)

    def _is_lasting(self, condition: SSAValue) -> bool:
        """Whether it has one value throughout."""
        pending, seen = [condition], {condition}
        for op in (value.owner for value in pending):
            if self._repeats(op if isinstance(op, Block) else op.parent):
                if isinstance(op, Block) or op.regions or not is_functional(type(op)):
                    return False
                pending += [operand for operand in op.operands if operand not in seen]
                seen.update(op.operands)
        return True


def _branches(op: Operation) -> set[tuple[SSAValue, bool]]:
    """The conditions around an op, with the values that they have there."""
    return {
        (choice.cond, inner.parent_region() is choice.true_region)
        for inner in outwards(op)
        if isinstance(choice := inner.parent_op(), scf.IfOp)
    }


def _drop_ranges(task: par.TaskOp, buffers: list[SSAValue]) -> None:
    unused = set(buffers).difference(free_values(task.body))
    ranges = [r for r in task.ranges if r.buffer not in unused]
    smaller = Builder.before(task).insert(par.TaskOp(ranges, take_region(task, task.body)))
    smaller.attributes.update(task.attributes)
    erase(task)
