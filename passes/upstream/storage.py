"""Where the elements of a `memref` lie: in a buffer, on a thread's stack, or with a work-group."""

from collections.abc import Iterator

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, StridedLayoutAttr, UnitAttr
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width
from gpuopt.passes.rewriting import (
    contains,
    defined_in,
    detach,
    enclosing,
    error,
    find,
    outermost,
    replace,
    users,
)
from gpuopt.passes.upstream.nests import Point
from gpuopt.passes.upstream.shapes import is_shared
from gpuopt.passes.upstream.views import View, count_of, dense_strides

_MOST_PRIVATE_BYTES = 16 << 10
_MOST_FRAME_BYTES = 128
"""Outside work-groups, `keep-on-stack` decides about larger arrays."""


def allocate(b: Builder, op: Operation, type_: MemRefType, sizes: Point) -> View:
    """What stands for a `memref.alloc` or `memref.alloca`."""
    count, offset, strides = count_of(b, sizes), b.index(0), dense_strides(b, sizes)
    if isinstance(layout := type_.layout, StridedLayoutAttr):
        numbers = [n for n in (layout.get_offset(), *layout.get_strides()) if n is not None]
        if len(numbers) <= len(sizes) or min(numbers) < 0 or count.constant is None:
            raise error(op, f"allocating a {type_} is not supported")
        offset, *strides = map(b.index, numbers)
        count = sum(
            (size * stride for size, stride in zip(sizes, strides, strict=True)), offset + 1
        )
    element, uses = type_.element_type, list(_uses(op.results[0]))
    escape = next((user for user in uses if user.dialect_name() != "memref"), None)
    in_groups = enclosing(op, par.GroupsOp) is not None
    if in_groups and is_shared(type_):
        if count.constant is None:
            raise error(op, "an array in work-group memory must have a constant size")
        if escape is not None:
            raise error(escape, f"passing work-group memory to '{escape.name}' is not supported")
        return View(b.value(b.local(element, b.max(count, 1)).ssa), offset, sizes, strides)
    is_alloca = isinstance(op, memref.AllocaOp)
    stays = is_alloca and all(
        enclosing(user, par.Placed) is enclosing(op, par.Placed) for user in uses
    )
    room = _MOST_PRIVATE_BYTES if in_groups else _MOST_FRAME_BYTES if stays else -1
    if (
        escape is None
        and count.constant is not None
        and count.constant * byte_width(element) <= room
    ):
        memory = b.scratch(element, max(int(count.constant), 1))
        if not is_alloca:
            with b.for_(0, count) as i:
                memory[i] = 0
        return View(b.value(memory.ssa), offset, sizes, strides)
    return View(b.alloc(count, element, zeroed=not is_alloca), offset, sizes, strides)


def _uses(memory: SSAValue) -> Iterator[Operation]:
    """The ops that use it, or any view of it."""
    for user in users(memory):
        yield user
        if (
            user.dialect_name() == "memref"
            and user.results
            and "memref" in user.results[0].type.name
        ):
            yield from _uses(user.results[0])


def gather(root: Operation) -> None:
    """Acquire each buffer once, before a parallel op, and put a group's arrays at its top.

    A nest with checks asks for a version without those that the host can foresee.
    """
    for loop in outermost(root, par.Placed):
        b, acquires = Builder.before(loop), dict[SSAValue, place.AcquireOp]()
        if isinstance(loop, par.ForOp) and contains(loop, check.ThatOp):
            loop.attributes[check.FORESEE] = UnitAttr()
        for length in find(loop, place.LengthOp):
            if not defined_in(length.buffer, loop):
                b.insert(detach(length))
        for acquire in find(loop, place.AcquireOp):
            if defined_in(acquire.buffer, loop):
                continue
            if (first := acquires.setdefault(acquire.buffer, acquire)) is acquire:
                b.insert(detach(acquire))
            else:
                if acquire.access.data is place.Access.READWRITE:
                    first.access = acquire.access
                replace(acquire, [first.result])
    for groups in find(root, par.GroupsOp):
        for array in reversed([*find(groups, par.LocalOp), *find(groups, memref.AllocaOp)]):
            if array.operands and isinstance(number := constant_of(array.operands[0]), int):
                array.operands = [Builder.before(groups).index(number).ssa]
            detach(array)
            assert groups.body.block.first_op is not None
            groups.body.block.insert_op_before(array, groups.body.block.first_op)
