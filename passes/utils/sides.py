"""Carrying the program's wish that an op run on the device over to the loops made from it."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.ir import Operation

from gpuopt.dialects import fa, par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.place import ON_DEVICE
from gpuopt.passes.rewriting import find


def wants_device(op: Operation | None) -> bool:
    """Whether the op, or one around it, asks for the device."""
    while op is not None and ON_DEVICE not in op.attributes:
        op = op.parent_op()
    return op is not None


def records_travel(module: Operation) -> bool:
    """Whether any records are acquired on the device. If not, no copy of them is ever stale."""
    on_device = place.SpaceAttr(place.Space.DEVICE)
    acquires = find(module, place.AcquireOp)
    return any(op.space == on_device and op.buffer.type == place.records for op in acquires)


@contextmanager
def on_side_of(b: Builder, op: Operation) -> Iterator[None]:
    """The loops that the `with` block inserts at this point ask for the device if `op` does."""
    before, wish = b.previous, op.attributes.get(ON_DEVICE)
    yield
    new = b.previous
    while wish is not None and new is not None and new is not before:
        if isinstance(new, (fa.Primitive, fa.Traversal, par.Loop)):
            new.attributes[ON_DEVICE] = wish
        new = new.prev_op
