"""Dividing a run of launches into chains, in which no item needs what another one has done."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.locations import position_of
from gpuopt.passes.analysis.overlap import may_coincide
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition
from gpuopt.passes.fusion.drafts import Draft
from gpuopt.passes.fusion.launches import Launch, accesses_of_buffers, buffer_of, writes
from gpuopt.passes.fusion.owners import Owners, Ownership, agreement


@dataclass
class Terms:
    """What the host must find for kernels to be fused, besides that their grids fit."""

    needs: Condition = ALWAYS
    distinct: dict[tuple[SSAValue, SSAValue], None] = field(default_factory=dict)
    """Pairs of buffers."""
    are_doubtful: bool = False
    """Whether an ordinary program may well fail them."""

    def add(self, other: "Terms") -> None:
        self.needs |= other.needs
        self.distinct |= other.distinct
        self.are_doubtful |= other.are_doubtful


class Member:
    """A launch, and its accesses in the draft."""

    def __init__(self, launch: Launch, ops: list[Operation]):
        self.launch, self.grid = launch, tuple(launch.kernel.operands)
        self.accesses: dict[tuple[SSAValue, bool], list[Operation]] = {}
        """By buffer, and by whether they write."""
        for access in accesses_of_buffers(ops):
            self.accesses.setdefault((buffer_of(access), writes(access)), []).append(access)


class Chain(NamedTuple):
    members: list[Member]
    terms: Terms
    refusal: str | None
    """Why it is not part of the chain before it."""


class _Refused(Exception):
    """It says why."""


class Chains:
    """With `spreads`, kernels that could run side by side stay apart. Only `bold` has doubts."""

    def __init__(self, draft: Draft, owners: Owners, *, bold: bool, spreads: bool):
        self.draft, self.bold, self.spreads = draft, bold, spreads
        self._ownership: Callable[[Operation], Ownership | None] = cache(owners.of)
        self._may_coincide = cache(partial(may_coincide, user=draft.kernel))

    def divide(self) -> list[Chain]:
        first, *members = map(Member, self.draft.launches, self.draft.parts)
        chains = [Chain([first], Terms(), None)]
        for member in members:
            try:
                chains[-1].terms.add(self._join(member, chains))
                chains[-1].members.append(member)
            except _Refused as refusal:
                chains.append(Chain([member], Terms(), str(refusal)))
        return chains

    def _join(self, member: Member, chains: list[Chain]) -> Terms:
        chain = chains[-1].members
        terms = Terms(are_doubtful=all(member.grid != other.grid for other in chain))
        if not self._depends([member], chain):
            if self.spreads:
                raise _Refused("they are independent, and may run on different devices")
            if terms.are_doubtful:
                raise _Refused("they are independent, and their ranges may differ")
        if self.spreads and len(chains) > 1:
            rival = chains[-2].members
            if self._depends([member], rival) and not self._depends(chain, rival):
                raise _Refused("that one may run beside the one before it, on another device")
        for other in chain:
            for earlier, later in self._conflicts(other, member):
                terms.add(self._reconcile(earlier, later))
        return terms

    def _depends(self, later: list[Member], earlier: list[Member]) -> bool:
        return any(any(self._conflicts(*pair)) for pair in product(earlier, later))

    def _conflicts(
        self, one: Member, other: Member
    ) -> Iterator[tuple[list[Operation], list[Operation]]]:
        for first, second in product(one.accesses, other.accesses):
            if (first[1] or second[1]) and self._may_coincide(first[0], second[0]):
                yield one.accesses[first], other.accesses[second]

    def _reconcile(self, earlier: list[Operation], later: list[Operation]) -> Terms:
        """The accesses of two kernels, each to one buffer."""
        buffers = buffer_of(earlier[0]), buffer_of(later[0])
        try:
            terms = self._own_alike([*earlier, *later])
            if not terms.are_doubtful or (self.bold and buffers[0] is buffers[1]):
                return terms
        except _Refused:
            if buffers[0] is buffers[1]:
                raise
        if not self.bold:
            raise _Refused("it depends on values")
        return Terms(distinct={buffers: None}, are_doubtful=True)

    def _own_alike(self, accesses: list[Operation]) -> Terms:
        terms, first = Terms(), self._ownership(accesses[0])
        for access in accesses:
            if isinstance(access, par.UpdateOp):
                raise _Refused(f"the other one needs the atomic update{_at(access)}")
            if first is None or (own := self._ownership(access)) is None:
                raise _Refused(f"items may share the element that is accessed{_at(access)}")
            if (alike := agreement(first.layout, own.layout)) == NEVER:
                raise _Refused(f"the access{_at(access)} may be to another item's element")
            terms.add(Terms(own.needs | alike, are_doubtful=own.is_doubtful or bool(alike)))
        return terms


def _at(op: Operation) -> str:
    position = position_of(op)
    return f" at {position}" if position else ""
