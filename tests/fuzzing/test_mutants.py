"""The quick run: a seeded stream of mutants for each target, with no atheris."""

from collections import Counter
from random import Random

import pytest

from gpuopt.frontends.hywar import HywarFrontend
from gpuopt.support.errors import CompileError, InternalError
from gpuopt.support.source import Position

from .targets import TARGETS


def outcomes_of(name, count):
    target, random, outcomes = TARGETS[name], Random(f"{name} {count}"), Counter()
    population = target.population()
    for _ in range(count):
        mutant = population.mutant(random)
        try:
            outcome = target.read(mutant)
        except Exception as error:
            error.add_note(f"the mutant: {mutant!r}")
            raise
        population.note(mutant, outcome)
        outcomes[outcome] += 1
    return outcomes


@pytest.mark.parametrize("name", TARGETS)
def test_a_mutant_is_read_or_refused(name):
    assert outcomes_of(name, 20)["refused"]


@pytest.mark.thorough
@pytest.mark.parametrize("name", TARGETS)
def test_many_mutants_of_which_some_are_valid(name):
    assert outcomes_of(name, 150).keys() >= {"refused", "accepted"}


@pytest.mark.parametrize(
    "fault",
    [
        lambda file: KeyError("x"),
        lambda file: CompileError("somewhere"),
        lambda file: CompileError("past the end", Position(file, 1, 3)),
    ],
    ids=["a crash", "no position", "a wrong position"],
)
def test_a_fault_is_noticed(monkeypatch, fault):
    def translate(self, text, file):
        raise fault(file)

    monkeypatch.setattr(HywarFrontend, "translate", translate)
    with pytest.raises((InternalError, AssertionError)):
        TARGETS["hywar"].read(b"1")
