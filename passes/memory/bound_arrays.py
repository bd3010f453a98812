from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, ub
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.place import Access, BufferType
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, is_scalar
from gpuopt.passes.analysis.accesses import uses_of
from gpuopt.passes.analysis.channels import Channel, channels, origins, sources_in, value_in
from gpuopt.passes.analysis.influence import influenced
from gpuopt.passes.analysis.liveness import Liveness
from gpuopt.passes.analysis.ranges import MOST_ROUNDED, Ranges
from gpuopt.passes.memory.keep_on_stack import MOST_STACK_BYTES
from gpuopt.passes.rewriting import (
    CONSTANTS,
    defined_in,
    find,
    move_before,
    outermost,
    rewrite,
    users,
)
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class BoundArrays(ModulePass):
    """Give the small arrays that a parallel loop makes a fixed size and place, so it needs no heap.

    One whose length varies gets room for the most that it can be. One that passes through a
    conditional or a loop is copied into a buffer that belongs to that op, unless a store could show
    that it is a copy. Constants leave the loop.

        par.for %n { %a = scf.if %c { scf.yield %two } else { scf.yield %three } ... }

    becomes

        par.for %n { %a = place.alloc %c3  scf.if %c { copy %two } else { copy %three } ... }
    """

    name = "bound-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        for function in Functions(op).values():
            if sum(map(_bound, outermost(function, par.Loop))) and len(function.body.blocks) == 1:
                simplify(function)


def _bound(loop: par.Loop) -> bool:
    """Returns whether it left values that are passed on for nothing."""
    move_before(loop, *find(loop, place.ConstantOp))
    ranges = Ranges()
    rewrite(loop, place.OwnOp, lambda b, own: _copy_instead(b, own, ranges))
    if not all(map(_only_accesses, nested_ops(loop))):
        return False
    for alloc in find(loop, place.AllocOp):
        if (
            constant_of(alloc.length) is None
            and (most := ranges.most(alloc.length)) <= MOST_ROUNDED
        ):
            alloc.operands = [Builder.before(alloc).index(max(most, 0)).ssa]
            alloc.zeroed = UnitAttr()
    rewrite(loop, arith.SelectOp, _as_conditional)
    passing = {op: found for op in nested_ops(loop) if (found := _buffer_channels(op))}
    joined = [channel.targets[0] for found in passing.values() for channel in found]
    rooms = {buffer: room for buffer in joined if (room := _room(buffer, loop)) is not None}
    if not joined or len(rooms) < len(joined) or _may_show_copies(loop):
        return False
    homes = {
        op: [_home(op, c, rooms[c.targets[0]]) for c in found] for op, found in passing.items()
    }
    for op, found in passing.items():
        _copy_into(homes[op], found)
    return True


def _is_buffer(value: SSAValue) -> bool:
    """Records have an identity, so they are never copied here."""
    return isinstance(value.type, BufferType) and value.type != place.records


def _only_accesses(op: Operation) -> bool:
    """Whether it neither keeps a buffer nor cares how long that is."""
    plain = isinstance(op, (place.AcquireOp, arith.SelectOp)) or op.dialect_name() == "scf"
    return plain or not any(map(_is_buffer, op.operands))


def _fits(buffer: SSAValue, count: int) -> bool:
    element = place.element_of(buffer)
    return is_scalar(element) and count * byte_width(element) <= MOST_STACK_BYTES


def _copy_instead(b: Builder, own: place.OwnOp, ranges: Ranges) -> Sequence[Value] | None:
    """A thread's arrays are its own already, unless it really does share them."""
    most = ranges.most(own.length)
    if not _fits(own.buffer, most) or (constant_of(own.length) is None and most > MOST_ROUNDED):
        return None
    copy = b.alloc(b.value(own.length), place.element_of(own.buffer))
    _copy(b, own.buffer, copy.ssa, b.value(own.length), b.value(own.offset))
    return [copy]


