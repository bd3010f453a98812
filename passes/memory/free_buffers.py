from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import place, rec
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import CONSTANTS


@dataclass(frozen=True)
class FreeBuffers(ModulePass):
    """Release each buffer after its last use, counting references only where it is shared.

    Functions borrow their parameters. Results, yields, loop-carried values and boxes each own a
    reference, which is handed over rather than counted if its owner has no further use for it.

        %t = place.alloc %n  ...  %x = memref.load %m[%i]      // %m = place.acquire %t
        func.return %x, %xs

    becomes

        %t = place.alloc %n  ...  %x = memref.load %m[%i]
        place.release %t
        place.retain %xs
        func.return %x, %xs
    """

    name = "free-buffers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        op.attributes[place.COUNTED] = UnitAttr()
        for block in [b for inner in nested_ops(op) for r in inner.regions for b in r.blocks]:
            _count_references(block)


def _is_buffer(value: SSAValue) -> bool:
    return isinstance(value.type, place.BufferType) and not isinstance(value.owner, CONSTANTS)


def _consumed(op: Operation) -> Sequence[SSAValue]:
    """The buffers of which `op` takes over a reference, once for each reference."""
    takes = op.next_op is None or isinstance(op, (scf.ForOp, scf.WhileOp, rec.BoxOp))
    return [value for value in op.operands if _is_buffer(value)] if takes else []


def _count_references(block: Block) -> None:
    ops = list(block.ops)
    order = {op: number for number, op in enumerate(ops)}
    owned: list[SSAValue] = [result for op in ops for result in op.results if _is_buffer(result)]
    if not isinstance(block.parent_op(), func.FuncOp):
        owned += filter(_is_buffer, block.args)
    consumed = {op: list(values) for op in ops if (values := _consumed(op))}
    for buffer in owned:
        if isinstance(buffer.owner, (arith.SelectOp, rec.UnboxOp)):
            # These only pass on a reference that another value owns.
            Builder.after(buffer.owner).insert(place.RetainOp(buffer))
    for buffer in owned:
        uses = _uses(buffer)
        tops = [top for use in uses if (top := block.find_ancestor_op_in_block(use)) in order]
        last = max(tops, key=order.__getitem__, default=None)
        used_inside = any(use is not last and last.is_ancestor(use) for use in uses if last)
        if last is not None and buffer in consumed.get(last, ()) and not used_inside:
            consumed[last].remove(buffer)
        else:
            _release_after(last or buffer.owner, buffer, order)
    for op, buffers in consumed.items():
        for buffer in buffers:
            Builder.before(op).insert(place.RetainOp(buffer))


def _uses(value: SSAValue) -> list[Operation]:
    """The ops that use a buffer, or a `memref` that it backs."""
    users = [use.operation for use in value.uses]
    views = (r for user in users for r in user.results if isinstance(r.type, MemRefType))
    return users + [user for view in views for user in _uses(view)]


def _release_after(last: Operation | Block, buffer: SSAValue, order: dict[Operation, int]) -> None:
    """Insert the release just before the next op that was there to begin with."""
    following = last.first_op if isinstance(last, Block) else last.next_op
    while following not in order:
        assert following is not None
        following = following.next_op
    assert following is not None
    Builder.before(following).insert(place.ReleaseOp(buffer))
