"""How a team goes through one inner loop. Neighbouring members take neighbouring runs of it."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_

from gpuopt.dialects import par, simd
from gpuopt.dialects.builder import Value, Variables
from gpuopt.dialects.types import byte_width, i32
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.collectives import Monoid
from gpuopt.passes.gpu.kernels import guarding
from gpuopt.passes.gpu.tiles import VECTOR_BYTES, Strip, Tiling
from gpuopt.passes.teams.exchanges import Team
from gpuopt.passes.teams.stages import Inner, is_ordered
from gpuopt.passes.utils.sizes import power_within
from gpuopt.passes.utils.streams import Body, Stream

_MOST_IN_FLIGHT = 8


class Sweep:
    def __init__(self, team: Team, loop: Inner, length: Value, thread_bytes: int):
        """`length` stands for the loop's own. A thread has about `thread_bytes` on their way."""
        self.team, self.b, self.loop, self.length = team, team.b, loop, length
        self.body, self.thread_bytes = Body(loop, all_stores=True), thread_bytes
        self.is_light = not is_heavy(*loop.regions)

    def run(self, bound: Value | None) -> list[Value]:
        """The loop's results. No team's length exceeds `bound`, if there is one."""
        b, loop = self.b, self.loop
        if isinstance(loop, par.ForOp):
            self._in_any_order(lambda _: None, in_vectors=bound is not None)
            return []
        monoid = Monoid.of(b, loop)
        total = b.variables(monoid.neutral).named("total")
        if is_ordered(loop):
            assert bound is not None
            self._in_order(monoid, total, bound)
            return total.value if isinstance(loop, par.ReduceOp) else [self.length]
        self._in_any_order(
            lambda values: total.set(monoid.join(total.value, values)), in_vectors=bound is not None
        )
        return self.team.prefix(monoid, total.value)[1]

    def _sizes(self, streams: Sequence[Stream]) -> list[int]:
        return [max(byte_width(stream.type), 4) for stream in streams] or [4]

    def _depth(self, run: int) -> int:
        fitting = power_within(self.thread_bytes // (run * sum(self._sizes(self.body.loads))))
        return min(fitting, _MOST_IN_FLIGHT) if self.is_light and self.body.loads else 1

    def _in_any_order(self, consume: Callable[[list[Value]], None], *, in_vectors: bool) -> None:
        """In vectors as far as they go, if all streams are aligned, and then one by one."""
        b, streams = self.b, [*self.body.loads, *self.body.stores]

        with guarding(b, self.loop.body):
            whole = b.index(0)
            if in_vectors and streams and self.is_light:
                run = VECTOR_BYTES // max(self._sizes(streams))
                starts = [(s.op.memref, s.position(b, whole).ssa) for s in streams]
                aligned = reduce(and_, (b.emit(simd.IsAlignedOp(run, *at)) for at in starts))
                whole = b.select(aligned, self.length & -run, 0)
                self._batches(b.index(0), whole, run, consume)
            self._batches(whole, self.length, 1, consume)

    def _batches(
        self, start: Value, stop: Value, run: int, consume: Callable[[list[Value]], None]
    ) -> None:
        """All loads of a batch are made before anything waits for one."""
        b, body, depth = self.b, self.body, self._depth(run)
        pitch = self.team.size * run
        with b.for_(start + self.team.member * run, stop, pitch * depth) as first:
            left = b.min(stop - first, 2**31 - 1).to(i32)  # This halves the cost of each test.
            inputs = b.scratches([s.type for s in body.loads], depth * run).named("inputs")

            def exists(step: Value) -> Value:
                return step.eq(0) | ((step * pitch).to(i32) < left)

            with b.for_(0, depth, unroll=True) as step, b.if_(exists(step)):
                for stream, held in zip(body.loads, inputs.fields, strict=True):
                    far = stream.op.memref, stream.position(b, first + step * pitch).ssa
                    b.insert(simd.CopyOp(run, *far, held.ssa, (step * run).ssa))
            with b.for_(0, depth, unroll=True) as step, b.if_(exists(step)):
                outputs = b.scratches([s.type for s in body.stores], run).named("outputs")
                with b.for_(0, run, unroll=True) as k:
                    values = body.emit(b, first + step * pitch + k, inputs[step * run + k])
                    consume(values[: len(body.types)])
                    outputs[k] = values[len(body.types) :]
                for stream, held in zip(body.stores, outputs.fields, strict=True):
                    far = stream.op.memref, stream.position(b, first + step * pitch).ssa
                    b.insert(simd.CopyOp(run, held.ssa, b.index(0).ssa, *far))

    def _in_order(self, monoid: Monoid, total: Variables, bound: Value) -> None:
        """Each member scans its own run, and then the team scans the runs' totals."""
        b, team, loop = self.b, self.team, self.loop
        widest = max(*self._sizes(self.body.loads), *map(byte_width, self.body.types))
        run = VECTOR_BYTES // widest if self.is_light else 1
        depth, tiling = self._depth(run), Tiling(threads=1, rows=1, run=run)
        runs = b.ceil_div(b.max(bound, 0), run)
        with b.for_(0, runs, team.size * depth) as first:

            def strip(step: Value) -> Strip:
                return Strip(b, tiling, first + step * team.size + team.member, self.length, lane=0)

            items = b.scratches(self.body.types, depth * run).named("items")
            with b.for_(0, depth, unroll=True) as step:
                found = strip(step).evaluate(self.body, monoid.neutral)
                items[step * run] = found[0]
                with b.for_(1, run, unroll=True) as k:
                    items[step * run + k] = monoid.join(items[step * run + k - 1], found[k])
            with b.for_(0, depth, unroll=True) as step:
                before, whole = team.prefix(monoid, items[step * run + (run - 1)])
                if isinstance(loop, par.ScanOp):
                    before, done = (
                        monoid.join(total.value, before),
                        b.scratches(self.body.types, run),
                    )
                    with b.for_(0, run, unroll=True) as k:
                        done[k] = monoid.join(before, items[step * run + k])
                    own = strip(step)
                    for field, output in zip(loop.fields.get_values(), loop.into, strict=True):
                        own.store(done.fields[field], b.memory(output), own.first)
                total.set(monoid.join(total.value, whole))
