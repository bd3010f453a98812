"""Combining values across a work-group through its shared memory alone, always in order.

The values are the leaves of a tree of two levels. One thread for each branch scans its leaves, and
then one thread scans the branches. That takes three barriers, where a binary tree would take two
a level, and the work-groups that share a compute unit hide each other's serial parts.
"""

from collections.abc import Sequence

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Operand, Value, Variables
from gpuopt.dialects.types import byte_width
from gpuopt.passes.gpu.collectives import Monoid, Tuple
from gpuopt.passes.gpu.kernels import Thread

_LONGEST_UNROLLED = 32
_ALIGNMENT = 32


def shared_bytes(types: Sequence[Attribute], length: int) -> int:
    """At most how much shared memory an array of tuples takes."""
    return sum(length * byte_width(type_) + _ALIGNMENT for type_ in types)


def _shape(threads: int, rows: int) -> tuple[int, int, int]:
    """The branches, the leaves on each, and their stride, which is odd to avoid bank conflicts."""
    branches = min(threads, 1 << (threads * rows).bit_length() // 2)
    leaves = threads * rows // branches
    return branches, leaves, leaves | 1


class Tree:
    """Each thread has a leaf for each row of its strip. The threads must number a power of two."""

    def __init__(self, t: Thread, monoid: Monoid, rows: int = 1):
        self.t, self.monoid, self.rows = t, monoid, rows
        self.branches, self.leaves, self.stride = _shape(t.threads, rows)
        types = [value.type for value in monoid.neutral]
        self.lower = t.b.scratches(types, self.branches * self.stride, shared=True).named("leaves")
        self.upper = t.b.scratches(types, self.branches + 1, shared=True).named("branches")

    @staticmethod
    def size(types: Sequence[Attribute], threads: int, rows: int = 1) -> int:
        branches, _, stride = _shape(threads, rows)
        return shared_bytes(types, branches * stride) + shared_bytes(types, branches + 1)

    def put(self, row: Operand, values: Tuple) -> None:
        self.lower[self._place(row)[1]] = values

    def sweep(self, start: Tuple) -> list[Value]:
        """Run by all threads, once each has put its leaves: the total of `start` and of those."""
        t, b = self.t, self.t.b
        t.barrier()
        with b.if_(t.number < self.branches):
            first, neutral = t.number * self.stride, self.monoid.neutral
            self.upper[t.number] = self._scan(self.lower, first, self.leaves, neutral)
        t.barrier()
        with b.if_(t.number.eq(0)):
            self.upper[self.branches] = self._scan(self.upper, b.index(0), self.branches, start)
        t.barrier()
        return self.upper[self.branches]

    def before(self, row: Operand) -> list[Value]:
        """After a sweep: the total of its start and of all that precedes this thread's leaf."""
        branch, leaf = self._place(row)
        return self.monoid.join(self.upper[branch], self.lower[leaf])

    def total(self, values: Tuple) -> list[Value]:
        """The total of one value from each thread."""
        self.put(0, values)
        return self.sweep(self.monoid.neutral)

    def _place(self, row: Operand) -> tuple[Value, Value]:
        t = self.t
        leaf = ((t.warp * self.rows + row) * t.lanes + t.lane).named("leaf")
        branch = (leaf // self.leaves).named("branch")
        return branch, leaf + branch * (self.stride - self.leaves)

    def _scan(self, cells: Variables, first: Value, count: int, start: Tuple) -> list[Value]:
        """Replace each cell by what precedes it, and return the total."""
        b = self.t.b
        total = b.variables(start).named("total")
        with b.for_(0, count, unroll=self.monoid.speculatable and count <= _LONGEST_UNROLLED) as k:
            before, own = total.value, cells[first + k]
            cells[first + k] = before
            total.set(self.monoid.join(before, own))
        return total.value
