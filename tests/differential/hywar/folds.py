"""The rules for reductions and scans, and the operators that they combine with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .lists import cons, empty, last, map_, take
from .rules import Rounding, rule
from .scalars import TAME, maximum, minimum, pair_maximum, tame
from .values import Lists, gather, scatter


def scan_in_order(combine, xs):
    """`scanl1`, a position at a time. `combine` takes the lanes and then the two operands."""
    sums = Lists.packed(xs.lengths, xs.elements())
    for position in range(1, xs.lengths.max(initial=0)):
        (lanes,) = (xs.lengths > position).nonzero()
        here = sums.starts[lanes] + position
        combined = combine(lanes, gather(sums.items, here - 1), gather(sums.items, here))
        scatter(sums.items, here, combined)
    return sums


def scan_by_doubling(combine, xs):
    """The same for an associative operator, in a logarithmic number of steps."""
    sums, distance = xs.elements(), 1
    while (here := np.flatnonzero(xs.positions >= distance)).size:
        combined = combine(xs.owners[here], gather(sums, here - distance), gather(sums, here))
        scatter(sums, here, combined)
        distance *= 2
    return Lists.packed(xs.lengths, sums)


class Operator(NamedTuple):
    text: str
    element: str
    meaning: Callable
    helpers: tuple = ()
    rounding: Rounding | None = None

    def combine(self, _, left, right):
        return self.meaning(left, right)

    def rules(self, scan):
        a, options = self.element, {"helpers": self.helpers, "rounding": self.rounding}

        def plow(xs):
            return scan(self.combine, xs)

        def scanl(x, xs):
            return plow(cons(x, xs))

        def entry(fold, signature, meaning, faults=None):
            return rule(f"{fold} {self.text}", signature, meaning, faults=faults, **options)

        return [
            *entry("reduce", f"[{a}] -> {a}", lambda xs: last(plow(xs)), empty),
            *entry("plow", f"[{a}] -> [{a}]", plow),
            *entry("foldl", f"{a} -> [{a}] -> {a}", lambda x, xs: last(scanl(x, xs))),
            *entry("scanl", f"{a} -> [{a}] -> [{a}]", scanl),
        ]


AND_THEN = "andThen (m, c) (n, d) = (m * n, c * n + d)"
LATEST = "latest a b = if b == 0 then a else b"
# The helpers that a program declares associative.
ASSERTED = {AND_THEN: "andThen", LATEST: "latest"}

ASSOCIATIVE = [
    Operator("(+)", "i", np.add),
    Operator("(*)", "i", np.multiply),
    Operator("min", "s", minimum),
    Operator("max", "s", maximum),
    Operator("max", "(i, i)", pair_maximum),
    Operator("(&&)", "Bool", np.logical_and),
    Operator("(||)", "Bool", np.logical_or),
    Operator("const", "a", lambda a, _: a),
    Operator(r"(\_ b -> b)", "a", lambda _, b: b),
    Operator(r"(\(a, b) (_, d) -> (a, b + d))", "(s, i)", lambda p, q: (p[0], p[1] + q[1])),
    Operator(
        r"(\(a, _) (c, d) -> (min c a, d))", "(s, b)", lambda p, q: (minimum(p[0], q[0]), q[1])
    ),
    Operator("andThen", "(i, i)", lambda p, q: (p[0] * q[0], p[1] * q[0] + q[1]), (AND_THEN,)),
    Operator("latest", "i", lambda a, b: np.where(b == 0, a, b), (LATEST,)),
]

# Most are one step away from an operator that the compiler may regroup.
NOT_ASSOCIATIVE = [
    Operator("(-)", "i", np.subtract),
    Operator("(-)", "f", np.subtract, rounding=Rounding.SUMS),
    Operator("(<)", "Bool", np.less),
    Operator(r"(\a b -> a * 31 + b)", "i", lambda a, b: a * 31 + b),
    Operator(r"(\a _ -> a + 1)", "i", lambda a, _: a + 1),
    Operator(r"(\_ b -> negate b)", "n", lambda _, b: -b),
    Operator(
        r"(\(a, b) (c, d) -> (b + c, a + d))", "(i, i)", lambda p, q: (p[1] + q[0], p[0] + q[1])
    ),
]


def running(meaning, xs):
    return scan_by_doubling(lambda _, left, right: meaning(left, right), xs)


def total(meaning, start):
    return lambda xs: last(
        running(meaning, cons(np.full(len(xs.starts), start, xs.items.dtype), xs))
    )


def tamed(xs):
    return Lists.packed(xs.lengths, tame(xs.elements()))


def plow_with(f, xs):
    return scan_in_order(lambda lanes, left, right: gather(f, lanes)(left, right), xs)


TAMED_SUM = {"rounding": Rounding.SUMS, "helpers": (TAME,)}

NAMED_FOLDS = [
    *rule("sum", "[i] -> i", total(np.add, 0)),
    *rule("product", "[i] -> i", total(np.multiply, 1)),
    *rule("minimum", "[s] -> s", lambda xs: last(running(minimum, xs)), faults=empty),
    *rule("maximum", "[s] -> s", lambda xs: last(running(maximum, xs)), faults=empty),
    *rule(
        "all", "(a -> Bool) -> [a] -> Bool", lambda p, xs: total(np.logical_and, True)(map_(p, xs))
    ),
    *rule(
        "any", "(a -> Bool) -> [a] -> Bool", lambda p, xs: total(np.logical_or, False)(map_(p, xs))
    ),
    *rule("(sum . map tame)", "[f] -> f", lambda xs: total(np.add, 0)(tamed(xs)), **TAMED_SUM),
    *rule(
        "(plow (+) . map tame)", "[f] -> [f]", lambda xs: running(np.add, tamed(xs)), **TAMED_SUM
    ),
    # A generated operator is slow in the model, and on floats might be a sum that is regrouped.
    *rule(
        r"(\f -> plow f . take 40)",
        "(d -> d -> d) -> [d] -> [d]",
        lambda f, xs: plow_with(f, take(40, xs)),
    ),
]
PARALLEL_FOLDS = [fold for operator in ASSOCIATIVE for fold in operator.rules(scan_by_doubling)]
SEQUENTIAL_FOLDS = [fold for operator in NOT_ASSOCIATIVE for fold in operator.rules(scan_in_order)]
