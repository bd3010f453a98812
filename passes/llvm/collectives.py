"""What ranks do together, as calls of the runtime."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from gpuopt.dialects import place
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.types import byte_width, i32, i64
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.runtime_calls import call_or_fault


def _rank(f: Function, op: place.RankOp) -> Sequence[SSAValue]:
    return [f.call(name, i64, f.context)[0] for name in ("gpuopt_own_rank", "gpuopt_rank_count")]


def _exchange(f: Function, op: place.ExchangeOp) -> Sequence[SSAValue]:
    # Sites are numbered otherwise for another device, which another rank may have.
    label = f.constant(at.line << 32 | at.column if (at := position_of(op)) else 0)
    slots, sizes = f.store_slots([*f.operands(op), label]), bytes(map(byte_width, op.values.types))
    call_or_fault(f, op, "gpuopt_exchange", i32, slots, f.bytes(sizes + b"\0"))
    return f.load_slots(slots, f.types(op))


def _collect(f: Function, op: place.CollectOp) -> Sequence[SSAValue]:
    (buffer, offset, *ranges), size = f.operands(op), _element_size(f, op.buffer)
    arguments = buffer, offset, size, f.store_slots(ranges)
    return [call_or_fault(f, op, "gpuopt_collect", PTR, *arguments)]


def _add_up(f: Function, op: place.AddUpOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_add_up", i32, *f.operands(op), _element_size(f, op.memory))
    return []


def _element_size(f: Function, memory: SSAValue) -> SSAValue:
    return f.constant(byte_width(place.element_of(memory)))


COLLECTIVES: Rules = {
    place.RankOp: _rank,
    place.ExchangeOp: _exchange,
    place.CollectOp: _collect,
    place.AddUpOp: _add_up,
}
