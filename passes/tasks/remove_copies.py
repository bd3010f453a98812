from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.footprints import (
    MAY_SYNCHRONISE,
    Does,
    Fields,
    Footprints,
    copied_fields,
)
from gpuopt.passes.analysis.liveness import Liveness
from gpuopt.passes.rewriting import contains, find, remark, replace, users
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.tasks.handles import Handles, deep_uses, is_unshared
from gpuopt.passes.tasks.rivals import BY_FREEING, THROUGH_ADDRESSES, Rivals
from gpuopt.passes.tasks.scopes import shares_records
from gpuopt.passes.utils.symbols import Functions

_FURTHEST_STORE = 256


@dataclass(frozen=True)
class RemoveCopies(ModulePass):
    """Remove the copies of records that nothing can tell from their originals.

    That is so if neither changes while the copy is in use, or if the original is never used again,
    as when it is returned or its field is about to be overwritten. If others may still refer to it,
    the count of references decides.

        %own = place.copy %parameter  ...  %x = place.load "i32 []" %own[%i]

    becomes

        ...  %x = place.load "i32 []" %parameter[%i]
    """

    name = "remove-copies"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (shares_records(op) and contains(op, place.CopyOp)):
            return
        remover, liveness = _Remover(Functions(op)), Liveness(op)
        for copy in find(op, place.CopyOp):
            if (reason := remover.why_needless(copy, liveness)) is not None:
                remark(copy, f"copy removed: {reason}")
                replace(copy, [copy.buffer])
        # All is asked first, since letting go adds stores that the analyses have not numbered.
        copies = {c: liveness.may_be_last((c, 0)) for c in find(op, place.CopyOp)}
        for copy, may_be_last in copies.items():
            if may_be_last and remover.let_go(copy.buffer):
                remark(copy, "copy removed, unless something else still refers to the original")
                copy.last = UnitAttr()
            elif remover.handles.only_reads(copy.result):
                remark(copy, "copy kept: it is only read, but the original may change")
        Simplify().apply(ctx, op)


class _Remover:
    def __init__(self, functions: Functions):
        self.functions, self.footprints = functions, Footprints(functions)
        fields = find(functions.module, place.Field)
        self.handle_kinds = {op.kind.data for op in fields if op.field_type == place.records}
        self.rivals = Rivals(functions, self.footprints)
        self.handles = Handles(functions, self.footprints)

    def why_needless(self, copy: place.CopyOp, liveness: Liveness) -> str | None:
        is_last = liveness.may_be_last((copy, 0)) and not _has_parts_in_use(copy, liveness)
        if is_last and is_unshared(copy.buffer, copy):
            return "the original is not used again"
        if self.handles.only_reads(copy.result) and (
            self.is_undisturbed(copy)
            or self.handles.is_frozen(copy.buffer, [copy, *_while_in_use(copy)])
        ):
            return "neither it nor the original changes while it is used"
        return None

    def is_undisturbed(self, copy: place.CopyOp) -> bool:
        """Whether nothing at all that might be the original is stored while the copy is used."""
        if not self.handles.only_reads(copy.result, promptly=True):
            return False
        fields = copied_fields(copy)
        kinds = {THROUGH_ADDRESSES, *(f.kind for f in fields)}
        unseen = Does.WRITE_RAW if self.footprints.pins else Does.NOTHING
        if kinds & self.handle_kinds:  # `free` makes them null.
            kinds.add(BY_FREEING)
            unseen |= Does.FREE
        if self.rivals.may_store(kinds, during=copy):
            unseen |= MAY_SYNCHRONISE
        return not any(
            footprint.does & unseen or any(f.overlap(footprint.stores) for f in fields)
            for footprint in map(self.footprints.of, _while_in_use(copy))
        )

    def let_go(self, handle: SSAValue) -> bool:
        """Whether no field is known to refer to it, once one that is to be overwritten is null."""
        if not isinstance(load := handle.owner, place.LoadOp):
            return True
        if load.speculative or self.footprints.pins:
            return False
        for op in islice(_following(load), _FURTHEST_STORE):
            if isinstance(op, place.StoreOp) and op.operands[:2] == load.operands[:2]:
                b = Builder.after(load)
                null = b.emit(place.NullOp()).ssa
                b.insert(place.StoreOp(load.kind.data, load.buffer, load.index, null))
                return True
            footprint = self.footprints.of(op)
            if footprint.does & MAY_SYNCHRONISE or Fields.of(load).overlap(footprint.loads):
                break
        return False


def _has_parts_in_use(copy: place.CopyOp, liveness: Liveness) -> bool:
    """Whether a handle that was loaded from the original before the copy is used after it."""
    loads = (op for op in users(copy.buffer) if isinstance(op, place.LoadOp))
    parts = (op.result for op in loads if liveness.precedes(op, copy))
    uses = (use for part in parts if part.type == place.records for use in deep_uses(part))
    return any(liveness.precedes(copy, use.operation) for use in uses)


def _following(op: Operation) -> Iterator[Operation]:
    while op.next_op is not None:
        yield (op := op.next_op)


def _while_in_use(copy: place.CopyOp) -> Iterator[Operation]:
    block = copy.parent
    assert block is not None
    ahead = {block.find_ancestor_op_in_block(use.operation) for use in deep_uses(copy.result)}
    for op in _following(copy):
        if not ahead:
            return
        ahead.discard(op)
        yield op
