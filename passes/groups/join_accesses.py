from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import gcd
from operator import and_
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par, place, simd
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of, never_wraps
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, byte_width, i1, index
from gpuopt.passes.analysis.accesses import origin
from gpuopt.passes.analysis.effects import is_functional
from gpuopt.passes.analysis.sharing import Sharing
from gpuopt.passes.bounds.versions import is_hot, only_if
from gpuopt.passes.gpu.tiles import VECTOR_BYTES
from gpuopt.passes.rewriting import defined_in, erase, find, replace

_LONGEST_CHAIN = 8
_LONGEST_STRETCH = 256


@dataclass(frozen=True)
class JoinAccesses(ModulePass):
    """Make one vector access of those that an item on the device makes to neighbouring elements.

    The arithmetic must show that they are aligned within their array. The host tests where the
    array starts, and runs the cold version if that is not aligned. A load may take in unwanted
    elements of its vector, which lie in the same page.

        %x = memref.load %m[4 * %i]  %y = memref.load %m[4 * %i + 1]

    becomes

        simd.copy 2, %m[4 * %i] to %held[0]  %x = memref.load %held[0]  %y = memref.load %held[1]
    """

    name = "join-accesses"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            if groups.on_device and is_hot(groups):
                _Joiner(groups).join()


class _Access(NamedTuple):
    """It reaches `lanes` elements from `base + offset` on."""

    op: Operation
    memory: SSAValue
    position: SSAValue
    base: SSAValue | None
    offset: int
    lanes: int = 1


