from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import is_float
from gpuopt.passes.cpu.fission import Fission, copied, inline_with
from gpuopt.passes.cpu.gains import is_long_loop, may_regroup
from gpuopt.passes.cpu.lockstep import is_settled, leave_over
from gpuopt.passes.cpu.sums import cut_before, finish, only_sum
from gpuopt.passes.cpu.to_loops import independent
from gpuopt.passes.induction import Induction
from gpuopt.passes.rewriting import contains, erase, find, remark
from gpuopt.passes.symbols import Functions

MOST_JAMMED = 8
_LONGEST_BODY = 16


@dataclass(frozen=True)
class UnrollAndJam(ModulePass):
    """Let several independent iterations share one inner loop, which adds up a row for each.

    A float sum in order waits for each addition, so eight of them take no longer than one. A sum
    that may be regrouped vectorises by itself, and four of them share their common loads.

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
    inner = only_sum(loop)
    if not (
        isinstance(inner, scf.ForOp) and is_long_loop(inner) and contains(inner, memref.LoadOp)
    ):
        return None
    is_small = len(nested_ops(inner)) <= _LONGEST_BODY and len(inner.results) <= 2
    return inner if is_small and all(map(is_float, inner.result_types)) else None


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
        _add_rows(b, cut, inner, first, room, totals, rows)
        with independent(b, 0, rows) as k:
            finish(b, cut, inner, cut.resume(b, first + k, room, k), totals[k])
    erase(loop)


def _add_rows(
    b: Builder,
    cut: Fission,
    inner: scf.ForOp,
    first: Value,
    room: Variables,
    totals: Variables,
    rows: int,
) -> None:
    outer, width = inner.parent_op(), len(inner.results)
    assert outer is not None
    start, stop = (Induction(outer).at(b, end, first) for end in inner.operands[:2])
    each = [cut.resume(b, first + k, room, b.index(k)) for k in range(rows)]

    def step(j: Value, *carried: Value) -> list[Value]:
        results = []
        for k, copies in enumerate(each):
            arguments = [start + j, *carried[k * width : (k + 1) * width]]
            results += inline_with(b, inner.body, copies, *arguments)
        return results

    initial = [value for copies in each for value in copied(b, copies, inner.iter_args)]
    results = b.accumulate(b.select(start < stop, stop - start, 0), initial, step)
    for k in range(rows):
        totals[k] = results[k * width : (k + 1) * width]
