"""When the memory of a tensor may be used again.

Each tensor is contiguous, and is *owned* or not. No other tensor lies in the memory of an owned
one, so its last user may change that memory, or hand it on. Any other user copies it first.
Parameters are not owned, and what a function, a loop or a branch gives always is.
"""

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

RESHAPES = ("tensor.cast", "tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape")
_LOOPS = ("scf.for", "scf.while", "affine.for")


def is_owned(tensor: SSAValue) -> bool:
    while isinstance(tensor.owner, Operation) and tensor.owner.name in RESHAPES:
        tensor = tensor.owner.operands[0]
    if isinstance(tensor.owner, Block):
        parent = tensor.owner.parent_op()
        return parent is not None and parent.name in _LOOPS
    return True


def is_last_use(tensor: SSAValue, op: Operation) -> bool:
    """Whether `op` uses it just once, and nothing can while `op` runs, or afterwards."""
    home = tensor.owner if isinstance(tensor.owner, Block) else tensor.owner.parent
    path = [op]
    while path[-1].parent is not home:
        if not isinstance(outer := path[-1].parent_op(), scf.IfOp):
            return False
        path.append(outer)
    others = [use.operation for use in tensor.uses]
    others.remove(op)
    return all(_is_over_by(other, path) for other in others)


def _is_over_by(other: Operation, path: list[Operation]) -> bool:
    """Whether `other` runs before the first op of the path, or in another branch."""
    for step in path:
        assert step.parent is not None
        if (top := step.parent.find_ancestor_op_in_block(other)) is not None:
            return step is not path[0] if top is step else top.is_before_in_block(step)
    return False