class _Joiner:
    def __init__(self, groups: par.GroupsOp):
        self.groups, self.sharing = groups, Sharing(groups)
        self.lanes: dict[SSAValue, int] = {}
        """How each array must be aligned."""

    def join(self) -> None:
        cold = self.groups.clone()
        inner = (block for op in nested_ops(self.groups) for r in op.regions for block in r.blocks)
        for block in (self.groups.body.block, *inner):
            for kind in (memref.LoadOp, memref.StoreOp):
                for stretch in list(_stretches(block)):
                    for vector in list(self._vectors(stretch, kind)):
                        self._replace(vector)
        if self.lanes:
            only_if(self.groups, self._are_aligned, cold)
        else:
            cold.drop_all_references()

    def _vectors(self, stretch: Sequence[_Access], kind: type) -> Iterator[list[_Access]]:
        neighbours = defaultdict(list)
        for access in stretch:
            if isinstance(access.op, kind) and self._has_known_start(access.memory):
                element = place.element_of(access.memory)
                most = 1 if element == i1 else VECTOR_BYTES // byte_width(element)
                lanes = gcd(most, _factor(access.base))
                neighbours[access.memory, access.base, lanes, access.offset // lanes].append(access)
        for accesses in neighbours.values():
            yield from self._split(accesses, stretch)

    def _split(
        self, accesses: list[_Access], stretch: Sequence[_Access]
    ) -> Iterator[list[_Access]]:
        if (lanes := _lanes(accesses)) == 1:
            return
        is_whole = sorted(access.offset % lanes for access in accesses) == list(range(lanes))
        if (is_whole or accesses[0].op.results) and self._can_meet(accesses, stretch):
            yield accesses
        else:
            for half in (0, lanes // 2):
                yield from self._split(
                    [a for a in accesses if a.offset & lanes // 2 == half], stretch
                )

    def _can_meet(self, accesses: list[_Access], stretch: Sequence[_Access]) -> bool:
        """Loads meet at the first of them, and stores at the last."""
        places = [stretch.index(access) for access in accesses]
        loads = bool(accesses[0].op.results)
        return not any(
            self._conflict(stretch[at], other)
            for at in places
            for other in (stretch[places[0] : at] if loads else stretch[at + 1 : places[-1]])
        )

    def _conflict(self, one: _Access, other: _Access) -> bool:
        if one.op.results and other.op.results:
            return False
        if one.memory is other.memory and one.base is other.base:
            return 0 <= one.offset - other.offset < other.lanes
        return not self.sharing.are_apart(one.memory, other.memory)

    def _has_known_start(self, memory: SSAValue) -> bool:
        """Whether it starts where a local array does, or where the host can see."""
        offsets = []
        while isinstance(window := memory.owner, place.WindowOp):
            offsets += [window.offset] * (constant_of(window.offset) != 0)
            memory = window.source
        if isinstance(memory.owner, par.LocalOp):
            return not offsets
        is_outside = not any(defined_in(value, self.groups) for value in (memory, *offsets))
        return is_outside and isinstance(memory.owner, place.AcquireOp)

    def _replace(self, accesses: list[_Access]) -> None:
        first, lanes = accesses[0], _lanes(accesses)
        if not isinstance(origin(first.memory).owner, par.LocalOp):
            self.lanes[first.memory] = max(lanes, self.lanes.get(first.memory, 1))
        top = Builder(InsertPoint.at_start(self.groups.body.block), first.op.location)
        held = top.scratch(place.element_of(first.memory), lanes).ssa
        b = Builder.before((first if first.op.results else accesses[-1]).op)
        there = first.memory, (b.value(first.position) - first.offset % lanes).ssa
        here = held, b.index(0).ssa
        if first.op.results:
            b.insert(simd.CopyOp(lanes, *there, *here))
            loaded = [b.memory(held)[access.offset % lanes] for access in accesses]
            for access, value in zip(accesses, loaded, strict=True):
                replace(access.op, [value.ssa])
        else:
            for access in accesses:
                b.memory(held)[access.offset % lanes] = b.value(access.op.operands[0])
            b.insert(simd.CopyOp(lanes, *here, *there))
            for access in accesses:
                erase(access.op)

    def _are_aligned(self, b: Builder) -> Value:
        def outside(memory: SSAValue) -> SSAValue:
            if not isinstance(window := memory.owner, place.WindowOp):
                return memory
            offset = b.index(0).ssa if constant_of(window.offset) == 0 else window.offset
            element = place.element_of(memory)
            return b.emit(place.WindowOp(outside(window.source), offset, element)).ssa

        tests = (simd.IsAlignedOp(n, outside(m), b.index(0).ssa) for m, n in self.lanes.items())
        return reduce(and_, map(b.emit, tests))


def _stretches(block: Block) -> Iterator[list[_Access]]:
    """The accesses between two ops that have other effects."""
    found: list[_Access] = []
    for op in block.ops:
        kind: type[Operation] = type(op)
        if isinstance(op, (memref.LoadOp, memref.StoreOp)) and len(op.indices) == 1:
            found.append(_Access(op, op.memref, op.indices[0], *_shifted(op.indices[0])))
        elif isinstance(op, simd.CopyOp):
            for memory, position in (op.operands[:2], op.operands[2:]):
                found.append(
                    _Access(op, memory, position, *_shifted(position), op.lanes.value.data)
                )
        elif not is_functional(kind):
            yield found
            found = []
        if len(found) >= _LONGEST_STRETCH:
            yield found
            found = []
    yield found


def _shifted(position: SSAValue) -> tuple[SSAValue | None, int]:
    offset = 0
    while not isinstance(number := constant_of(position), int):
        op = position.owner
        is_exact = isinstance(op, Operation) and (never_wraps(op) or bit_width(position.type) == 64)
        if isinstance(op, arith.AddiOp) and is_exact and (step := constant_of(op.rhs)) is not None:
            position, offset = op.lhs, offset + int(step)
        elif isinstance(op, arith.IndexCastOp) and position.type == index:
            position = op.input
        else:
            return position, offset
    return None, offset + number


def _factor(value: SSAValue | None, room: int = _LONGEST_CHAIN) -> int:
    """A number whose powers of two, up to the lanes of a vector, divide the value."""
    if value is None or (number := constant_of(value)) is not None:
        return 0 if value is None else int(number or 0)
    op = value.owner
    if not (room and isinstance(op, Operation)):
        return 1
    match op:
        case arith.AddiOp() | arith.SubiOp():
            return gcd(*(_factor(operand, room - 1) for operand in op.operands))
        case arith.MuliOp():
            return _factor(op.lhs, room - 1) * _factor(op.rhs, room - 1)
        case arith.ShLIOp() if (count := constant_of(op.rhs)) in range(bit_width(value.type)):
            return _factor(op.lhs, room - 1) << int(count or 0)
        case arith.IndexCastOp() | arith.ExtSIOp() | arith.ExtUIOp() | arith.TruncIOp():
            return _factor(op.input, room - 1)
    return 1


def _lanes(accesses: Sequence[_Access]) -> int:
    """Of the smallest aligned vector that holds them all."""
    differences = (access.offset ^ accesses[0].offset for access in accesses)
    return 1 << max(differences, default=0).bit_length()
