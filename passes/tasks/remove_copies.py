from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue, Use
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.passes.aliases import is_fresh, passes_on
from gpuopt.passes.footprints import Does, Fields, Footprints, copied_fields
from gpuopt.passes.memory.liveness import Liveness
from gpuopt.passes.rewriting import contains, find, remark, replace
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.symbols import Functions, callee_of
from gpuopt.passes.tasks.rivals import THROUGH_ADDRESSES, Rivals
from gpuopt.passes.tasks.scopes import open_spawn, shares_records


@dataclass(frozen=True)
class RemoveCopies(ModulePass):
    """Remove the copies of records that nothing can tell from their originals.

    That is so if neither changes while the copy is in use, or if the original is never used again,
    as when it is returned. If others may still refer to it, the count of references decides.

        %own = place.copy %parameter  ...  %x = place.load "i32 []" %own[%i]

    becomes

        ...  %x = place.load "i32 []" %parameter[%i]
    """

    name = "remove-copies"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (shares_records(op) and contains(op, place.CopyOp)):
            return
        functions = Functions(op)
        readers = _Readers(functions)
        for function in functions.values():
            liveness = Liveness(function)
            for copy in find(function, place.CopyOp):
                if liveness.may_be_last((copy, 0)) and _is_unshared(copy.buffer):
                    remark(copy, "copy removed: the original is not used again")
                    replace(copy, [copy.buffer])
                elif readers.can_borrow(copy):
                    remark(
                        copy, "copy removed: neither it nor the original changes while it is used"
                    )
                    replace(copy, [copy.buffer])
            for copy in find(function, place.CopyOp):
                if liveness.may_be_last((copy, 0)) and not isinstance(
                    copy.buffer.owner, place.LoadOp
                ):
                    remark(copy, "copy removed, unless something else still refers to the original")
                    copy.last = UnitAttr()
        Simplify().apply(ctx, op)


def _deep_uses(handle: SSAValue) -> Iterator[Use]:
    """Those of the handle, and of the handles that are loaded through it."""
    for use in handle.uses:
        yield use
        if isinstance(load := use.operation, place.LoadOp) and load.result.type == place.records:
            yield from _deep_uses(load.result)


def _is_unshared(handle: SSAValue) -> bool:
    stored = (u.operation for u in _deep_uses(handle) if isinstance(u.operation, place.StoreOp))
    inner = [store.value for store in stored if store.field_type == place.records]
    if not all(v.has_one_use() or isinstance(v.owner, place.NullOp) for v in inner):
        return False
    return is_fresh(handle) and not any(
        passes_on(use) or isinstance(use.operation, par.WantOp) or open_spawn(use.operation, handle)
        for use in _deep_uses(handle)
    )


class _Readers:
    def __init__(self, functions: Functions):
        self.functions, self.footprints = functions, Footprints(functions)
        self.pins = contains(functions.module, place.PinOp)
        self.rivals = Rivals(functions, self.footprints)

    def only_reads(self, handle: SSAValue, assumed: set[SSAValue]) -> bool:
        """Whether it is only read, here and in callees, by tasks that end before it does."""
        assumed.add(handle)
        for use in _deep_uses(handle):
            op = use.operation
            if open_spawn(op, handle) is not None:
                return False
            if isinstance(op, func.CallOp):
                callee = self.functions[callee_of(op) or ""]
                parameter = None if callee.is_declaration else callee.args[use.index]
                if not (
                    parameter and (parameter in assumed or self.only_reads(parameter, assumed))
                ):
                    return False
            elif not isinstance(op, (place.LoadOp, place.CountOp, place.CopyOp)):
                return False
        return True

    def can_borrow(self, copy: place.CopyOp) -> bool:
        if not self.only_reads(copy.result, set()):
            return False
        fields = copied_fields(copy) | {Fields(kind.data, copy.buffer) for kind in copy.kinds}
        unseen = Does.WRITE_RAW if self.pins else Does.NOTHING
        if self.rivals.may_store([THROUGH_ADDRESSES, *(f.kind for f in fields)], during=copy):
            unseen |= Does.LOCK | Does.SIGNAL | Does.CALL_C
        for op in _while_in_use(copy):
            footprint = self.footprints.of(op)
            if footprint.does & unseen or any(f.overlap(footprint.stores) for f in fields):
                return False
        return True


def _while_in_use(copy: place.CopyOp) -> Iterator[Operation]:
    block = copy.parent
    assert block is not None
    users = {block.find_ancestor_op_in_block(use.operation) for use in _deep_uses(copy.result)}
    op: Operation | None = copy
    while users and op is not None and (op := op.next_op) is not None:
        users.discard(op)
        yield op
