"""Holding a program to its output and its faults, and to freeing all that it makes."""

import io
import re
from contextlib import redirect_stdout

import gpuopt
from gpuopt.runtime import _native


def check(program, device, after=None):
    compiled = gpuopt.compile(program.text, "fugl", device=device)
    if after is not None:
        compiled = gpuopt.compile(compiled.ir(after=after), "mlir", device="interp")
    before, fault = _native.counters(), None
    with redirect_stdout(io.StringIO()) as output:
        try:
            compiled()
        except gpuopt.RunError as error:
            assert error.position, program.text
            fault = error.position.line, *map(int, re.findall(r"-?\d+", error.message))
    assert fault in (program.faults or {None}), program.text
    assert output.getvalue() == program.output, program.text
    now = _native.counters()
    assert now["leaked_buffers"] == before["leaked_buffers"], program.text
    assert now["live_blocks"] <= before["live_blocks"], program.text
