"""Generated programs print what the model does on every device, and free all that they make."""

import io
import os
import random
import re
from contextlib import redirect_stdout

import pytest

import gpuopt
from gpuopt.runtime import _native

from .programs import generate

FUZZ_EXAMPLES = int(os.environ.get("GPUOPT_FUZZ_EXAMPLES") or 0)
EXAMPLES = {"interp": 20, "cpu": 5, "cuda": 4, "opencl": 1}
STAGE_EXAMPLES = 4


def seeds(count, first=0):
    if FUZZ_EXAMPLES:
        count, first = FUZZ_EXAMPLES, random.randrange(2**32)
    return range(first, first + count)


def check(seed, device, after=None):
    program = generate(seed)
    context = f"seed {seed}:\n{program.text}"
    compiled = gpuopt.compile(program.text, "fugl", device=device)
    if after is not None:
        compiled = gpuopt.compile(compiled.ir(after=after), "mlir", device="interp")
    before, fault = _native.counters(), None
    with redirect_stdout(io.StringIO()) as output:
        try:
            compiled()
        except gpuopt.RunError as error:
            fault = error.position.line, *map(int, re.findall(r"-?\d+", error.message))
    assert fault in (program.faults or {None}), context
    assert output.getvalue() == program.output, context
    now = _native.counters()
    assert now["leaked_buffers"] == before["leaked_buffers"], context
    assert now["live_blocks"] <= before["live_blocks"], context


def test_program_prints_what_the_model_does(device):
    for seed in seeds(EXAMPLES[device]):
        check(seed, device)


@pytest.mark.parametrize("device", ["cpu"])
def test_no_buffer_is_used_after_its_release(device):
    """The interpreter notices that, and stale copies too, where machine code might get away."""
    for seed in seeds(STAGE_EXAMPLES, first=100):
        check(seed, device, after="free-buffers")
