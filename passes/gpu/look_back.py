"""Decoupled look-back (Merrill and Garland, 2016): how a tile learns the total of those before it.

A tile publishes its own total at once. One warp then reads the states of the 32 tiles before it,
and of the 32 before those, until it meets one that already knows its inclusive prefix; then it
publishes its own. Tiles are numbered by a counter in the order in which they start, so a tile only
ever waits for one that is running.

The paper orders a state's flag and value with fences once they no longer fit one word. Here every
word of a state carries the flag, and a reader tries again unless all agree, so no width needs one.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from gpuopt.dialects import simt
from gpuopt.dialects.builder import Memory, Value
from gpuopt.dialects.simt import WARP, Shuffle
from gpuopt.dialects.types import i64
from gpuopt.passes.gpu.collectives import Monoid, Tuple, reduce_warp
from gpuopt.passes.gpu.kernels import Thread
from gpuopt.passes.gpu.words import Packing

_EMPTY, _OWN_TOTAL, _PREFIX = range(3)
_FLAG_BITS = 2
_FIRST_STATE = 32
"""The counter is word 0, and has its cache lines to itself."""
_LINE_WORDS = 16
"""Each state has a line to itself too, since the polls of neighbours would queue up for it."""


class TileStates:
    """The layout of the words that the tiles of one launch share. They must start zeroed."""

    def __init__(self, monoid: Monoid, widths: Sequence[int]):
        self.monoid = monoid
        self.packing = Packing(widths, _FLAG_BITS)

    def words(self, tiles: Value) -> Value:
        """How many words this many tiles need, which is also where the next tile's start."""
        return tiles * max(self.packing.words, _LINE_WORDS) + _FIRST_STATE

    def prefix(self, t: Thread, states: Memory, tile: Value, total: Tuple) -> list[Value]:
        """Run by one whole warp: the total of the earlier tiles, given that of this one."""
        b, monoid = t.b, self.monoid
        self._publish(t, states, tile, _OWN_TOTAL, total)

        def look(end: Value, *later: Value) -> list[Value]:
            flag, *values = self._await(t, states, end - WARP + t.lane)
            known = t.ballot(flag.eq(_PREFIX))
            # Lanes before the last that knows its prefix are already part of it.
            needed = ((known.to(i64) & (2**WARP - 1)) >> t.lane.to(i64)) <= 1
            window = reduce_warp(t, monoid, monoid.choose(needed, values, monoid.neutral))
            window = t.shuffle(Shuffle.LANE, window, 0)
            return [known.eq(0), end - WARP, *monoid.join(window, later)]

        _, *before = b.repeat([tile, *monoid.neutral], look)
        self._publish(t, states, tile, _PREFIX, monoid.join(before, total))
        return before

    def _publish(self, t: Thread, states: Memory, tile: Value, flag: int, values: Tuple) -> None:
        with t.b.if_(t.lane.eq(0)):
            for k, word in enumerate(self.packing.pack(t.b, values)):
                t.b.insert(simt.StoreOp((word | flag).ssa, states.ssa, (self.words(tile) + k).ssa))

    def _await(self, t: Thread, states: Memory, tile: Value) -> list[Value]:
        """A tile's flag and values, once all lanes have theirs. Before tile 0 all is neutral."""
        b, start = t.b, self.words(t.b.max(tile, 0))

        def poll() -> list[Value]:
            positions = (start + k for k in range(self.packing.words))
            words = [b.emit(simt.LoadOp(states.ssa, position.ssa)) for position in positions]
            flag = reduce(and_, words) & (2**_FLAG_BITS - 1)  # Flags that differ share no bit.
            return [t.ballot(flag.eq(_EMPTY) & (tile >= 0)).ne(0), flag, *words]

        flag, *words = b.repeat([], poll)
        values = self.packing.unpack(b, words, [value.type for value in self.monoid.neutral])
        start_of_all = [b.constant(_PREFIX, i64), *self.monoid.neutral]
        return self.monoid.choose(tile >= 0, [flag, *values], start_of_all)
