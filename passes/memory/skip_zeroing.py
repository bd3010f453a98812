from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width
from gpuopt.passes.induction import counts_by_one
from gpuopt.passes.rewriting import find, remark, users


@dataclass(frozen=True)
class SkipZeroing(ModulePass):
    """Do not clear new records that a loop overwrites whole before anything else uses them.

    On a device, clearing a short vector takes as long as the kernel that fills it.

        %v = place.new %n of #place.layout<4>
        par.for %n { ^bb0(%i): ...  memref.store %x, %elements_of_v[%i] }

    becomes

        %v = place.new unset %n of #place.layout<4>
        ...
    """

    name = "skip-zeroing"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for new in find(op, place.NewOp):
            if new.unset is None and not new.layout.handles and _is_filled_first(new):
                new.unset = UnitAttr()
                remark(new, "not cleared, since a loop overwrites all of it")


def _is_filled_first(new: place.NewOp) -> bool:
    assert new.parent is not None
    by_place: dict[Operation | None, list[Operation]] = {}
    for user in users(new.result):
        touching = users(user.result) if isinstance(user, place.AcquireOp) else [user]
        for op in (op for op in touching if not isinstance(op, place.CountOp)):
            by_place.setdefault(new.parent.find_ancestor_op_in_block(op), []).append(op)
    first = new.next_op
    while first is not None and first not in by_place:
        first = first.next_op
    if first is None or not _counts_to(first, new.count):
        return False
    match by_place[first]:
        case [memref.StoreOp() as store] if store.parent_op() is first:
            whole = byte_width(store.value.type) == new.layout.size.data
            return whole and tuple(store.indices) == first.regions[0].block.args[:1]
    return False


def _counts_to(loop: Operation, count: SSAValue) -> bool:
    """Whether it is a loop that goes through all the indices below `count`."""
    if isinstance(loop, scf.ForOp) and counts_by_one(loop) and constant_of(loop.lb) == 0:
        return _is_at_least(loop.ub, count)
    return isinstance(loop, par.ForOp) and _is_at_least(loop.length, count)


def _is_at_least(value: SSAValue, other: SSAValue) -> bool:
    return value is other or (
        isinstance(value.owner, arith.MaxSIOp) and other in value.owner.operands
    )
