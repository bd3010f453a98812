"""What an op needs that not every device has."""

from collections.abc import Iterable

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.types import bit_width, f64
from gpuopt.support.capabilities import Capabilities


def lacking(op: Operation, device: Capabilities) -> str | None:
    """What the device lacks to run this op, the ops inside it apart."""
    arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
    if not device.doubles and any(map(_holds_doubles, (*op.operands, *op.results, *arguments))):
        return "the device has no 64-bit floats"
    if atomic_width(op) not in (None, 32, 64):
        return "the device has atomics only of 32 and 64 bits"
    if not device.atomics64 and atomic_width(op) == 64:
        return "the device has no 64-bit atomics"
    return None


def atomic_width(op: Operation) -> int | None:
    """The bits in each element that the op updates atomically, if it does."""
    match op:
        case par.HistogramOp():
            return bit_width(place.element_of(op.counts))
        case simt.CompareSwapOp():
            return bit_width(op.new.type)
        case par.UpdateOp():
            return bit_width(op.value.type)
    return None


def parameter_bytes(values: Iterable[SSAValue]) -> int:
    """At most what a kernel's parameters take, with the fault record, to receive these values."""
    memories = (MemRefType, place.BufferType)
    return 8 + sum(16 if isinstance(value.type, memories) else 8 for value in values)


def _holds_doubles(value: SSAValue) -> bool:
    return (place.element_of(value) if isinstance(value.type, MemRefType) else value.type) == f64
