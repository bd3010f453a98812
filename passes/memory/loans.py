"""Which handles to records need no reference of their own, because another one keeps them alive.

A handle that is loaded from a field is *lent* by the buffer that has the field, as long as nothing
can change that field. The same goes for all that a conditional or a loop makes of such handles and
of those from outside it, so that a search of a list or a tree counts nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from xdsl.dialects import arith
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import place
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import uses_of
from gpuopt.passes.analysis.channels import Slot, channels, sources_in, value_in
from gpuopt.passes.analysis.footprints import Does, Fields, Footprint, Footprints
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.rewriting import CONSTANTS, defined_in
from gpuopt.passes.utils.symbols import Functions


@dataclass
class _Loan:
    op: Operation
    handles: set[SSAValue] = field(default_factory=set)
    lenders: set[SSAValue] = field(default_factory=set)
    """The handles from before the op, from which the others are reached."""
    path: set[Fields] = field(default_factory=set)
    """The fields through which they are reached."""


class Loans:
    """A `precious` buffer is never made to wait for a borrower where it could be `consumed`."""

    def __init__(
        self,
        functions: Functions,
        precious: Collection[SSAValue],
        consumed: Callable[[Operation], Sequence[Slot]],
    ):
        self.lent: set[SSAValue] = set()
        self.retained: set[SSAValue] = set()
        """Results that are lent as they are made, but then need a reference of their own."""
        self.slots: set[Slot] = set()
        """The operands that only pass a value on to one of those."""
        self.through_borrowers: dict[SSAValue, set[Operation]] = defaultdict(set)
        """For each lender, the ops that use what it has lent."""
        self._precious, self._consumed = precious, consumed
        ops = nested_ops(functions.module)
        # Later handles come first, since they decide how long earlier ones are needed.
        candidates = [(op, handle) for op in reversed(ops) for handle in _candidates(op)]
        if candidates:
            self._sources = sources_in(functions.module)
            self._footprint = cache(Footprints(functions).of)
            self._order = {op: number for number, op in enumerate(ops)}
        for op, handle in candidates:
            is_settled = handle in self.lent or handle in self.retained
            if not is_settled and (loan := self._trace(op, handle)):
                self._grant_if_safe(loan)

    def _trace(self, op: Operation, handle: SSAValue) -> _Loan | None:
        loan, pending = _Loan(op), [handle]
        while pending:
            value = pending.pop()
            if value in loan.handles or isinstance(owner := value.owner, CONSTANTS):
                continue
            if owner is not op and not defined_in(value, op):
                loan.lenders.add(value)
                continue
            loan.handles.add(value)
            if isinstance(owner, place.LoadOp):
                loan.path.add(Fields.of(owner))
                pending.append(owner.buffer)
            elif isinstance(owner, arith.SelectOp):
                pending += owner.operands[1:]
            elif value in self._sources and value not in self._precious:
                pending += map(value_in, self._sources[value])
                pending += _fellows(value)
            else:
                return None
        return loan

    def _grant_if_safe(self, loan: _Loan) -> None:
        """A result that is needed for longer than the loan can last is retained after the op."""
        results = loan.handles.intersection(loan.op.results)
        lasting = {result for result in results if self._lasts(loan, self._uses([result]))}
        if self._may_change(loan, [loan.op]):
            return
        if lasting != results and not isinstance(loan.op, LOOPS):
            return  # It would save nothing.
        self.lent |= loan.handles - (results - lasting)
        self.retained |= results - lasting
        self.slots.update(slot for h in loan.handles for slot in self._sources.get(h, ()))
        uses = self._uses(loan.handles - (results - lasting)) | {loan.op}
        for lender in loan.lenders:
            self.through_borrowers[lender] |= uses

    def _uses(self, handles: Iterable[SSAValue]) -> set[Operation]:
        return {op for h in handles for op in (*uses_of(h), *self.through_borrowers[h])}

    def _lasts(self, loan: _Loan, uses: Collection[Operation]) -> bool:
        span = self._span(loan.op, uses)
        if self._delays_a_precious_one(loan, span):
            return False
        if isinstance(span[-1], place.StoreOp):
            span.pop()  # What it overwrites is released only afterwards.
        return not self._may_change(loan, span)

    def _may_change(self, loan: _Loan, ops: Iterable[Operation]) -> bool:
        return bool(loan.path) and any(_may_change(self._footprint(op), loan.path) for op in ops)

    def _span(self, first: Operation, uses: Collection[Operation]) -> list[Operation]:
        """The ops of a block, from the first to the last that contains a use."""
        end = max(map(self._order.__getitem__, uses), default=0)
        span = [first]
        while (op := span[-1].next_op) is not None and self._order[op] <= end:
            span.append(op)
        return span

    def _delays_a_precious_one(self, loan: _Loan, span: Sequence[Operation]) -> bool:
        return any(
            (use.operation, use.index) in self._consumed(use.operation)
            and any(op.is_ancestor(use.operation) for op in span[1:])
            for lender in loan.lenders
            if lender in self._precious
            for use in lender.uses
        )


def _candidates(op: Operation) -> Iterator[SSAValue]:
    handles: Sequence[SSAValue] = op.results
    if not isinstance(op, (place.LoadOp, arith.SelectOp)):
        handles = [channel.targets[0] for channel in channels(op)] if op.regions else ()
    return (handle for handle in handles if handle.type == place.records)


def _fellows(target: SSAValue) -> list[SSAValue]:
    """All that receive the same channel."""
    op = target.owner.parent_op() if isinstance(target.owner, Block) else target.owner
    assert op is not None
    return next(channel.targets for channel in channels(op) if target in channel.targets)


def _may_change(footprint: Footprint, path: Collection[Fields]) -> bool:
    """Whether this task may change one of the fields, or tell another that it may."""
    if footprint.does & (Does.FREE | Does.LOCK | Does.CALL_C):
        return True
    updates_a_memref = any(not stored.kind for stored in footprint.stores)
    return updates_a_memref or any(fields.overlap(footprint.stores) for fields in path)
