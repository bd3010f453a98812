"""The kernel in which a team runs each row: all its stages, one after another.

A row that lies past the end, or has failed a check between its loops, is not *alive*. Its team goes
on with empty loops, since it must meet the other teams of its work-group at every barrier.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.kernels import Kernels, guarded
from gpuopt.passes.gpu.spans import fit
from gpuopt.passes.gpu.tiles import Tiling, Tuning
from gpuopt.passes.gpu.tree import shared_bytes
from gpuopt.passes.rewriting import erase
from gpuopt.passes.teams.exchanges import Team, TeamInMemory, TeamInWarps
from gpuopt.passes.teams.stages import Inner, Kind, Rows, Stage, bound_of, team_of
from gpuopt.passes.teams.sweeps import Sweep
from gpuopt.passes.utils.sizes import bits_for
from gpuopt.passes.utils.streams import Body


def teams_kernel(b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning) -> list[Value]:
    return _launch(b, kernels, loop, tuning, TeamInWarps)


def portable_teams_kernel(
    b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning
) -> list[Value]:
    rows = Rows.of(loop)
    assert rows is not None
    types = [v.type for fold in rows.shared if isinstance(fold, par.Fold) for v in fold.neutral]
    tiling = Tiling(tuning.threads, 1, 1)
    threads = fit(
        loop, tiling, tuning.shared_bytes, lambda t: shared_bytes(types, t.threads)
    ).threads
    return _launch(b, kernels, loop, replace(tuning, threads=threads), TeamInMemory)


def _launch(
    b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning, kind: type[Team]
) -> list[Value]:
    rows, wish, count = Rows.of(loop), team_of(loop), b.max(b.value(loop.length), 0)
    assert rows is not None and wish is not None
    bits = bits_for(b, b.value(wish.size), tuning.threads.bit_length() - 1).named("bits")
    teams = (b.index(tuning.threads) >> bits).named("teams")
    # Left alone, the assembler gives batches so many registers that too few warps run.
    is_light = not any(is_heavy(*inner.regions) for inner in rows.shared)
    in_batches = is_light and any(Body(inner).loads for inner in rows.shared)
    resident = tuning.groups_per_unit if in_batches else None
    with kernels.launch(b, "teams", b.ceil_div(count, teams), tuning.threads, resident) as t:
        row = (t.group * teams + (t.number >> bits)).named("row")
        _Row(kind(t, bits), rows, tuning, row, row < count).work()
    return []


class _Row:
    def __init__(self, team: Team, rows: Rows, tuning: Tuning, row: Value, alive: Value):
        self.team, self.b, self.rows, self.tuning, self.alive = team, team.b, rows, tuning, alive
        self.copies: dict[SSAValue, SSAValue] = {rows.loop.body.block.args[0]: row.ssa}

    def work(self) -> None:
        since_barrier: list[Stage] = []
        for stage in self.rows.stages:
            if any(stage.clashes_with(earlier, self.rows.loop) for earlier in since_barrier):
                self.team.t.barrier()
                since_barrier = []
            since_barrier.append(stage)
            match stage.kind:
                case Kind.PURE:
                    self._copy(stage)
                case Kind.REPEATED:
                    self.alive = self._attempt(stage, self.alive)
                case Kind.ALONE:
                    self._alone(stage)
                case Kind.SHARED:
                    self._share(stage)

    def _copy(self, stage: Stage) -> None:
        for op in stage.ops:
            self.b.copy(op, self.copies)

    def _attempt(self, stage: Stage, condition: Value) -> Value:
        """Run it if the condition holds, and give whether it came to its end."""
        b, outputs = self.b, stage.outputs
        failed = [b.constant(0, type_) for type_ in (i1, *(value.type for value in outputs))]

        def run() -> Sequence[Value]:
            self._copy(stage)
            return [b.constant(1, i1), *b.values(self.copies[value] for value in outputs)]

        ended, *values = b.if_else(
            condition, lambda: guarded(b, self.rows.loop.body, run, failed), lambda: failed
        )
        self.copies.update(zip(outputs, unwrap(values), strict=True))
        return ended

    def _alone(self, stage: Stage) -> None:
        self._attempt(stage, self.alive & self.team.member.eq(0))

    def _share(self, stage: Stage) -> None:
        b, (inner,) = self.b, stage.ops
        assert isinstance(inner, Inner)
        copy = b.insert(inner.clone(dict(self.copies)))
        length = b.select(self.alive, b.max(b.value(copy.length), 0), 0).named("length")
        bound = bound_of(inner, self.rows.loop)
        sweep = Sweep(self.team, copy, length, self.tuning.thread_bytes)
        results = sweep.run(None if bound is None else b.value(bound))
        self.copies.update(zip(inner.results, unwrap(results), strict=True))
        erase(copy)
