"""Whether two handles may be to the same buffer, judging by the ops that give them."""

from typing import TypeGuard

from xdsl.dialects import func
from xdsl.ir import Block, BlockArgument, Operation, SSAValue, Use

from gpuopt.dialects import entries, par, place
from gpuopt.passes.rewriting import defined_in

_FRESH = (place.NewOp, place.CopyOp)
_LOOKERS = (place.CountOp, place.SameOp, place.IsFreedOp, place.CopyOp, place.KeepOp)
_ACCESSORS = (place.Field, par.UpdateOp, par.WantOp, par.LockedOp, place.AcquireOp)
_MADE = (place.AllocOp, place.ConstantOp, place.OwnOp)


def is_fresh(handle: SSAValue) -> bool:
    """Whether no handle that existed before this one is to its buffer."""
    return isinstance(handle.owner, _FRESH)


def passes_on(use: Use) -> bool:
    """Whether another handle to the buffer, or its address, may come of this use."""
    op = use.operation
    return not (isinstance(op, _LOOKERS) or (isinstance(op, _ACCESSORS) and use.index == 0))


def is_only_handle(handle: SSAValue) -> bool:
    return is_fresh(handle) and not any(map(passes_on, handle.uses))


def may_be_same(a: SSAValue | None, b: SSAValue | None) -> bool:
    """None stands for a handle of which nothing is known."""
    return a is b or not (_differs(a, b) or _differs(b, a))


def _differs(new: SSAValue | None, other: SSAValue | None) -> bool:
    if new is None or not (isinstance(new.owner, Operation) and is_fresh(new)):
        return False
    if other is not None and (is_fresh(other) or is_available(other, new.owner)):
        return True
    return is_only_handle(new)


def is_available(value: SSAValue, op: Operation) -> bool:
    """Whether `op` could use the value."""
    owner = value.owner
    block = owner if isinstance(owner, Block) else owner.parent
    top = block.find_ancestor_op_in_block(op) if block else None
    return top is not None and (isinstance(owner, Block) or owner.is_before_in_block(top))


def may_alias(used: SSAValue, outer: SSAValue, loop: Operation) -> bool:
    """Whether a buffer that is used in the loop may be the one from outside it."""
    if used is outer:
        return True
    if used.type != outer.type:
        return False
    if is_argument(used) and is_argument(outer):
        return False
    if outer.type == place.records:
        return may_be_same(used, outer)
    if isinstance(used.owner, _MADE) and defined_in(used, loop):
        return False
    fresh = [isinstance(value.owner, _MADE) for value in (used, outer)]
    return not (all(fresh) or (any(fresh) and any(map(_is_parameter, (used, outer)))))


def _is_parameter(value: SSAValue) -> bool:
    return isinstance(value.owner, Block) and isinstance(value.owner.parent_op(), func.FuncOp)


def is_argument(buffer: SSAValue) -> TypeGuard[BlockArgument]:
    """Of an entry point. The runtime lets none overlap one that is written."""
    function = buffer.owner.parent_op() if _is_parameter(buffer) else None
    return function is not None and entries.SIGNATURE in function.attributes
