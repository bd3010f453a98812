"""`par`. Running a loop in order is always legal, and is what it means."""

from collections.abc import Iterable, Sequence
from itertools import product

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import par, place
from gpuopt.dialects.types import bit_width
from gpuopt.interpreter.arrays import Elements
from gpuopt.interpreter.buffers import View
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning, yields
from gpuopt.interpreter.numbers import wrapped
from gpuopt.interpreter.tasks import run_iterations


def _store(
    op: Operation, rows: Sequence[PythonValues], fields: Iterable[int], into: Sequence[View]
) -> PythonValues:
    for field, view in zip(fields, into, strict=True):
        view.write(op, 0, [row[field] for row in rows])
    return (len(rows),)


@register_impls
class Loops(InterpreterFunctions):
    yield_ = yields(par.YieldOp)
    yield_if = yields(par.YieldIfOp)

    @meaning(par.ForOp)
    def for_(self, machine: Machine, op: par.ForOp, args: PythonValues) -> PythonValues:
        run_iterations(machine, op.body, args[0])
        return ()

    @meaning(par.ReduceOp)
    def reduce(self, machine: Machine, op: par.ReduceOp, args: PythonValues) -> PythonValues:
        return Elements(machine, op.body, args[0]).fold(op.combine, args[1:])

    @meaning(par.ScanOp)
    def scan(self, machine: Machine, op: par.ScanOp, args: PythonValues) -> PythonValues:
        neutral, into = args[1 : 1 + len(op.neutral)], args[1 + len(op.neutral) :]
        prefixes: list[PythonValues] = []
        Elements(machine, op.body, args[0]).fold(op.combine, neutral, prefixes)
        return _store(op, prefixes, op.fields.get_values(), into)

    @meaning(par.CompactOp)
    def compact(self, machine: Machine, op: par.CompactOp, args: PythonValues) -> PythonValues:
        return _store(op, Elements(machine, op.body, args[0]).all(), range(len(op.into)), args[1:])

    @meaning(par.HistogramOp)
    def histogram(self, machine: Machine, op: par.HistogramOp, args: PythonValues) -> PythonValues:
        (length, bins, counts), width = args, bit_width(place.element_of(op.counts))
        for i in range(length):
            (key,) = machine.run_ssacfg_region(op.body, (i,))
            if 0 <= key < bins:
                counts.store(op, key, wrapped(counts.load(op, key) + 1, width))
        return ()

    @meaning(par.WavefrontOp)
    def wavefront(self, machine: Machine, op: par.WavefrontOp, args: PythonValues) -> PythonValues:
        points = product(*map(range, args))
        for point in sorted(points, key=sum) if op.waves.data is par.Waves.ANTIDIAGONAL else points:
            machine.run_ssacfg_region(op.body, point)
        return ()

    @meaning(par.ChunksOp)
    def chunks(self, machine: Machine, op: par.ChunksOp, args: PythonValues) -> PythonValues:
        run_iterations(machine, op.body, args[0])
        return ()

    @meaning(par.OrderedOp)
    def ordered(self, machine: Machine, op: par.OrderedOp, args: PythonValues) -> PythonValues:
        return machine.run_ssacfg_region(op.body, ())

    @meaning(par.ThreadsOp)
    def threads(self, machine: Machine, op: par.ThreadsOp, args: PythonValues) -> PythonValues:
        return (1,)
