"""The kernel for a loop that accumulates in memory, as in `counts[key] += 1`.

Updates of one element wait for each other, so few elements make a slow kernel. Each work-group
therefore has a *tally* in its shared memory for the first elements, and passes that on at its end.
Updates of other elements go straight to the device's memory.
"""

from collections import defaultdict

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place, simd
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.par import Change
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width
from gpuopt.passes.gpu.elementwise import map_tiling
from gpuopt.passes.gpu.kernels import Kernels, resident_groups
from gpuopt.passes.gpu.movable import may_overlap
from gpuopt.passes.gpu.tiles import Strip, Tuning
from gpuopt.passes.gpu.words import to_word
from gpuopt.passes.loops import LOOPS, Body
from gpuopt.passes.rewriting import defined_in, enclosing, erase, find, remark
from gpuopt.passes.updates import neutral

_ACCESSES = (memref.LoadOp, memref.StoreOp, par.UpdateOp, simd.CopyOp)
_MOST_TALLIES = 8


def tallied(loop: par.Loop) -> dict[SSAValue, list[par.UpdateOp]]:
    """By memory, the updates that can be put off without their own iteration noticing."""
    found = defaultdict(list)
    for update in find(loop, par.UpdateOp):
        if not defined_in(update.memory, loop):
            found[update.memory].append(update)
    waiting = [(m, ops) for m, ops in found.items() if all(_can_wait(op, loop) for op in ops)]
    return dict(waiting[:_MOST_TALLIES])


def _can_wait(update: par.UpdateOp, loop: par.Loop) -> bool:
    if update.old.uses or update.change.data in (Change.KEEP, Change.REPLACE):
        return False
    start: Operation = update
    while (around := enclosing(start, *LOOPS)) is not None and around is not loop:
        start = around
    ops = nested_ops(loop)
    later = set(ops[ops.index(start) :])
    for op in (op for op in ops if isinstance(op, _ACCESSES)):
        if isinstance(op, par.UpdateOp):
            harmless = op.change == update.change and not op.old.uses
        else:
            harmless = op not in later
        memories = (v for v in op.operands if isinstance(v.type, MemRefType))
        if not harmless and any(may_overlap(memory, update.memory, loop) for memory in memories):
            return False
    return True


def tallies_kernel(b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning) -> list[Value]:
    updates, length, tiling = tallied(loop), b.value(loop.length), map_tiling(loop, tuning)
    capacity = tuning.shared_bytes // sum(byte_width(place.element_of(m)) for m in updates)
    groups = resident_groups(b, b.ceil_div(length, tiling.tile), tuning.groups_per_unit)
    with kernels.launch(b, "tallies", groups, tiling.threads) as t:
        tallies = [_Tally(b, ops, capacity) for ops in updates.values()]
        with b.for_(t.number, capacity, t.threads) as key:
            for tally in tallies:
                tally.own[key] = tally.neutral
        t.barrier()
        strips = b.ceil_div(length, tiling.strip)
        with b.for_(t.group * t.warps + t.warp, strips, groups * t.warps) as number:
            Strip(b, tiling, number, length, t.lane).map(Body(loop))
        t.barrier()
        with b.for_(t.number, capacity, t.threads) as key:
            for tally in tallies:
                tally.pass_on(key)
    return []


class _Tally:
    """It takes over the updates of the first `capacity` elements of one memory."""

    def __init__(self, b: Builder, updates: list[par.UpdateOp], capacity: int):
        self.b, self.change, self.memory = b, updates[0].change.data, b.memory(updates[0].memory)
        type_ = self.memory.element_type
        self.own: Memory = b.scratches([type_], capacity, shared=True).named("tally").fields[0]
        self.neutral = neutral(b, self.change, type_)
        for update in updates:
            remark(update, "tallied in the memory of each work-group")
            inside = Builder.before(update)
            key, value = inside.values([update.index, update.value])
            with inside.if_(inside.in_range(key, capacity)):
                inside.memory(self.own.ssa).update(self.change, key, value)
            with inside.else_():
                inside.insert(update.clone())
            erase(update)

    def pass_on(self, key: Value) -> None:
        """An element that was never updated need not exist."""
        b, total = self.b, self.own[key]
        with b.if_(to_word(b, total).ne(to_word(b, self.neutral))):
            self.memory.update(self.change, key, total)
