"""`text`."""

import struct
from collections.abc import Iterable

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls

from gpuopt.dialects import text
from gpuopt.dialects.types import bit_width
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning, no_effect
from gpuopt.interpreter.numbers import unsigned
from gpuopt.runtime.output import write_output


@register_impls
class Text(InterpreterFunctions):
    # Tasks take turns only where one is spawned or waits, which is never between these.
    begin = no_effect(text.BeginOp)
    end = no_effect(text.EndOp)

    @meaning(text.FormatOp)
    def format(self, machine: Machine, op: text.FormatOp, args: PythonValues) -> PythonValues:
        number = unsigned(args[0], bit_width(op.number.type)) if op.unsigned else args[0]
        # NumPy finds the shortest digits for a float's own width; Python lays them out.
        shown = repr(number if isinstance(number, int) else float(str(number))).encode()
        return len(shown), *struct.unpack(f"<{text.WORDS}q", shown.ljust(8 * text.WORDS, b"\0"))

    @meaning(text.PrintOp)
    def print(self, machine: Machine, op: text.PrintOp, args: PythonValues) -> PythonValues:
        return _write(machine, args[0])

    @meaning(text.WriteOp)
    def write(self, machine: Machine, op: text.WriteOp, args: PythonValues) -> PythonValues:
        return _write(machine, args[0].read(op, *args[1:]))


def _write(machine: Machine, content: Iterable[int]) -> PythonValues:
    if machine.run.fault is None:
        write_output(bytes(byte & 0xFF for byte in content))
    return ()
