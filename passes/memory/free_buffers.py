from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import entries, fn, par, place, rec
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import uses_of
from gpuopt.passes.analysis.channels import Slot, sources_in, value_in
from gpuopt.passes.memory.loans import Loans
from gpuopt.passes.rewriting import CONSTANTS, find
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.signature import leaves

_LENDERS = (arith.SelectOp, rec.Unpack, memref.LoadOp, place.LoadOp)
"""These only pass on a reference that another value owns."""


@dataclass(frozen=True)
class FreeBuffers(ModulePass):
    """Release each buffer and box after its last use, counting references only where it is shared.

    Results, yields, loop-carried values, fields and the contents of boxes each own a reference,
    which is handed over rather than counted if its owner has no further use for it. Functions,
    branches and tasks borrow, except a buffer that may reach a `place.own` or a `place.copy last`:
    a spare reference would make that copy. A handle that is loaded from a field is borrowed too,
    for as long as nothing can change the field.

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
        counter, ops = _Counter(Functions(op)), nested_ops(op)
        for block in [b for inner in ops for r in inner.regions for b in r.blocks]:
            counter.count_references(block)
        for inner in ops:
            _release_overwritten(inner)


def _is_counted(value: SSAValue) -> bool:
    return place.is_counted(value.type) and not isinstance(value.owner, CONSTANTS)


class _Counter:
    def __init__(self, functions: Functions):
        self.functions = functions
        self.precious = _precious(functions)
        self.loans = Loans(functions, self.precious, self.consumed)
        self.inherited: dict[Block, list[SSAValue]] = defaultdict(list)
        """The references that a block is given, beside those of a loop's block arguments."""
        for function in functions.values():
            if not function.is_declaration:
                self.inherited[function.body.blocks[0]] = self.owned_parameters(function)

    def owned_parameters(self, function: func.FuncOp) -> list[SSAValue]:
        signature = function.attributes.get(entries.SIGNATURE)
        if not isinstance(signature, fn.SignatureAttr):
            return [arg for arg in function.args if arg in self.precious]
        parameters = entries.to_signature(signature).parameters
        written = (p.written for p in parameters for leaf in leaves(p.type) if leaf.rank)
        buffers = filter(_is_counted, function.args)
        return [buffer for buffer, is_written in zip(buffers, written, strict=False) if is_written]

    def consumed(self, op: Operation) -> list[Slot]:
        """The operands of which `op` takes over a reference, unless what receives them is lent."""
        taken: Iterable[int] = ()
        if op.next_op is None or isinstance(op, (scf.ForOp, scf.WhileOp, rec.Pack)) or _reuses(op):
            taken = range(len(op.operands))
        elif isinstance(op, (rec.StoreOp, place.StoreOp)):
            taken = range(1, len(op.operands))
        elif isinstance(op, memref.StoreOp):
            taken = [0]
        elif isinstance(op, func.CallOp) and self.precious:
            taken = [to.index for _, to in _passed(op, self.functions) if to in self.precious]
        return [(op, position) for position in taken if _is_counted(op.operands[position])]

    def owned(self, block: Block) -> list[SSAValue]:
        values: list[SSAValue] = [result for op in block.ops for result in op.results]
        values += self.inherited[block]
        if not isinstance(block.parent_op(), func.FuncOp):
            values += block.args
        return [value for value in values if _is_counted(value) and value not in self.loans.lent]

    def count_references(self, block: Block) -> None:
        order = {op: number for number, op in enumerate(block.ops)}
        owned, at_end = self.owned(block), []
        for handle in owned:
            is_lent = isinstance(handle.owner, _LENDERS) or handle in self.loans.retained
            if is_lent and isinstance(handle.owner, Operation) and handle.owner in order:
                Builder.after(handle.owner).insert(place.RetainOp(handle))
        consumed = {
            op: [value_in(slot) for slot in slots if slot not in self.loans.slots]
            for op in order
            if (slots := self.consumed(op))
        }
        for handle in owned:
            uses = [*uses_of(handle), *self.loans.through_borrowers[handle]]
            tops = [top for use in uses if (top := block.find_ancestor_op_in_block(use)) in order]
            last = max(tops, key=order.__getitem__, default=None)
            used_inside = any(use is not last and last.is_ancestor(use) for use in uses if last)
            if last is not None and self._hands_over(last, handle, consumed) and not used_inside:
                consumed[last].remove(handle)
            elif last is not None and handle in self.precious and _runs_one_region(last, handle):
                for region in last.regions:
                    self.inherited[region.block].append(handle)
            elif last is block.last_op:
                at_end.append(handle)
            else:
                own = handle.owner if handle.owner in order else block
                _release_after(last or own, handle, order)
        for op, handles in consumed.items():
            for handle in handles:
                Builder.before(op).insert(place.RetainOp(handle))
        for handle in at_end:
            assert block.last_op is not None
            Builder.before(block.last_op).insert(place.ReleaseOp(handle))

    def _hands_over(
        self, op: Operation, handle: SSAValue, consumed: dict[Operation, list[SSAValue]]
    ) -> bool:
        """Not if the op borrows the handle as well, since it would then outlive its owner."""
        taken = consumed.get(op, []).count(handle)
        lends = op.next_op is not None and op in self.loans.through_borrowers[handle]
        return taken > 0 and taken == list(op.operands).count(handle) and not lends


