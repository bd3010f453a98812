"""One launch that runs the bodies of several in turn. Whether it may stand for them is open."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import reduce
from operator import and_

from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.locations import label_of, set_label
from gpuopt.dialects.regions import free_values
from gpuopt.dialects.types import i1
from gpuopt.passes.fusion.launches import FUSED, Launch


class Draft:
    """It stands before the last of the launches, and has the grid of the first that has one."""

    def __init__(self, launches: Sequence[Launch]):
        self.launches = launches
        kernels = [launch.kernel for launch in launches]
        self.leader = next((k for k in kernels if isinstance(k, par.GroupsOp)), kernels[0])
        self.parts: list[list[Operation]] = []
        """The copies of each kernel's ops, with those inside them."""
        self._copies: dict[SSAValue, SSAValue] = {}
        self._acquires: dict[tuple[SSAValue, ...], place.AcquireOp] = {}
        self._b = b = Builder.before(launches[-1].op)
        self._before = b.previous
        with b.located(launches[0].op), ExitStack() as stack:
            if launches[0].is_task:
                stack.enter_context(b.task(_united(launches)))
            for value in free_values(*(kernel.body for kernel in kernels)):
                self._copy_memory(value)
            self.kernel = self._concatenate(kernels)
        for original in (op for launch in launches for op in (launch.op, launch.kernel)):
            self.kernel.attributes.update(original.attributes)
        set_label(self.kernel, _label(kernels))
        self.kernel.attributes[FUSED] = UnitAttr()

    def ops(self) -> list[Operation]:
        """Those that it has added to the block."""
        found: list[Operation] = []
        op = self.launches[-1].op.prev_op
        while op is not None and op is not self._before:
            found.insert(0, op)
            op = op.prev_op
        return found

    def grid_fits(self, b: Builder) -> Value:
        """Whether it has the items of each of the launches."""
        return reduce(and_, self._demands_on_grid(b), b.constant(1, i1))

    def _demands_on_grid(self, b: Builder) -> Iterator[Value]:
        leader, own = self.leader, b.values(self.leader.operands)
        for extents in dict.fromkeys(tuple(launch.kernel.operands) for launch in self.launches):
            if isinstance(leader, par.GroupsOp) and len(extents) == 1:
                count = b.max(b.value(leader.counts[0]), 0)
                yield b.value(*extents) <= count * b.value(leader.sizes[0])
            else:
                yield from map(Value.eq, own, b.values(extents))

    def _copy_memory(self, value: SSAValue) -> None:
        op = value.owner
        if value in self._copies or not isinstance(value.type, MemRefType):
            return
        if isinstance(op, place.WindowOp):
            self._copy_memory(op.source)
            self._b.copy(op, self._copies)
        elif isinstance(op, place.AcquireOp):
            if (key := tuple(op.operands)) not in self._acquires:
                copy = place.AcquireOp(op.buffer, place.Access.READ, part=op.part)
                self._acquires[key] = self._b.insert(copy)
            if op.access.data is not place.Access.READ:
                self._acquires[key].access = place.AccessAttr(place.Access.READWRITE)
            self._copies[value] = self._acquires[key].result

    def _concatenate(self, kernels: Sequence[par.Placed]) -> par.Placed:
        b, leader = self._b, self.leader
        if isinstance(leader, par.ForOp):
            with b.parallel_for(b.value(leader.length)) as i:
                for kernel in kernels:
                    self._append(kernel, [i])
        else:
            with b.groups(b.values(leader.counts), b.values(leader.sizes)) as (groups, items):
                for kernel in kernels:
                    if isinstance(kernel, par.ForOp):
                        i = groups[0] * b.value(leader.sizes[0]) + items[0]
                        with b.if_(i < b.value(kernel.length)):
                            self._append(kernel, [i])
                    else:
                        self._append(kernel, [*groups, *items])
        fused = b.previous
        assert isinstance(fused, par.Placed)
        return fused

    def _append(self, kernel: par.Placed, ids: Sequence[Value]) -> None:
        block = kernel.body.block
        self._copies.update(zip(block.args, (value.ssa for value in ids), strict=True))
        copies = [self._b.insert(op.clone(self._copies)) for op in list(block.ops)[:-1]]
        self.parts.append([inner for op in copies for inner in op.walk()])


def _label(kernels: Sequence[Operation]) -> str:
    return " + ".join(filter(None, map(label_of, kernels)))


def _united(launches: Sequence[Launch]) -> list[par.Range]:
    ranges = dict.fromkeys(r for launch in launches for r in launch.ranges)
    return [r for r in ranges if r.writes or r._replace(writes=True) not in ranges]
