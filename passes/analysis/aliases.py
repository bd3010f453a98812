"""Whether two handles to records may be to the same buffer."""

from xdsl.ir import Block, Operation, SSAValue, Use

from gpuopt.dialects import par, place

_FRESH = (place.NewOp, place.CopyOp)
_LOOKERS = (place.CountOp, place.SameOp, place.IsFreedOp, place.CopyOp, place.KeepOp)
_ACCESSORS = (place.Field, par.UpdateOp, par.WantOp, par.LockedOp, place.AcquireOp)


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
