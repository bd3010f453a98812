"""Which memory a raw address lies in."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from gpuopt.interpreter.races.shadow import Shadow


class Block(NamedTuple):
    start: int
    stop: int
    shadow: Shadow
    keeps: object = None
    """What has to live, so that nothing else is given these addresses."""


class Blocks:
    """Pinned buffers, and what C has allocated."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._blocks: list[Block] = []

    def find(self, address: int) -> Block | None:
        before = bisect_right(self._starts, address)
        block = self._blocks[before - 1] if before else None
        return block if block and address < block.stop else None

    def add(self, block: Block) -> None:
        """It replaces those that it overlaps, which must have been freed."""
        if block.start < block.stop:
            old = self.find(block.start)
            first = bisect_left(self._starts, (old or block).start)
            part = slice(first, bisect_left(self._starts, block.stop))
            self._starts[part], self._blocks[part] = [block.start], [block]

    def remove(self, block: Block) -> None:
        number = bisect_left(self._starts, block.start)
        del self._starts[number], self._blocks[number]
