"""The accesses that an iteration makes to neighbouring elements, such as a point's coordinates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from xdsl.dialects import arith, memref
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.effects import is_functional, is_speculatable
from gpuopt.passes.analysis.overlap import may_overlap


@dataclass(eq=False)
class Bundle:
    """Loads that can all be made at the first of them, or stores that can be at the last."""

    memory: SSAValue
    base: SSAValue
    stores: bool
    offsets: dict[Operation, int] = field(default_factory=dict)
    """From the base, in the order of the program."""
    overwritten: set[int] = field(default_factory=set)
    """The offsets whose stores may be made after it began."""

    @property
    def leader(self) -> Operation:
        return list(self.offsets)[-1 if self.stores else 0]

    @property
    def length(self) -> int:
        return max(self.offsets.values()) - min(self.offsets.values()) + 1

    def field_of(self, access: Operation) -> int:
        return self.offsets[access] - min(self.offsets.values())

    def has_room(self, offset: int, longest: int) -> bool:
        return all(abs(offset - other) < longest for other in self.offsets.values())


def bundles_in(block: Block, longest: Callable[[SSAValue, SSAValue], int]) -> Iterator[Bundle]:
    """`longest` says how many elements one may span, given its `memref` and a position in it."""
    found: list[Bundle] = []
    open_: list[Bundle] = []
    for op in block.ops:
        if isinstance(op, (memref.LoadOp, memref.StoreOp)) and len(op.indices) == 1:
            base, offset = _shifted(op.indices[0])
            own = Bundle(op.memref, base, isinstance(op, memref.StoreOp))
            open_ = [bundle for bundle in open_ if _survives(bundle, own, offset, op)]
            most = 1 if place.element_of(op.memref) == i1 else longest(op.memref, op.indices[0])
            if most > 1:
                fitting = (b for b in open_ if _takes(b, own, offset) and b.has_room(offset, most))
                if (bundle := next(fitting, own)) is own:
                    if not own.stores:
                        own.overwritten = _delayed(open_, own)
                    open_.append(own)
                    found.append(own)
                bundle.offsets[op] = offset
        elif not _only_computes(op):
            open_ = []
    # Loads may take in what lies between them.
    whole = (b for b in found if not b.stores or len(b.offsets) == b.length)
    return (bundle for bundle in whole if bundle.length > 1)


def _delayed(open_: list[Bundle], loads: Bundle) -> set[int]:
    """The offsets of earlier stores that may yet move past the first of these loads."""
    stores = (bundle for bundle in open_ if bundle.stores and _are_relative(bundle, loads))
    return {offset for bundle in stores for offset in bundle.offsets.values()}


def _only_computes(op: Operation) -> bool:
    return is_speculatable(op) if op.regions else is_functional(type(op))


def _are_relative(one: Bundle, other: Bundle) -> bool:
    return one.memory is other.memory and one.base is other.base


def _takes(bundle: Bundle, access: Bundle, offset: int) -> bool:
    is_alike = _are_relative(bundle, access) and bundle.stores == access.stores
    return is_alike and offset not in bundle.overwritten


def _survives(bundle: Bundle, access: Bundle, offset: int, op: Operation) -> bool:
    """Whether it may still take members after this access."""
    if not (bundle.stores or access.stores):
        return True
    if not _are_relative(bundle, access):
        return not may_overlap(bundle.memory, access.memory, op)
    if bundle.stores:
        return offset not in bundle.offsets.values()
    bundle.overwritten.add(offset)
    return True


def _shifted(position: SSAValue) -> tuple[SSAValue, int]:
    offset = 0
    while isinstance(op := position.owner, (arith.AddiOp, arith.SubiOp)):
        if not isinstance(step := constant_of(op.rhs), int):
            break
        position, offset = op.lhs, offset + (step if isinstance(op, arith.AddiOp) else -step)
    return position, offset
