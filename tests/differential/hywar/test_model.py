"""The model's shortcuts are sound, and the oracle objects to what it should."""

import numpy as np
import pytest

import gpuopt

from . import terms
from .folds import ASSOCIATIVE, NOT_ASSOCIATIVE, scan_by_doubling, scan_in_order
from .inputs import INPUTS, Sample
from .oracle import Fault, difference, objection, predict
from .programs import assemble
from .scalars import ARITHMETIC
from .signatures import List, instances, parse
from .values import Lists


def regrouping_matters(operator, element, seed):
    name = next(name for name, type_ in INPUTS.items() if type_ == List(element))
    xs = Lists.packed(np.array([9, 0, 1, 30]), Sample(40, seed).argument(name))
    with np.errstate(all="ignore"):
        scans = [scan(operator.combine, xs).items for scan in (scan_in_order, scan_by_doubling)]
    return difference(*scans) is not None


@pytest.mark.parametrize("operator", ASSOCIATIVE + NOT_ASSOCIATIVE, ids=lambda op: op.text)
def test_operator_is_in_the_right_table(operator):
    for element in instances(parse(operator.element)):
        matters = any(regrouping_matters(operator, element, seed) for seed in range(10))
        assert matters == (operator in NOT_ASSOCIATIVE), element


ONE = terms.literal("Int", 1)
DIV = next(rule for rule in ARITHMETIC if rule.name == "div")
FAULTY = terms.call(DIV, [ONE, terms.literal("Int", 0)])


@pytest.mark.parametrize(
    ("term", "fault"),
    [
        (FAULTY, Fault.USED),
        (terms.let("x", FAULTY, terms.variable("x")), Fault.USED),
        (terms.let("x", FAULTY, ONE), Fault.UNUSED),
        (terms.if_(terms.literal("Bool", True), ONE, FAULTY), Fault.NONE),
    ],
)
def test_fault_is_classified(term, fault):
    assert predict(assemble([], term), {})[1] is fault


@pytest.mark.parametrize(
    ("fault", "strict", "allowed"),
    [
        (Fault.NONE, False, {"right"}),
        (Fault.UNUSED, False, {"right", "fault"}),
        (Fault.UNUSED, True, {"fault"}),
        (Fault.USED, False, {"fault"}),
    ],
)
def test_allowed_answers(fault, strict, allowed):
    answers = {"right": 1, "wrong": 2, "fault": gpuopt.RunError("division by zero")}
    accepted = {
        k for k, answer in answers.items() if not objection(1, fault, answer, strict=strict)
    }
    assert accepted == allowed


@pytest.mark.parametrize(
    "actual",
    [
        np.array([0.0, np.nan]),
        np.array([-0.0, np.inf]),
        np.array([-0.0]),
        np.array([-0.0, np.nan], np.float32),
    ],
)
def test_comparison_is_exact(actual):
    expected = np.array([-0.0, np.nan])
    assert difference(expected, np.array([-0.0, -np.nan])) is None
    assert difference((1, expected), (1, actual)) is not None
