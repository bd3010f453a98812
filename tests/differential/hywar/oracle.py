"""Decides whether a device's answer is one that the manual allows.

A fault in a value that is never used may be dropped. To learn whether it is used, the model runs
several times with different stand-ins for the missing value. If the results differ, the value
reaches the result, and the device must fault. If not, the device may fault or give that result.
"""

from enum import Enum

import numpy as np

import gpuopt

from .inputs import INPUTS
from .rules import Faults
from .signatures import List
from .terms import Scope
from .values import Lists, gather

STAND_INS = (0, 1, -3)


class Fault(Enum):
    NONE = "no fault"
    UNUSED = "a fault in an unused value"
    USED = "a fault that reaches the result"


def _lift(type_, argument):
    if not isinstance(type_, List):
        return np.array([argument])
    column = argument
    while isinstance(column, tuple):
        column = column[0]
    return Lists.packed(np.array([len(column)]), argument)


def _lower(value):
    if isinstance(value, tuple):
        return tuple(map(_lower, value))
    return value.elements() if isinstance(value, Lists) else gather(value, 0)


def _run_model(program, arguments, stand_in):
    faults = Faults(stand_in)
    variables = {name: _lift(INPUTS[name], value) for name, value in arguments.items()}
    with np.errstate(all="ignore"):
        return _lower(program.body.evaluate(Scope(1, variables, faults))), faults.occurred


def predict(program, arguments):
    """The model's result, and what kind of fault it met."""
    result, faulted = _run_model(program, arguments, STAND_INS[0])
    if not faulted:
        return result, Fault.NONE
    others = (_run_model(program, arguments, stand_in)[0] for stand_in in STAND_INS[1:])
    return result, Fault.USED if any(difference(result, r) for r in others) else Fault.UNUSED


def difference(expected, actual, place="result"):
    """Where two results first differ, if they do. All NaNs are equal, and the two zeros are not."""
    if isinstance(expected, tuple):
        parts = enumerate(zip(expected, actual, strict=True))
        return next(filter(None, (difference(e, a, f"{place}[{i}]") for i, (e, a) in parts)), None)
    if isinstance(expected, np.ndarray) and expected.dtype != actual.dtype:
        return f"{place} holds {actual.dtype}, not {expected.dtype}"
    expected, actual = np.atleast_1d(expected, actual)
    if expected.shape != actual.shape:
        return f"{place} has {len(actual)} elements, not {len(expected)}"
    equal = (expected == actual) & (np.signbit(expected) == np.signbit(actual))
    wrong = np.flatnonzero(~(equal | (np.isnan(expected) & np.isnan(actual))))
    if not wrong.size:
        return None
    return f"{place} has {actual[wrong[0]]} at index {wrong[0]}, not {expected[wrong[0]]}"


def objection(expected, fault, answer, *, strict):
    """What is wrong with an answer, which is a result or a `RunError`, if anything is."""
    if isinstance(answer, gpuopt.RunError):
        return f"a fault from nowhere: {answer}" if fault is Fault.NONE else None
    if fault is Fault.USED or (strict and fault is Fault.UNUSED):
        return f"{fault.value} was not reported"
    return difference(expected, answer)


def _report(problem, program, sample, arguments):
    with np.printoptions(threshold=40, floatmode="unique"):
        inputs = [f"{sample}.argument({name!r}) = {value!r}" for name, value in arguments.items()]
    return "\n".join([problem, "", program.text, "", *inputs])


def check(program, compiled, samples, *, strict=False):
    """Runs a program on each sample. A strict device must report unused faults too."""
    for sample in samples:
        arguments = {name: sample.argument(name) for name in program.inputs}
        expected, fault = predict(program, arguments)
        try:
            answer = compiled(*arguments.values())
        except gpuopt.RunError as error:
            answer = error
        problem = objection(expected, fault, answer, strict=strict)
        assert problem is None, _report(problem, program, sample, arguments)
