from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import is_float
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.analysis.loops import is_long_loop
from gpuopt.passes.cpu.gains import may_regroup
from gpuopt.passes.cpu.lockstep import is_settled, leave_over
from gpuopt.passes.cpu.nests import cut_before, finish, is_sum, only_inner_loop
from gpuopt.passes.rewriting import erase, find, remark
from gpuopt.passes.utils.copies import Copies, copied, copy_ops
from gpuopt.passes.utils.sequential import independent
from gpuopt.passes.utils.symbols import Functions

MOST_JAMMED = 8
_LONGEST_BODY = 20


@dataclass(frozen=True)
class UnrollAndJam(ModulePass):
    """Let several independent iterations share one inner loop, which walks along a row for each.

    A float sum in order waits for each addition, so eight of them take no longer than one. A sum
    that may be regrouped vectorises by itself, as does a loop of independent updates. Four of
    those share their common loads, and keep more of memory on its way.

        scf.for %i = %c0 to %m { %s = scf.for %j ... { row %i }  store } {llvmx.independent}

    becomes

        scf.for %i = %c0 to %m step %c8 { %s:8 = scf.for %j ... { row %i ... row %i + 7 }  store }
    """

    name = "unroll-and-jam"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            for loop in find(function, scf.ForOp):
                is_open = llvmx.INDEPENDENT in loop.attributes and not is_settled(loop)
                if is_open and (inner := loop_to_jam(loop)) is not None:
                    _jam(loop, inner)


def loop_to_jam(loop: Operation) -> scf.ForOp | None:
    inner = only_inner_loop(loop)
    if not (isinstance(inner, scf.ForOp) and is_long_loop(inner)):
        return None
    if len(nested_ops(inner)) > _LONGEST_BODY or not (loads := find(inner, memref.LoadOp)):
        return None
    if is_sum(inner):
        return inner if len(inner.results) <= 2 and all(map(is_float, inner.result_types)) else None
    if llvmx.INDEPENDENT not in inner.attributes:
        return None
    lanes, along = Lanes(loop), Induction(inner)
    moving = [load for load in loads if along.slope(load.indices[0]) == 1]
    are_shared = {not lanes.varies(*load.operands) for load in moving}
    return inner if are_shared == {True, False} else None


def _jam(loop: scf.ForOp, inner: scf.ForOp) -> None:
    rows = MOST_JAMMED // (2 if all(map(may_regroup, yielded(inner.body))) else 1)
    remark(loop, f"{rows} iterations at a time share the inner loop")
    b, cut = Builder.before(loop), cut_before(inner)
    start, stop = b.values(loop.operands[:2])
    end = stop - b.select(start < stop, (stop - start) % rows, 0)
    del leave_over(loop, end).attributes[llvmx.INDEPENDENT]  # So it is not jammed again.
    with b.for_(start, end, rows) as first:
        room, totals = b.scratches(cut.types, rows), b.scratches(inner.result_types, rows)
        with independent(b, 0, rows) as k:
            cut.begin(b, first + k, room, k)
        each = [cut.resume(b, first + k, room, b.index(k)) for k in range(rows)]
        for row, results in enumerate(_run_together(b, loop, inner, each)):
            totals[row] = results
        with independent(b, 0, rows) as k:
            finish(b, cut, inner, cut.resume(b, first + k, room, k), totals[k])
    erase(loop)


def _run_together(
    b: Builder, loop: scf.ForOp, inner: scf.ForOp, rows: list[Copies]
) -> list[Sequence[Value]]:
    """What no row differs in is done once, since no row writes what another reads."""
    lanes, width, (counter, *carried) = Lanes(loop), len(inner.results), inner.body.block.args
    *ops, _ = inner.body.ops
    shared, own_values = [], set[SSAValue](carried)
    for op in ops:
        if op.regions or lanes.varies(*op.operands) or own_values.intersection(op.operands):
            own_values.update(op.results)
        elif op.results:
            shared.append(op)
    start, stop = copied(b, rows[0], inner.operands[:2])

    def by_row(values: Sequence[Value]) -> list[Sequence[Value]]:
        return [values[k * width : (k + 1) * width] for k in range(len(rows))]

    def step(j: Value, *totals: Value) -> list[Value]:
        common = copy_ops(b, shared, {**rows[0], counter: (start + j).ssa})
        results = []
        for row, own in zip(rows, by_row(totals), strict=True):
            copies = common | row
            copies.update(zip(carried, unwrap(own), strict=True))
            copy_ops(b, (op for op in ops if op not in shared), copies)
            results += copied(b, copies, yielded(inner.body))
        return results

    initial = [value for row in rows for value in copied(b, row, inner.iter_args)]
    results = b.accumulate(b.select(start < stop, stop - start, 0), initial, step)
    assert b.previous is not None
    b.previous.attributes.update(inner.attributes)
    return by_row(results)
