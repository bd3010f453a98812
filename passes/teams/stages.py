"""The body of a parallel loop over *rows*, as the stages that a team of threads goes through."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations, groupby, takewhile
from typing import Self, TypeAlias

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place, simt
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.accesses import targets_of, touched_by
from gpuopt.passes.analysis.effects import is_speculatable, only_reads
from gpuopt.passes.analysis.induction import SOME_SLOPE
from gpuopt.passes.analysis.loops import OPEN_ENDED, is_long_loop, is_wide
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import contains, defined_in, find
from gpuopt.passes.tiling.grids import Grid

Inner: TypeAlias = par.ForOp | par.ReduceOp | par.ScanOp

MOST_SHARED = 8


class Kind(Enum):
    PURE = auto()
    """Every thread computes it, even if its row has faulted."""
    REPEATED = auto()
    """It only reads and checks. Every thread runs it."""
    ALONE = auto()
    """It writes, and nothing later needs its results. One thread runs it."""
    SHARED = auto()
    """An inner loop, whose iterations the threads share."""


@dataclass(frozen=True)
class Stage:
    kind: Kind
    ops: Sequence[Operation]

    def _all(self) -> list[Operation]:
        return [op for top in self.ops for op in top.walk()]

    @property
    def touched(self) -> list[SSAValue]:
        return [memory for op in self._all() for memory in touched_by(op)]

    @property
    def written(self) -> list[SSAValue]:
        return [memory for op in self._all() for memory in targets_of(op)]

    @property
    def outputs(self) -> list[SSAValue]:
        """What later stages use."""
        own = set(self._all())
        results = (result for op in self.ops for result in op.results)
        return [result for result in results if any(u.operation not in own for u in result.uses)]

    def clashes_with(self, other: "Stage", loop: Operation) -> bool:
        pairs = [(w, m) for w in self.written for m in other.touched]
        pairs += [(w, m) for w in other.written for m in self.touched]
        return any(may_overlap(*pair, loop) for pair in pairs)


@dataclass(frozen=True)
class Rows:
    loop: par.Loop
    stages: Sequence[Stage]

    @classmethod
    def of(cls, loop: par.Loop) -> Self | None:
        """If threads can share all the real work of an iteration."""
        ops = [op for op in loop.body.ops if not isinstance(op, simt.TeamOp)][:-1]
        shared = [op for op in ops if _can_share(op, loop)]
        if not 0 < len(shared) <= MOST_SHARED or contains(loop, par.UpdateOp):
            return None
        others = [op for top in ops if top not in shared for op in top.walk()]
        if any(isinstance(op, (memref.AllocaOp, *OPEN_ENDED)) or _is_long(op) for op in others):
            return None
        end, stages = ops.index(shared[-1]) + 1, list[Stage]()
        for kind, run in groupby(ops[:end], lambda op: Kind.SHARED if op in shared else _kind(op)):
            whole = list(run)
            parts = [[op] for op in whole] if kind is Kind.SHARED else [whole]
            stages += [Stage(kind, part) for part in parts]
        # The host looks at the first loop's length before any stage has run.
        early = list(takewhile(lambda stage: stage.kind is not Kind.SHARED, stages))
        feeds = any(
            one.written and one.clashes_with(other, loop) for one, other in combinations(early, 2)
        )
        if feeds or not all(map(_can_pass_on, stages)):
            return None
        return cls(loop, [*stages, Stage(Kind.ALONE, ops[end:])] if ops[end:] else stages)

    @property
    def shared(self) -> list[Inner]:
        loops = (stage.ops[0] for stage in self.stages if stage.kind is Kind.SHARED)
        return [loop for loop in loops if isinstance(loop, Inner)]

    @property
    def prelude(self) -> list[Stage]:
        """What the first inner loop may need, if it leaves out what is only written."""
        before = takewhile(lambda stage: stage.kind is not Kind.SHARED, self.stages)
        return [stage for stage in before if stage.kind is not Kind.ALONE]

    @property
    def is_regular(self) -> bool:
        return not any(defined_in(inner.length, self.loop) for inner in self.shared)

    @property
    def moves_along(self) -> bool:
        """Whether each row has a stretch of memory to itself, which an inner loop goes along."""
        return any(inner and not outer for outer, inner in self._unit_strides())

    @property
    def wants_teams(self) -> bool:
        """Other passes do as well with one plain inner loop, or several that go down columns."""
        if not self.is_regular or any(map(is_ordered, self.shared)):
            return True
        down = any(outer and not inner for outer, inner in self._unit_strides())
        return len(self.shared) > 1 and self.moves_along and not down

    @property
    def is_dense(self) -> bool:
        """Whether the rows are those of a matrix, or its columns."""
        return any(None not in steps for steps in self._strides())

    def _unit_strides(self) -> list[tuple[bool, bool]]:
        return [(outer in (1, -1), inner in (1, -1)) for outer, inner in self._strides()]

    def _strides(self) -> list[tuple[float | None, float | None]]:
        """Of each access that moves with both loops: its steps with the outer and the inner."""
        grid, row = Grid([self.loop]), self.loop.body.block.args[0]
        found: list[tuple[float | None, float | None]] = []
        for inner in self.shared:
            if isinstance(inner, par.ScanOp):
                found.append((SOME_SLOPE, 1))
            for op in nested_ops(inner):
                if isinstance(op, (memref.LoadOp, memref.StoreOp)):
                    found.append((grid.stride(op, row), grid.stride(op, inner.body.block.args[0])))
        return [steps for steps in found if 0 not in steps]


def team_of(loop: par.Loop) -> simt.TeamOp | None:
    first = loop.body.block.first_op
    return first if isinstance(first, simt.TeamOp) else None


def is_ordered(inner: Inner) -> bool:
    return isinstance(inner, par.ScanOp) or (isinstance(inner, par.Fold) and not inner.commutative)


def bound_of(inner: par.Loop, loop: par.Loop) -> SSAValue | None:
    """A value from outside the loop that the inner one's length never exceeds, unless that is 0."""
    length = inner.length
    while defined_in(length, loop):
        match op := length.owner:
            case arith.MinSIOp():
                length = min(op.operands, key=lambda value: defined_in(value, loop))
            case arith.SelectOp() if constant_of(op.rhs) == 0:
                length = op.lhs
            case _:
                return None
    return length


def _can_share(op: Operation, loop: par.Loop) -> bool:
    """Threads meet in each step of an ordered loop, so all teams must take as many steps."""
    if not isinstance(op, Inner) or not is_wide(op) or keep_condition(op.body) is not None:
        return False
    if any(map(is_wide, find(op, par.Loop))):
        return False
    if isinstance(op, par.Fold) and not all(map(is_speculatable, op.combine.ops)):
        return False
    return not is_ordered(op) or bound_of(op, loop) is not None


def _is_long(op: Operation) -> bool:
    return is_wide(op) if isinstance(op, par.Loop) else is_long_loop(op)


def _kind(op: Operation) -> Kind:
    if isinstance(op, place.WindowOp) or is_speculatable(op):
        return Kind.PURE
    plain = (check.ThatOp, scf.IfOp, scf.ForOp, par.ReduceOp)
    reads = all(isinstance(inner, plain) or only_reads(inner) for inner in op.walk())
    return Kind.REPEATED if reads else Kind.ALONE


def _can_pass_on(stage: Stage) -> bool:
    if stage.kind is Kind.REPEATED:
        return all(is_scalar(value.type) for value in stage.outputs)
    return stage.kind is not Kind.ALONE or not stage.outputs
