"""The parallel op that a kernel becomes: a wavefront, work-groups, or else a nest of loops."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import prod

from xdsl.dialects.builtin import UnitAttr

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.locations import to_position
from gpuopt.frontends.clop.core import End, Kernel, Range, tells_groups
from gpuopt.frontends.clop.lowering.expressions import ItemLowering
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.lowering import Grid, Item
from gpuopt.frontends.opencl.lowering.launch import MOST_ITEMS
from gpuopt.support.errors import CompileError

_CHOSEN_SIZES = {1: (64,), 2: (16, 4), 3: (16, 4, 1)}
_MUST_DIVIDE = (
    "with a barrier, reduce! or group copy, the size {0} must divide the range's length, {1}"
)


class Launch:
    def __init__(self, host: ItemLowering, kernel: Kernel):
        """It computes the ranges."""
        self.b, self.kernel, self._host = host.b, kernel, host
        self._starts, self.lengths = zip(*(_span(host, r) for r in kernel.ranges), strict=True)

    @contextmanager
    def item(self) -> Iterator[Item]:
        """The `with` block builds the body."""
        b, kernel = self.b, self.kernel
        if not kernel.pattern and (kernel.has_sizes or any(map(tells_groups, kernel.nodes))):
            grid = self._grid()
            with b.groups(grid.counts, grid.sizes) as (group_ids, local_ids):
                yield Item(b, grid, group_ids, local_ids)
            return
        # Here each item is a group of its own, which nothing can tell.
        grid = Grid(self.lengths, [1] * len(self.lengths), self._starts)
        with ExitStack() as loops:
            if kernel.pattern:
                rows, columns = self.lengths
                point = loops.enter_context(b.wavefront(kernel.pattern, rows, columns, kernel.tile))
            else:
                point = [loops.enter_context(b.parallel_for(length)) for length in self.lengths]
            yield Item(b, grid, point, [b.index(0)] * len(point))
        if not kernel.pattern and b.previous:
            b.previous.attributes[check.FORESEE] = UnitAttr()

    def _grid(self) -> Grid:
        sizes = _sizes(self._host, self.kernel, self.lengths)
        counts = [self.b.ceil_div(*pair) for pair in zip(self.lengths, sizes, strict=True)]
        return Grid(counts, sizes, self._starts, limits=None if self.kernel.waits else self.lengths)


def _span(host: ItemLowering, range_: Range) -> tuple[Value, Value]:
    """The start and the length."""
    b = host.b
    with b.located(range_.position):
        start, stop = _end(host, range_.start), _end(host, range_.stop)
        length = b.max(stop, start) - start
        b.check(length >= 0, "this range has more than 2^63 points")
        return start, length


def _end(host: ItemLowering, end: End) -> Value:
    """If `h * w` wrapped, the items that it leaves out would go unnoticed."""
    value = host.index(end.value)
    if any(isinstance(node, core.Chain) for node in core.walk(end.value)):
        with host.b.located(end.position):
            meant = host.index(end.unwrapped)
            message = "this end is {0}, which an 'int' cannot hold; cast an operand to 'long'"
            require(host.b, value.eq(meant), message, meant)
    return value


def _sizes(host: ItemLowering, kernel: Kernel, lengths: Sequence[Value]) -> list[Value]:
    b = host.b
    if not kernel.has_sizes:
        return [b.index(size) for size in _CHOSEN_SIZES[len(lengths)]]
    sizes = [b.index(1)] * len(lengths)
    for axis, range_ in enumerate(kernel.ranges):
        if range_.size is None:
            continue
        with b.located(range_.size.position):
            size = sizes[axis] = host.index(range_.size)
            for items in (size, prod(sizes[:axis], start=size)):
                is_fine = b.in_range(items - 1, MOST_ITEMS)
                require(b, is_fine, "a work-group cannot have {0} items", items)
            if kernel.waits:
                require(b, (lengths[axis] % size).eq(0), _MUST_DIVIDE, size, lengths[axis])
    return sizes


def require(b: Builder, holds: Value, message: str, *details: Value) -> None:
    """An error now if that is known, and else a check."""
    if holds.constant == 0:
        position = to_position(b.source_location)
        raise CompileError(message.format(*(detail.constant for detail in details)), position)
    b.check(holds, message, *details)
