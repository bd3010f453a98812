"""Each scalar function on every pair of edge values, which a short random run would miss."""

from typing import NamedTuple

import numpy as np
import pytest

import gpuopt

from . import terms
from .inputs import edges
from .lists import MAPS
from .oracle import check
from .programs import assemble
from .scalars import ARITHMETIC, CONVERSIONS, by_zero
from .signatures import DTYPES


class EdgePairs(NamedTuple):
    element: str

    def argument(self, name):
        left, right = np.meshgrid(edges(self.element), edges(self.element))
        return (right if name.startswith("more") else left).ravel()


def first(rules, name):
    """Any instance will do, as they share their text and their meaning."""
    return next(rule for rule in rules if rule.name == name)


def every_function(element):
    """No result feeds another, so sums and products can share this program."""
    a, b = map(terms.variable, "ab")
    inputs = [terms.variable(f"{prefix}{element.lower()}s") for prefix in ("", "more_")]
    results = []
    for rule in ARITHMETIC + CONVERSIONS:
        if rule.type.parameters in [(element,), (element, element)]:
            body = terms.call(rule, [a, b][: len(rule.type.parameters)])
            if rule.faults is by_zero:
                is_zero = terms.call(first(ARITHMETIC, "(==)"), [b, terms.literal(element, 0)])
                body = terms.if_(is_zero, a, body)
            results.append(body)
    function = terms.lambda_(("a", "b"), terms.tuple_(results))
    return assemble([], terms.call(first(MAPS, "zipWith"), [function, *inputs]))


@pytest.mark.parametrize("element", DTYPES)
def test_functions_agree_with_the_model(element, device):
    program = every_function(element)
    compiled = gpuopt.compile(program.text, language="hywar", device=device)
    check(program, compiled, [EdgePairs(element)])
