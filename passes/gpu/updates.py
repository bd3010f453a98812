"""The updates for which a device has no instruction, as loops around a compare-and-swap."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType

from gpuopt.dialects import opencl, par, simt
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import bit_width, f32, is_float
from gpuopt.passes.utils.updates import changed

_LEAST_SAFE_TERM = 2.0**-100
"""NVIDIA's atomic sum of `f32` takes subnormals for zero. A term this large neither shows one that
was there, nor leaves one."""


def expand_for_opencl(b: Builder, op: par.UpdateOp) -> Sequence[Value] | None:
    return None if opencl.atomic(op.change.data, op.value.type) else _spelt_out(b, op)


def expand_for_cuda(b: Builder, op: par.UpdateOp) -> Sequence[Value] | None:
    change, value = op.change.data, b.value(op.value)
    if change is Change.ADD and value.type == f32:
        return b.if_else(
            abs(value) >= _LEAST_SAFE_TERM,
            lambda: b.emit_all(op.clone()),
            lambda: _spelt_out(b, op),
        )
    compares_floats = is_float(value.type) and change in (Change.MIN, Change.MAX)
    return _spelt_out(b, op) if compares_floats or change in (Change.KEEP, Change.MUL) else None


def _spelt_out(b: Builder, op: par.UpdateOp) -> list[Value]:
    """Bits are compared, since a NaN would never equal itself."""
    change, type_ = op.change.data, op.value.type
    seen, word = b.emit(simt.LoadOp(op.memory, op.index)), IntegerType(bit_width(type_))
    if change is Change.KEEP:
        return [seen]

    def attempt(old: Value) -> list[Value]:
        new = b.bitcast(changed(b, change, b.bitcast(old, type_), b.value(op.value)), word)
        (found,) = b.if_else(
            new.eq(old),
            lambda: [old],
            lambda: [b.emit(simt.CompareSwapOp(op.memory, op.index, old.ssa, new.ssa))],
        )
        return [found.ne(old), found]

    return [b.bitcast(old, type_) for old in b.repeat([b.bitcast(seen, word)], attempt)]
