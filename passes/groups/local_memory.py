"""Where a kernel's local arrays lie."""

from typing import TypeVar

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width, i32
from gpuopt.passes.rewriting import defined_in, erase, error, find, replace, replace_memref

_Size = TypeVar("_Size", Value, int)

_TOO_MANY_BYTES = 2**31 - 1


def lay_out(b: Builder, groups: par.GroupsOp, static_bytes: int) -> SSAValue | None:
    """Replace each `par.local`, and return how many bytes the launch must ask for, if any.

    The small arrays are declared, since a compiler then knows that they overlap no other. Of the
    rest, those of constant length come first, and so have constant offsets.
    """
    arrays, end = find(groups, par.LocalOp), None
    for array in sorted(arrays, key=lambda array: (_size(array) is None, _size(array))):
        here, size, element = Builder.before(array), _size(array), place.element_of(array.result)
        if size is not None and size <= static_bytes:
            static_bytes -= size
            declared = here.scratch(element, size // byte_width(element), shared=True)
            replace_memref(
                array.result, b.value(declared.ssa).named(array.result.name_hint or "").ssa
            )
            erase(array)
        else:
            start = b.index(0) if end is None else end
            end = start + (_bytes(b, array, groups) if size is None else min(size, _TOO_MANY_BYTES))
            replace(array, here.insert(simt.SharedOp(start.ssa, array.result.type)).results)
    return None if end is None else b.min(end, _TOO_MANY_BYTES).to(i32).ssa


def _padded(size: _Size) -> _Size:
    return (size + (simt.SharedOp.ALIGNMENT - 1)) & -simt.SharedOp.ALIGNMENT


def _size(array: par.LocalOp) -> int | None:
    if (length := constant_of(array.length)) is None:
        return None
    return _padded(max(int(length) % 2**64, 1) * byte_width(place.element_of(array.result)))


def _bytes(b: Builder, array: par.LocalOp, groups: par.GroupsOp) -> Value:
    if defined_in(array.length, groups):
        raise error(array, "the length of a local array must come from outside the groups")
    length = b.binary(arith.MinUIOp, None, b.value(array.length), _TOO_MANY_BYTES)
    return _padded(length * byte_width(place.element_of(array.result)))