def _reuses(op: Operation) -> bool:
    return isinstance(op, place.OwnOp) or (isinstance(op, place.CopyOp) and op.last is not None)


def _runs_one_region(op: Operation, handle: SSAValue) -> bool:
    """Whether the op runs just one of its regions, once, and only there needs the handle."""
    if isinstance(op, scf.IfOp):
        return bool(op.false_region.blocks)
    return isinstance(op, par.Scope) and handle not in op.operands


def _passed(call: func.CallOp, functions: Functions) -> list[tuple[SSAValue, BlockArgument]]:
    callee = functions.get(callee_of(call) or "")
    if callee is None or callee.is_declaration or entries.SIGNATURE in callee.attributes:
        return []
    return list(zip(call.arguments, callee.args, strict=True))


def _precious(functions: Functions) -> set[SSAValue]:
    """The buffers that may reach a `place.own` or a `place.copy last`, through joins and calls."""
    pending = [op.operands[0] for op in nested_ops(functions.module) if _reuses(op)]
    if not pending:
        return set()
    origins = {v: list(map(value_in, slots)) for v, slots in sources_in(functions.module).items()}
    for call in find(functions.module, func.CallOp):
        for argument, parameter in _passed(call, functions):
            origins.setdefault(parameter, []).append(argument)
    found: set[SSAValue] = set()
    while pending:
        if (buffer := pending.pop()) not in found:
            found.add(buffer)
            pending += origins.get(buffer, ())
    return found


def _release_after(last: Operation | Block, handle: SSAValue, order: dict[Operation, int]) -> None:
    """Insert the release just before the next op that was there to begin with."""
    following = last.first_op if isinstance(last, Block) else last.next_op
    while following not in order:
        assert following is not None
        following = following.next_op
    assert following is not None
    Builder.before(following).insert(place.ReleaseOp(handle))


def _release_overwritten(op: Operation) -> None:
    old: Operation
    if isinstance(op, rec.StoreOp) and any(map(place.is_counted, op.fields.types)):
        old = rec.LoadOp(op.handle, op.fields.types)
    elif isinstance(op, memref.StoreOp) and place.is_counted(op.value.type):
        old = memref.LoadOp.get(op.memref, op.indices)
    elif isinstance(op, place.StoreOp) and op.value.type == place.records:
        old = place.LoadOp(op.kind.data, op.buffer, op.index, place.records)
    else:
        return
    for handle in filter(_is_counted, Builder.before(op).insert(old).results):
        Builder.after(op).insert(place.ReleaseOp(handle))
