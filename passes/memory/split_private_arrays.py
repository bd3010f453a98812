from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp, NoneAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width
from gpuopt.passes.rewriting import erase, find, replace, users

_BODIES = (par.GroupsOp, par.WavefrontOp, par.ForOp)
_JOINS = (scf.IfOp, scf.ForOp, scf.WhileOp)


@dataclass(frozen=True)
class SplitPrivateArrays(ModulePass):
    """Make variables of the elements of a private array that is only accessed at constant places.

    `promote-cells` then keeps them in registers. This is what becomes of a scalar whose address is
    passed to a function, once that is inlined.

        %a = memref.alloca() : memref<2xi32>  memref.store %x, %a[%one]

    becomes

        %a1 = rec.cell(%zero)  rec.store %a1(%x)
    """

    name = "split-private-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        for array in find(op, memref.AllocaOp):
            type_ = array.memref.type
            is_private_row = type_.memory_space == NoneAttr() and type_.get_num_dims() == 1
            if is_private_row and isinstance(array.parent_op(), _BODIES):
                _split(array)


class _Bytes(NamedTuple):
    start: int
    stop: int


def _split(array: memref.AllocaOp) -> None:
    elements: dict[_Bytes, list[Operation]] = defaultdict(list)
    for access, where in _accesses(array.memref, 0):
        if where is None or not _only_joins_between(array, access):
            return
        elements[where].append(access)
    if any(first.stop > second.start for first, second in pairwise(sorted(elements))):
        return
    for accesses in elements.values():
        type_, b = _type_of(accesses[0]), Builder.before(array)
        cell = b.cell(b.constant(0, type_)).named(array.memref.name_hint or "")
        for access in accesses:
            b = Builder.before(access)
            if isinstance(access, memref.StoreOp):
                b.store(cell, b.bitcast(b.value(access.value), type_))
                erase(access)
            else:
                replace(access, [b.bitcast(b.load(cell, type_), _type_of(access)).ssa])
    _erase_with_windows(array)


def _accesses(memory: SSAValue, start: int) -> Iterator[tuple[Operation, _Bytes | None]]:
    """Each use, through any windows, with the bytes that it touches if those are known."""
    size = byte_width(place.element_of(memory))
    for user in users(memory):
        is_known = isinstance(user, (memref.LoadOp, memref.StoreOp, place.WindowOp))
        position = constant_of(user.operands[-1]) if is_known else None
        if not isinstance(position, int):
            yield user, None
        elif isinstance(user, place.WindowOp):
            yield from _accesses(user.result, start + position * size)
        else:
            yield user, _Bytes(start + position * size, start + (position + 1) * size)


def _only_joins_between(array: Operation, access: Operation) -> bool:
    while access.parent is not array.parent:
        if not isinstance(outer := access.parent_op(), _JOINS):
            return False
        access = outer
    return True


def _type_of(access: Operation) -> Attribute:
    return place.element_of(access.operands[-2])


def _erase_with_windows(op: Operation) -> None:
    for window in list(users(op.results[0])):
        _erase_with_windows(window)
    erase(op)
