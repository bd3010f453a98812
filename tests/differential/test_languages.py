"""The interpreter and the device, with optimisation on and off, all agree with the reference."""

from random import Random

import pytest

import gpuopt

from . import fugl, hywar, opencl, polycute

GENERATORS = {"fugl": fugl, "hywar": hywar, "opencl": opencl, "polycute": polycute}
SEEDS = [0, 1, 2, 3, 5, 19]


def test_the_seeds_draw_every_kind_of_program():
    for generator in opencl, polycute:
        assert {Random(seed).choice(generator.KINDS) for seed in SEEDS} == set(generator.KINDS)


@pytest.mark.compiled
@pytest.mark.seeds(range(1), thorough=SEEDS)
@pytest.mark.parametrize("language", GENERATORS, ids=["fugl", "hywar", "cl", "polycute"])
def test_a_generated_program(language, device, seed):
    program = GENERATORS[language].generate(seed)
    print(program.text)
    for where, optimize in ("interp", True), (device, True), (device, False):
        print(f"On {where}, with optimize={optimize}")
        program.check(gpuopt.compile(program.text, language, device=where, optimize=optimize))


@pytest.mark.thorough
@pytest.mark.seeds(range(100, 104))
@pytest.mark.parametrize(
    ("language", "target", "stage"),
    [
        ("hywar", "cpu", "optimize"),
        ("hywar", "cpu", "bufferize"),
        ("hywar", "cpu", "free-buffers"),
        ("hywar", "cpu", "par-to-threads"),
        ("hywar", "cpu", "par-to-loops"),
        ("hywar", "opencl", "place"),
        ("hywar", "opencl", "par-to-portable-kernels"),
        ("fugl", "opencl", "free-buffers"),
    ],
)
def test_saved_ir_is_interpreted(language, target, stage, seed):
    """The interpreter notices a use after release and a stale copy, which machine code may not."""
    program = GENERATORS[language].generate(seed)
    print(program.text)
    saved = gpuopt.compile(program.text, language, device=target).ir(after=stage)
    program.check(gpuopt.compile(saved, "mlir", device="interp"), is_transformed=True)
