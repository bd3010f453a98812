from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, llvmx, par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import NO_SIGNED_WRAP, constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, i64, is_scalar
from gpuopt.passes.analysis.effects import is_speculatable, only_reads
from gpuopt.passes.analysis.influence import flows, influenced
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.bounds.versions import is_hot
from gpuopt.passes.rewriting import contains, find, rewrite

_BATCH = 8
_MOST_BATCHED_OPS = 24
_MOST_TURNS = 2**33
"""A loop that goes on after a failure must still end soon."""


@dataclass(frozen=True)
class DeferChecks(ModulePass):
    """Let a loop that only reads, in work-groups on the device, go on past the checks that fail.

    A check is a branch, across which no load can start early. Here it only switches off what
    follows it, so the loads of several turns can be in flight. After a failure, the loop runs again
    as it was, and faults. If its body is short, it first runs all the whole batches of turns.

        scf.for %j { %c = memref.load %columns[%j]  check.that %inside  memref.load %x[%c] }

    becomes

        %ok = scf.for %j { %c = ...  scf.if %inside { memref.load %x[%c] }  yield %ok & %inside }
        scf.if %ok { } else { the loop as it was }
    """

    name = "defer-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            if groups.on_device and is_hot(groups):
                rewrite(groups, scf.ForOp, _deferred)


def _deferred(b: Builder, loop: scf.ForOp) -> Sequence[Value] | None:
    ops, checks = nested_ops(loop), find(loop, check.ThatOp)
    if not checks or check.COLD in loop.attributes or contains(loop, *LOOPS):
        return None
    ranges = Ranges()
    if ranges.of(loop.ub).most - ranges.of(loop.lb).least > _MOST_TURNS:
        return None
    if any(that.parent_op() is not loop for that in checks) or not all(map(_is_harmless, ops)):
        return None
    counter, *carried = loop.body.block.args
    remembered = influenced(carried, (flow for op in ops for flow in flows(op)))

    def turn(i: Value, so_far: Value, *values: Value) -> list[Value]:
        copies = dict[SSAValue, SSAValue](
            zip([counter, *carried], unwrap([i, *values]), strict=True)
        )
        passed = b.constant(1, i1)
        *body, end = loop.body.ops
        for stretch in _stretches(body):
            if isinstance(first := stretch[0], check.ThatOp):
                holds = b.value(copies.get(first.condition, first.condition))
                passed = b.select(passed, holds, 0)
            elif is_speculatable(first):
                b.copy(first, copies)
            else:
                used = (v for op in stretch for inner in op.walk() for v in inner.operands)
                safe = passed if remembered.isdisjoint(used) else passed & so_far
                _copy_if(b, safe, stretch, copies)
        return [so_far & passed, *b.values(copies.get(v, v) for v in end.operands)]

    body = b.region([counter.type, i1, *loop.result_types], turn, scf.YieldOp)
    initial = [b.constant(1, i1).ssa, *loop.iter_args]
    hopeful, careful = scf.ForOp(loop.lb, loop.ub, loop.step, initial, body), loop.clone()
    hopeful.attributes.update(loop.attributes)
    careful.attributes.update({check.COLD: UnitAttr(), llvmx.UNROLL: IntegerAttr(1, i64)})
    if (
        len(ops) <= _MOST_BATCHED_OPS
        and constant_of(loop.step) == 1
        and llvmx.UNROLL not in loop.attributes
    ):
        _run_batches(b, hopeful, _BATCH)
    all_passed, *results = b.emit_all(hopeful)
    return b.if_else(all_passed, lambda: results, lambda: b.emit_all(careful))


def _run_batches(b: Builder, loop: scf.ForOp, size: int) -> None:
    """Run as many of its turns as can be run `size` at a time, and leave it the rest."""
    start, stop = b.values([loop.lb, loop.ub])
    whole = b.select(start < stop, start + ((stop - start) & -size), start)

    def batch(first: Value, *carried: Value) -> Sequence[Value]:
        values: Sequence[Value] = carried
        for k in unwrap(b.constant(k, first.type) for k in range(size)):
            values = b.inline(
                loop.body, b.emit(arith.AddiOp(first.ssa, k, overflow=NO_SIGNED_WRAP)), *values
            )
        return values

    body = b.region(loop.body.block.arg_types, batch, scf.YieldOp)
    step = b.constant(size, start.type)
    batches = b.insert(scf.ForOp(loop.lb, whole.ssa, step.ssa, loop.iter_args, body))
    batches.attributes[llvmx.UNROLL] = IntegerAttr(1, i64)
    loop.operands = [whole.ssa, loop.ub, loop.step, *batches.results]


def _is_harmless(op: Operation) -> bool:
    computes = only_reads(op) or isinstance(op, (scf.IfOp, check.ThatOp))
    return computes and (is_speculatable(op) or all(map(is_scalar, op.result_types)))


def _stretches(ops: Sequence[Operation]) -> Iterator[list[Operation]]:
    """Single ops, but for neighbouring loads, which stay together so that they can be joined."""
    loads: list[Operation] = []
    for op in ops:
        is_load, used = isinstance(op, memref.LoadOp), (v for i in op.walk() for v in i.operands)
        if loads and (any(v.owner in loads for v in used) or not (is_load or is_speculatable(op))):
            yield loads
            loads = []
        if is_load:
            loads.append(op)
        else:
            yield [op]
    if loads:
        yield loads


def _copy_if(
    b: Builder, condition: Value, ops: Sequence[Operation], copies: dict[SSAValue, SSAValue]
) -> None:
    """Elsewhere their results are zero."""
    results = [result for op in ops for result in op.results]

    def run() -> list[Value]:
        return [value for op in ops for value in b.emit_all(op.clone(dict(copies)))]

    def skip() -> list[Value]:
        return [b.constant(0, result.type) for result in results]

    values = b.if_else(condition, run, skip)
    copies.update(zip(results, unwrap(values), strict=True))
