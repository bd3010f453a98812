from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import free_values
from gpuopt.passes.effects import is_functional
from gpuopt.passes.fusion.launches import accesses_of_buffers, buffer_of, fused_kernels
from gpuopt.passes.loops import LOOPS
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
    """Returns the buffers."""
    stores: dict[SSAValue, list[Operation]] = {}
    for store in accesses_of_buffers(list(find(kernel, memref.StoreOp))):
        stores.setdefault(buffer_of(store), []).append(store)
    unread = [
        buffer
        for buffer in stores
        if (loads := readers.get(buffer)) is not None
        if not any(_may_follow(load, kernel, buffer) for load in loads)
    ]
    for buffer in unread:
        assert isinstance(buffer.owner, Operation)
        remark(buffer.owner, "a fused kernel keeps this buffer's elements in registers")
        for store in stores[buffer]:
            erase(store)
    return unread


def _may_follow(load: Operation, kernel: Operation, buffer: SSAValue) -> bool:
    """Whether the load may run after or in the kernel, on the same buffer."""
    if kernel.is_ancestor(load):
        return True
    for condition, _ in _branches(kernel) & {(c, not t) for c, t in _branches(load)}:
        if _is_lasting(condition, buffer):
            return False
    for op in _outwards(kernel):
        if op.parent is not None and (other := op.parent.find_ancestor_op_in_block(load)):
            repeats = (
                loop for loop in _outwards(op) if isinstance(loop, LOOPS) and loop is not kernel
            )
            is_earlier = other is not op and other.is_before_in_block(op)
            return not is_earlier or any(not defined_in(buffer, loop) for loop in repeats)
    return True


def _outwards(op: Operation | None) -> Iterator[Operation]:
    while op is not None:
        yield op
        op = op.parent_op()


def _branches(op: Operation) -> set[tuple[SSAValue, bool]]:
    """The conditions around an op, with the values that they have there."""
    return {
        (choice.cond, inner.parent_region() is choice.true_region)
        for inner in _outwards(op)
        if isinstance(choice := inner.parent_op(), scf.IfOp)
    }


def _is_lasting(condition: SSAValue, buffer: SSAValue) -> bool:
    """Whether it has one value for as long as the buffer lives."""
    pending, seen = [condition], {condition}
    for value in pending:
        op = value.owner
        home = op if isinstance(op, Operation) else op.first_op
        loops = (loop for loop in _outwards(home) if isinstance(loop, LOOPS) and loop is not op)
        if all(defined_in(buffer, loop) for loop in loops):
            continue
        if not (isinstance(op, Operation) and not op.regions and is_functional(type(op))):
            return False
        pending += [operand for operand in op.operands if operand not in seen]
        seen.update(op.operands)
    return True


def _drop_ranges(task: par.TaskOp, buffers: list[SSAValue]) -> None:
    unused = set(buffers).difference(free_values(task.body))
    ranges = [r for r in task.ranges if r.buffer not in unused]
    smaller = Builder.before(task).insert(par.TaskOp(ranges, take_region(task, task.body)))
    smaller.attributes.update(task.attributes)
    erase(task)