def _copy(b: Builder, source: SSAValue, target: SSAValue, count: Value, offset: Value) -> None:
    old, new = b.acquire(b.value(source), Access.READ), b.acquire(b.value(target), Access.READWRITE)
    with b.for_(0, count) as i:
        new[i] = old[offset + i]


def _as_conditional(b: Builder, select: arith.SelectOp) -> Sequence[Value] | None:
    if not _is_buffer(select.result):
        return None
    condition, then, otherwise = b.values(select.operands)
    return b.if_else(condition, lambda: [then], lambda: [otherwise])


def _buffer_channels(op: Operation) -> list[Channel]:
    return [channel for channel in channels(op) if _is_buffer(channel.targets[0])]


def _length(buffer: SSAValue) -> int | None:
    match op := buffer.owner:
        case place.ConstantOp():
            return len(op.content.data.encode())
        case place.AllocOp() if isinstance(length := constant_of(op.length), int):
            return length
    return 0 if isinstance(op, ub.PoisonOp) else None


def _room(buffer: SSAValue, loop: par.Loop) -> int | None:
    """For whatever it may be, unless that is large, or is an array that other threads see."""
    most = 0
    for origin in origins(buffer):
        is_shared = isinstance(origin.owner, place.AllocOp) and not defined_in(origin, loop)
        if is_shared or (length := _length(origin)) is None:
            return None
        most = max(most, length)
    return most if _fits(buffer, most) and (most <= MOST_ROUNDED or wants_device(loop)) else None


def _may_show_copies(loop: par.Loop) -> bool:
    """Whether a buffer may be stored to while it is known by two names, one of them a join's."""
    sources = {v: slots for v, slots in sources_in(loop).items() if _is_buffer(v)}
    flows = [(list(map(value_in, slots)), [target]) for target, slots in sources.items()]
    liveness = Liveness(loop)
    for slot in dict.fromkeys(slot for slots in sources.values() for slot in slots):
        buffer = value_in(slot)
        if isinstance(buffer.owner, CONSTANTS) or liveness.may_be_last(slot):
            continue
        receivers = (target for target, slots in sources.items() if buffer in map(value_in, slots))
        if any(_writers(name) for name in influenced(receivers, flows)):
            return True
        home = buffer.owner if isinstance(buffer.owner, Block) else buffer.owner.parent
        join = home.find_ancestor_op_in_block(slot[0]) if home else None
        if not all(join and liveness.precedes(writer, join) for writer in _writers(buffer)):
            return True
    return False


def _writers(buffer: SSAValue) -> list[Operation]:
    """The ops that use it through an acquire for writing."""
    acquires = (op for op in users(buffer) if isinstance(op, place.AcquireOp))
    written = (op.result for op in acquires if op.access.data is not Access.READ)
    return [op for memory in written for op in uses_of(memory)]


def _home(op: Operation, channel: Channel, room: int) -> SSAValue:
    home = Builder.before(op).alloc(room, place.element_of(channel.targets[0]), zeroed=True)
    for target in channel.targets:
        target.replace_all_uses_with(home.ssa)
    return home.ssa


def _copy_into(homes: Sequence[SSAValue], passed: Sequence[Channel]) -> None:
    moves: dict[Operation, list[tuple[SSAValue, SSAValue]]] = defaultdict(list)
    for home, channel in zip(homes, passed, strict=True):
        for op, position in channel.sources:
            if (source := value_in((op, position))) is not home and _length(source):
                moves[op].append((source, home))
            op.operands[position] = home
    for op, pairs in moves.items():
        b, overwritten = Builder.before(op), {home for _, home in pairs}
        saved = [(_saved(b, old) if old in overwritten else old, home) for old, home in pairs]
        for source, home in saved:
            _copy(b, source, home, b.index(_length(source) or 0), b.index(0))


def _saved(b: Builder, buffer: SSAValue) -> SSAValue:
    length = b.index(_length(buffer) or 0)
    copy = b.alloc(length, place.element_of(buffer)).ssa
    _copy(b, buffer, copy, length, b.index(0))
    return copy
