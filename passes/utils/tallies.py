"""Putting off the updates of a loop that accumulates in memory, as in `counts[key] += 1`.

Updates of one element wait for each other, so few elements make a slow loop. A share of the loop
therefore has a *tally* of its own for the first elements, and passes that on at its end.
"""

from collections import defaultdict

from xdsl.dialects import gpu
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.kernels import X
from gpuopt.dialects.par import Change
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import touched_by
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import defined_in, enclosing, erase, find, remark
from gpuopt.passes.utils.updates import changed, changes_anything, neutral

_MOST_TALLIES = 8


def tallied(loop: Operation) -> dict[SSAValue, list[par.UpdateOp]]:
    """By memory, the updates that can be put off without their own iteration noticing."""
    found = defaultdict(list)
    for update in find(loop, par.UpdateOp):
        if not defined_in(update.memory, loop):
            found[update.memory].append(update)
    waiting = [(m, ops) for m, ops in found.items() if _can_wait(ops[0], loop)]
    return dict(waiting[:_MOST_TALLIES])


def _can_wait(update: par.UpdateOp, loop: Operation) -> bool:
    """For the first update of a memory, which answers for the later ones too."""
    if update.old.uses or update.change.data in (Change.KEEP, Change.REPLACE):
        return False
    start: Operation = update
    while (around := enclosing(start, *LOOPS)) and around is not loop and loop.is_ancestor(around):
        start = around
    ops = nested_ops(loop)
    later = set(ops[ops.index(start) :])
    for op in ops:
        if isinstance(op, par.UpdateOp):
            harmless = op.change == update.change and not op.old.uses
        else:
            harmless = op not in later
        if not harmless and any(may_overlap(m, update.memory, loop) for m in touched_by(op)):
            return False
    return True


class Tally:
    """It takes over the updates of the first `capacity` elements of one memory.

    One that is `shared` is a work-group's, and any other a thread's. The hardware may update shared
    memory by trying until it succeeds, so each lane has its own cell for the very first elements.
    """

    def __init__(self, b: Builder, updates: list[par.UpdateOp], capacity: int, *, shared: bool):
        self.b, self.change, self.memory = b, updates[0].change.data, b.memory(updates[0].memory)
        type_ = self.memory.element_type
        self.capacity, self.hot = capacity, capacity // (2 * simt.WARP) if shared else 0
        self.cells = capacity + self.hot * simt.WARP
        self.own: Memory = b.scratches([type_], self.cells, shared=shared).named("tally").fields[0]
        self.neutral = neutral(b, self.change, type_)
        self.updates, self.shared = updates, shared

    def take_over(self) -> None:
        capacity, shared = self.capacity, self.shared
        for update in self.updates:
            remark(update, f"tallied in the memory of each {'work-group' if shared else 'thread'}")
            inside = Builder.before(update)
            key, value = inside.values([update.index, update.value])
            with inside.if_(inside.in_range(key, capacity)):
                own = inside.memory(self.own.ssa)
                if shared:
                    lane = inside.emit(gpu.ThreadIdOp(X)) % simt.WARP
                    spread = capacity + key * simt.WARP + lane
                    own.update(self.change, inside.select(key < self.hot, spread, key), value)
                else:
                    own[key] = changed(inside, self.change, own[key], value)
            with inside.else_():
                inside.insert(update.clone())
            erase(update)

    def gather(self, key: Value) -> None:
        """Join the lanes' cells for one of the `hot` elements."""
        b, first = self.b, self.capacity + key * simt.WARP
        # Each thread starts at another lane, and so in another bank.
        (self.own[key],) = b.accumulate(
            simt.WARP,
            [self.neutral],
            lambda k, total: [
                changed(b, self.change, total, self.own[first + (key + k) % simt.WARP])
            ],
        )

    def pass_on(self, key: Value) -> None:
        """An element that was never updated need not exist."""
        b, total = self.b, self.own[key]
        with b.if_(changes_anything(b, self.change, total)):
            self.memory.update(self.change, key, total)
