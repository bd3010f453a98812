from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.loops import is_short
from gpuopt.passes.cpu.work import CHUNK_WORK, work_of_iteration
from gpuopt.passes.rewriting import find, instead_if, remark

HOST = place.SpaceAttr(place.Space.HOST)
SETTLED = "cpu.settled"
"""Marks a nest of which it has been decided how threads share it."""

_ENOUGH_ITERATIONS = 128
_LARGEST_NEST = 500


@dataclass(frozen=True)
class SpreadNests(ModulePass):
    """Share the inner loops of a nest among threads too, if the outer has few and long iterations.

    The choice depends on the lengths alone, so no float sum depends on the number of threads.

        par.for %m on host { par.for %n { ... } }

    becomes

        scf.if %few_and_long { par.for %m on host { par.for %n on host { ... } } }
        else { par.for %m on host { par.for %n { ... } } }
    """

    name = "spread-nests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in open_nests(op):
            _spread(loop)


def open_nests(module: ModuleOp) -> list[par.Loop]:
    loops = find(module, par.Loop)
    return [loop for loop in loops if loop.space == HOST and SETTLED not in loop.attributes]


@contextmanager
def on_threads(b: Builder, length: Value) -> Iterator[Value]:
    """A parallel loop on the host, whose inner loops are as they should be."""
    with b.parallel_for(length) as i:
        yield i
    assert isinstance(b.previous, par.ForOp)
    b.previous.space, b.previous.attributes[SETTLED] = HOST, UnitAttr()


def _inner_loops(loop: Operation) -> list[par.Loop]:
    """Those that an iteration reaches at most once."""
    found = []
    for op in direct_ops(*loop.regions):
        if isinstance(op, scf.IfOp):
            found += _inner_loops(op)
        elif isinstance(op, par.Loop) and op.space is None and not is_short(op):
            found.append(op)
    return found


def _spread(loop: par.Loop) -> None:
    if not isinstance(loop, (par.ForOp, par.ReduceOp)) or not _inner_loops(loop):
        return
    b = Builder.before(loop)
    are_few = b.value(loop.length) < _ENOUGH_ITERATIONS
    if are_few.constant == 0 or len(nested_ops(loop)) > _LARGEST_NEST:
        return
    remark(loop, "threads share the whole nest, whichever of its loops is long")
    with instead_if(
        b, are_few & (work_of_iteration(b, loop) >= 4 * CHUNK_WORK), loop, SETTLED
    ) as results:
        copy = b.insert(loop.clone())
        results += copy.results
    for inner in _inner_loops(copy):
        inner.space = HOST
        _spread(inner)
