"""`simd`."""

from itertools import accumulate

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls

from gpuopt.dialects import place, simd
from gpuopt.interpreter.buffers import new_elements
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning, no_effect
from gpuopt.interpreter.scalars import named


@register_impls
class Vectors(InterpreterFunctions):
    """All memory starts at an aligned address."""

    prefetch = no_effect(simd.PrefetchOp)

    @meaning(simd.IsAlignedOp)
    def aligned(self, machine: Machine, op: simd.IsAlignedOp, args: PythonValues) -> PythonValues:
        return (int((args[0].offset + args[1]) % op.lanes.value.data == 0),)

    @meaning(simd.CopyOp)
    def copy(self, machine: Machine, op: simd.CopyOp, args: PythonValues) -> PythonValues:
        (source, start, target, position), lanes = args, op.lanes.value.data
        if (source.offset + start) % lanes or (target.offset + position) % lanes:
            raise undefined(op, "moves a vector that is not aligned")
        target.write(op, position, source.read(op, start, lanes))
        return ()

    @meaning(simd.StreamOp)
    def stream(self, machine: Machine, op: simd.StreamOp, args: PythonValues) -> PythonValues:
        count, _, source, start, target, position = args
        target.write(op, position, source.read(op, start, count))
        return ()

    @meaning(simd.CompressOp)
    def compress(self, machine: Machine, op: simd.CompressOp, args: PythonValues) -> PythonValues:
        keep, source, start, target, position = args
        pairs = zip(*(view.read(op, start, simd.LANES) for view in (keep, source)), strict=True)
        kept = [element for flag, element in pairs if flag]
        rest = new_elements(op, place.element_of(op.target), simd.LANES - len(kept))
        target.write(op, position, kept + rest)
        return (len(kept),)

    @meaning(simd.ScanOp)
    def scan(self, machine: Machine, op: simd.ScanOp, args: PythonValues) -> PythonValues:
        vectors, carry, _, source, start, target, position = args
        elements = source.read(op, start, max(vectors, 0) * simd.LANES)
        join = named(op.operator.data, op.result.type, op.result.type)
        assert join is not None
        prefixes = list(accumulate(elements, join, initial=carry))
        target.write(op, position, prefixes[1:])
        return (prefixes[-1],)
