"""Finding the results of conditionals and loops that always equal a value from outside them.

The search is optimistic: a loop's values are assumed unchanged until an iteration shows otherwise,
and an undefined value agrees with anything.
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects import scf, ub
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import fa, par, place
from gpuopt.passes.analysis.channels import alternatives, channels, value_in
from gpuopt.passes.rewriting import defined_in, terminator, users

_READERS = (fa.ExtractOp, fa.LengthOp, place.AcquireOp, place.ResizeOp)


def forward_through(op: scf.IfOp | scf.ForOp | scf.WhileOp | par.Scope) -> None:
    """Make the users of such results and block arguments use the outer value instead."""
    incoming: dict[SSAValue, Sequence[SSAValue]] = {
        target: list(map(value_in, channel.sources))
        for channel in channels(op)
        for target in channel.targets
    }
    for value, equal in _Search(op).solve(incoming).items():
        if equal is not None and not _would_be_kept_alive(equal, op, incoming[value]):
            value.replace_all_uses_with(equal)


def _would_be_kept_alive(array: SSAValue, op: Operation, sources: Sequence[SSAValue]) -> bool:
    """A branch that does not yield an array may change it in place, unless it is used later."""
    is_array = isinstance(array.type, (fa.ArrayType, place.BufferType))
    if not (isinstance(op, scf.IfOp) and is_array) or array.type == place.records:
        return False
    inside = {user for user in users(array) if op.is_ancestor(user)} - {
        *map(terminator, op.regions)
    }
    may_change = not all(isinstance(user, _READERS) for user in inside)
    return may_change and any(source is not array for source in sources)


class _Search:
    """Each value is undefined so far (None), equal to an outer value, or only equal to itself."""

    def __init__(self, op: Operation):
        self.op = op
        self.guesses: dict[SSAValue, SSAValue | None] = {}
        self.resolved: dict[SSAValue, SSAValue | None] = {}

    def solve(
        self, incoming: dict[SSAValue, Sequence[SSAValue]]
    ) -> dict[SSAValue, SSAValue | None]:
        self.guesses = dict.fromkeys(incoming)
        changed = True
        while changed:
            changed, self.resolved = False, {}
            for value, sources in incoming.items():
                old = self.guesses[value]
                new = self.meet(value, [old, *map(self.resolve, sources)])
                if new is not None and new not in (old, value) and defined_in(new, self.op):
                    new = value
                changed |= new is not old
                self.guesses[value] = new
        return self.guesses

    def resolve(self, value: SSAValue) -> SSAValue | None:
        if value in self.guesses:
            return self.guesses[value]
        if isinstance(value.owner, ub.PoisonOp):
            return None
        if value not in self.resolved:
            self.resolved[value] = value
            looks_inside = not isinstance(self.op, scf.IfOp)
            if looks_inside and (sources := alternatives(value)) and defined_in(value, self.op):
                self.resolved[value] = self.meet(value, map(self.resolve, sources))
        return self.resolved[value]

    @staticmethod
    def meet(value: SSAValue, candidates: Iterable[SSAValue | None]) -> SSAValue | None:
        distinct = set(candidates) - {None}
        return value if len(distinct) > 1 else distinct.pop() if distinct else None
