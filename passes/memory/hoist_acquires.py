from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import TypeGuard

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import entries, par, place
from gpuopt.dialects.place import Access, BufferType
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.aliases import may_be_same
from gpuopt.passes.loops import LOOPS
from gpuopt.passes.memory.moves import Moves
from gpuopt.passes.rewriting import defined_in, enclosing, erase, find, move_before
from gpuopt.passes.symbols import Functions

_FRESH = (place.AllocOp, place.ConstantOp, place.OwnOp)


@dataclass(frozen=True)
class HoistAcquires(ModulePass):
    """Acquire a buffer once before a loop, unless the loop could make that copy stale or move it.

    An acquire never leaves a `par.spawn`: the task keeps a buffer alive, but not a `memref`.

        par.for %n { %a = place.acquire read %xs in host  %b = place.acquire read %xs in host ... }

    becomes

        %a = place.acquire read %xs in host
        par.for %n { ... }
    """

    name = "hoist-acquires"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        @cache
        def disturbed(loop: Operation, space: Attribute | None, access: Access) -> set[SSAValue]:
            ops = (inner for inner in nested_ops(loop) if _disturbs(inner, space, access, loop))
            return {v for inner in ops for v in inner.operands if isinstance(v.type, BufferType)}

        def must_stay(acquire: place.AcquireOp, loop: Operation) -> bool:
            if isinstance(loop, par.SpawnOp) or acquire.part or defined_in(acquire.buffer, loop):
                return True
            if acquire.buffer.type == place.records:
                return place.COUNTED in op.attributes or moves.disturb(acquire, loop)
            hazards = disturbed(loop, acquire.space, acquire.access.data)
            return any(may_alias(buffer, acquire.buffer, loop) for buffer in hazards)

        moves = Moves(Functions(op))
        hoisted: dict[Hashable, place.AcquireOp] = {}
        for acquire in find(op, place.AcquireOp):
            target, loop = None, enclosing(acquire, *LOOPS, par.SpawnOp)
            while loop is not None and not must_stay(acquire, loop):
                target, loop = loop, enclosing(loop, *LOOPS, par.SpawnOp)
            if target is None:
                continue
            key = target, acquire.buffer, acquire.space, acquire.kind, acquire.result.type
            first = hoisted.setdefault(key, acquire)
            if first is acquire:
                move_before(target, acquire)
            else:
                if first.access != acquire.access:
                    first.access = place.AccessAttr(Access.READWRITE)
                acquire.result.replace_all_uses_with(first.result)
        for acquire in find(op, place.AcquireOp):
            if not acquire.result.uses:
                erase(acquire)


def _disturbs(op: Operation, space: Attribute | None, access: Access, loop: Operation) -> bool:
    """Whether `op`, somewhere in `loop`, may spoil such a copy of a buffer that it is given."""
    match op:
        case place.AcquireOp():
            both_read = op.access.data is Access.READ and access is Access.READ
            return op.space != space and not both_read
        case place.PeekOp():
            return access is not Access.READ
        case func.CallOp():
            # The iterations of a parallel loop are independent, and its callees stay on its side.
            return not isinstance(loop, par.Placed)
    return isinstance(op, (place.ResizeOp, place.ReleaseOp))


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
    if isinstance(used.owner, _FRESH) and defined_in(used, loop):
        return False
    fresh = [isinstance(value.owner, _FRESH) for value in (used, outer)]
    return not (all(fresh) or (any(fresh) and any(map(_is_parameter, (used, outer)))))


def _is_parameter(value: SSAValue) -> bool:
    return isinstance(value.owner, Block) and isinstance(value.owner.parent_op(), func.FuncOp)


def is_argument(buffer: SSAValue) -> TypeGuard[BlockArgument]:
    """Of an entry point. The runtime lets none overlap one that is written."""
    function = buffer.owner.parent_op() if _is_parameter(buffer) else None
    return function is not None and entries.SIGNATURE in function.attributes
