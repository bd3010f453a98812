from dataclasses import dataclass
from functools import reduce
from operator import and_

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.par.groups import MOST_DIMENSIONS
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.bounds.versions import awaiting_proof
from gpuopt.passes.memory.order_nests import nest_in
from gpuopt.passes.rewriting import contains, detach, erase, find
from gpuopt.passes.tiling.foresee import is_checked_product
from gpuopt.support.capabilities import DEEPEST_GROUP
from gpuopt.support.errors import CompileError

_WIDE, _NARROW = 64, 32
"""The usual width of a group. Items that loop gain more from sharing what their column reads."""


@dataclass(frozen=True)
class NestsToGroups(ModulePass):
    """Run a `check.foresee` nest of two or three loops on the device as rectangular work-groups.

    Then no item divides to find its place, and neighbours in both directions share the cache. The
    host shapes groups of up to `threads` items to suit the range, be it narrow or flat. A
    matrix product is left to `tile-on-device`.

        par.for %h on device { ^bb0(%y): par.for %w { ^bb0(%x): ... } }

    becomes

        par.groups(%across, %down) of(%width, %height) on device { scf.if (%x < %w & %y < %h) ... }
    """

    name = "nests-to-groups"

    threads: int = 256
    """The most items that a work-group may have."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.threads < 1:
            raise CompileError("a work-group needs at least 1 thread")
        for outer in awaiting_proof(op):
            if isinstance(outer, par.ForOp) and outer.on_device:
                nest = nest_in(outer)
                # A map tallies its atomic updates in local memory, which groups do not.
                others = par.Placed, par.UpdateOp, func.CallOp, place.AcquireOp
                is_plain = 1 < len(nest) <= MOST_DIMENSIONS and not contains(nest[-1], *others)
                if is_plain and not is_checked_product(outer):
                    self._as_groups(Builder.before(outer), nest[::-1])
                    erase(outer)

    def _as_groups(self, b: Builder, loops: list[par.ForOp]) -> None:
        """The innermost loop comes first."""
        lengths = [b.max(b.value(loop.length), 0) for loop in loops]
        sizes = self._sizes(b, lengths, _NARROW if contains(loops[0], *LOOPS) else _WIDE)
        counts = [b.ceil_div(*pair) for pair in zip(lengths, sizes, strict=True)]
        with b.groups(counts, sizes) as (groups, items):
            for array in find(loops[0], memref.AllocaOp):
                b.insert(detach(array))
            point = [g * size + item for g, size, item in zip(groups, sizes, items, strict=True)]
            with b.if_(reduce(and_, map(Value.__lt__, point, lengths))):
                for loop, position in zip(loops, point, strict=True):
                    loop.body.block.args[0].replace_all_uses_with(position.ssa)
                for inner in list(loops[0].body.ops)[:-1]:
                    b.insert(detach(inner))
        assert isinstance(b.previous, par.GroupsOp)
        b.previous.space = loops[-1].space

    def _sizes(self, b: Builder, lengths: list[Value], width: int) -> list[Value]:
        """The width takes what the other dimensions cannot use."""
        room = b.index(self.threads) // _fitting(b, lengths[0], min(width, self.threads))
        others: list[Value] = []
        for length in lengths[1:]:
            others.append(_fitting(b, length, b.min(room, DEEPEST_GROUP) if others else room))
            room //= others[-1]
        left = b.index(self.threads) // reduce(Value.__mul__, others)
        return [_fitting(b, lengths[0], left), *others]


def _fitting(b: Builder, length: Value, most: Value | int) -> Value:
    return b.max(b.min(length, most), 1)
