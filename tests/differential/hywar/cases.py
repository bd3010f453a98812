"""One program for each seed, with the inputs to run it on."""

from typing import NamedTuple

import hypothesis

from . import oracle
from .inputs import TILES, samples
from .programs import Program, programs

_SMALL_TILES = [tile for tile in TILES if tile <= 256]
"""The interpreter is too slow for the others."""


class Case(NamedTuple):
    program: Program
    seed: int

    @property
    def text(self):
        return self.program.text

    def check(self, compiled, is_transformed=False):
        """A pass may drop a fault in an unused value, but the interpreter alone may not."""
        if compiled.device.kind == "interp":
            inputs = samples(self.seed, _SMALL_TILES, 1)
            oracle.check(self.program, compiled, inputs, strict=not is_transformed)
        else:
            oracle.check(self.program, compiled, samples(self.seed, TILES, 3))


def generate(seed):
    drawn = []

    # Hypothesis always begins with the simplest example.
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=2,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(programs())
    def draw(program):
        drawn.append(program)

    draw()
    return Case(drawn[-1], seed)
