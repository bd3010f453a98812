"""The built-in functions: for each its type, and how to build a call of it.

Those that take more than a line are in `arithmetic`, `comparison` and `lists`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import pi

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.hywar import types
from gpuopt.frontends.hywar.lowering.functions import Function, Term, to_function, to_term, to_value
from gpuopt.frontends.hywar.prelude import arithmetic, comparison, lists
from gpuopt.frontends.hywar.type_parser import parse_scheme
from gpuopt.support.source import Position


@dataclass(frozen=True)
class Builtin:
    signature: str
    build: Callable[..., Value]
    """Takes the builder, then a `Function` for each arrow among the parameters, else a `Value`."""
    takes_result_type: bool = False
    """Whether `build` also takes the type of the result, which the arguments do not give."""

    @cached_property
    def scheme(self) -> types.Scheme:
        return parse_scheme(self.signature)

    @cached_property
    def _parameters(self) -> list[types.Type]:
        return types.split_function(self.scheme.type)[0]

    @property
    def arity(self) -> int:
        return len(self._parameters)

    def term(
        self, b: Builder, position: Position, parameters: Sequence[Attribute], result: Attribute
    ) -> Term:
        """This built-in as it is named at `position`, which is where its faults are reported."""

        def build(*arguments: Term) -> Term:
            with b.located(position):
                operands = [
                    to_function(argument) if types.is_function(declared) else to_value(argument)
                    for declared, argument in zip(self._parameters, arguments, strict=True)
                ]
                return to_term(self.build(b, *operands, *[result] * self.takes_result_type))

        return Function(b, parameters, build) if parameters else build()


_typed = partial(Builtin, takes_result_type=True)

_ARITHMETIC = "Num a => a -> a -> a"
_DIVISION = "Integral a => a -> a -> a"
_FLOATING = "Floating a => a -> a -> a"
_ROUNDING = "(RealFrac a, Integral b) => a -> b"
_RELATION = "Ord a => a -> a -> Bool"
_FOLD = "(a -> a -> a) -> [a] -> a"
_SCAN = "(a -> a -> a) -> [a] -> [a]"
_SLICE = "Integral n => n -> [a] -> [a]"

_NUMBERS = {
    "+": Builtin(_ARITHMETIC, lambda b, x, y: x + y),
    "-": Builtin(_ARITHMETIC, lambda b, x, y: x - y),
    "*": Builtin(_ARITHMETIC, lambda b, x, y: x * y),
    "subtract": Builtin(_ARITHMETIC, lambda b, x, y: y - x),
    "negate": Builtin("Num a => a -> a", lambda b, x: -x),
    "abs": Builtin("Num a => a -> a", lambda b, x: abs(x)),
    "signum": Builtin("Num a => a -> a", arithmetic.signum),
    "^": Builtin("(Num a, Integral n) => a -> n -> a", arithmetic.power),
    "div": Builtin(_DIVISION, Builder.div),
    "mod": Builtin(_DIVISION, Builder.mod),
    "quot": Builtin(_DIVISION, Builder.quot),
    "rem": Builtin(_DIVISION, Builder.rem),
    "gcd": Builtin(_DIVISION, arithmetic.gcd),
    "lcm": Builtin(_DIVISION, arithmetic.lcm),
    "even": Builtin("Integral a => a -> Bool", lambda b, x: (x & 1).eq(0)),
    "odd": Builtin("Integral a => a -> Bool", lambda b, x: (x & 1).ne(0)),
    "/": Builtin(_FLOATING, lambda b, x, y: x / y),
    "**": Builtin(_FLOATING, lambda b, x, y: b.math("powf", x, y)),
    "pi": _typed("Floating a => a", lambda b, type_: b.constant(pi, type_)),
    "isNaN": Builtin("Floating a => a -> Bool", lambda b, x: x.ne(x)),
    **{
        name: Builtin("Floating a => a -> a", lambda b, x, name=name: b.math(name, x))
        for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh")
    },
    "fromIntegral": _typed("(Integral a, Num b) => a -> b", Builder.convert),
    "realToFrac": _typed("(Real a, Fractional b) => a -> b", Builder.convert),
    "fromEnum": _typed("Integral a => Bool -> a", Builder.convert),
    "truncate": _typed(_ROUNDING, Builder.convert),
    "floor": _typed(_ROUNDING, lambda b, x, type_: b.math("floor", x).to(type_)),
    "ceiling": _typed(_ROUNDING, lambda b, x, type_: b.math("ceil", x).to(type_)),
    "round": _typed(_ROUNDING, lambda b, x, type_: b.math("roundeven", x).to(type_)),
}

_TRUTH = {
    "otherwise": Builtin("Bool", lambda b: b.constant(1, i1)),
    "not": Builtin("Bool -> Bool", lambda b, x: ~x),
    "&&": Builtin("Bool -> Bool -> Bool", lambda b, x, y: x & y),
    "||": Builtin("Bool -> Bool -> Bool", lambda b, x, y: x | y),
    "==": Builtin(_RELATION, comparison.equal),
    "/=": Builtin(_RELATION, comparison.unequal),
    "<": Builtin(_RELATION, partial(comparison.ordered, "lt")),
    "<=": Builtin(_RELATION, partial(comparison.ordered, "le")),
    ">": Builtin(_RELATION, partial(comparison.ordered, "gt")),
    ">=": Builtin(_RELATION, partial(comparison.ordered, "ge")),
    "min": Builtin("Ord a => a -> a -> a", comparison.lesser),
    "max": Builtin("Ord a => a -> a -> a", comparison.greater),
}

_FUNCTIONS_AND_TUPLES = {
    "id": Builtin("a -> a", lambda b, x: x),
    "const": Builtin("a -> b -> a", lambda b, x, y: x),
    "flip": Builtin("(a -> b -> c) -> b -> a -> c", lambda b, f, y, x: f(x, y)),
    ".": Builtin("(b -> c) -> (a -> b) -> a -> c", lambda b, f, g, x: f(g(x))),
    "$": Builtin("(a -> b) -> a -> b", lambda b, f, x: f(x)),
    ",": Builtin("a -> b -> (a, b)", Builder.record),
    "fst": Builtin("(a, b) -> a", lambda b, pair: b.field(pair, 0)),
    "snd": Builtin("(a, b) -> b", lambda b, pair: b.field(pair, 1)),
    "curry": Builtin("((a, b) -> c) -> a -> b -> c", lambda b, f, x, y: f(b.record(x, y))),
    "uncurry": Builtin("(a -> b -> c) -> (a, b) -> c", lambda b, f, pair: f(*b.fields(pair))),
}

_LISTS = {
    "map": Builtin("(a -> b) -> [a] -> [b]", Builder.map),
    "zipWith": Builtin("(a -> b -> c) -> [a] -> [b] -> [c]", Builder.map),
    "zipWith3": Builtin("(a -> b -> c -> d) -> [a] -> [b] -> [c] -> [d]", Builder.map),
    "filter": Builtin("(a -> Bool) -> [a] -> [a]", Builder.filter),
    "reduce": Builtin(_FOLD, lists.reduce),
    "foldl1": Builtin(_FOLD, lists.reduce),
    "plow": Builtin(_SCAN, lists.plow),
    "scanl1": Builtin(_SCAN, lists.plow),
    "scanl": Builtin("(a -> a -> a) -> a -> [a] -> [a]", lists.scanl),
    "foldl": Builtin("(b -> a -> b) -> b -> [a] -> b", lists.foldl),
    "foldl'": Builtin("(b -> a -> b) -> b -> [a] -> b", lists.foldl),
    "foldr": Builtin("(a -> b -> b) -> b -> [a] -> b", lists.foldr),
    "histogram": _typed("(Integral n, Integral k, Integral c) => n -> [k] -> [c]", lists.histogram),
    "sum": Builtin("Num a => [a] -> a", lists.sum_),
    "product": Builtin("Num a => [a] -> a", lists.product),
    "minimum": Builtin("Ord a => [a] -> a", partial(lists.extreme, comparison.lesser)),
    "maximum": Builtin("Ord a => [a] -> a", partial(lists.extreme, comparison.greater)),
    "and": Builtin("[Bool] -> Bool", comparison.all_of),
    "or": Builtin("[Bool] -> Bool", comparison.any_of),
    "all": Builtin(
        "(a -> Bool) -> [a] -> Bool", lambda b, p, xs: comparison.all_of(b, b.map(p, xs))
    ),
    "any": Builtin(
        "(a -> Bool) -> [a] -> Bool", lambda b, p, xs: comparison.any_of(b, b.map(p, xs))
    ),
    "elem": Builtin("Eq a => a -> [a] -> Bool", lists.elem),
    "notElem": Builtin("Eq a => a -> [a] -> Bool", lambda b, x, xs: ~lists.elem(b, x, xs)),
    "length": _typed("Integral n => [a] -> n", lists.length),
    "null": Builtin("[a] -> Bool", lambda b, xs: b.length(xs).eq(0)),
    "!!": Builtin("Integral n => [a] -> n -> a", Builder.element),
    "head": Builtin("[a] -> a", lists.head),
    "last": Builtin("[a] -> a", lists.last),
    "tail": Builtin("[a] -> [a]", lists.tail),
    "init": Builtin("[a] -> [a]", lists.init),
    "take": Builtin(_SLICE, Builder.take),
    "drop": Builtin(_SLICE, Builder.drop),
    "splitAt": Builtin("Integral n => n -> [a] -> ([a], [a])", lists.split_at),
    ":": Builtin("a -> [a] -> [a]", lists.cons),
    "++": Builtin("[a] -> [a] -> [a]", Builder.concat),
    "reverse": Builtin("[a] -> [a]", Builder.reverse),
    "transpose": Builtin("[[a]] -> [[a]]", Builder.transpose),
    "zip": Builtin("[a] -> [b] -> [(a, b)]", lists.zip_),
    "zip3": Builtin("[a] -> [b] -> [c] -> [(a, b, c)]", lists.zip_),
    "unzip": Builtin("[(a, b)] -> ([a], [b])", lists.unzip),
    "unzip3": Builtin("[(a, b, c)] -> ([a], [b], [c])", lists.unzip),
    "replicate": Builtin("Integral n => n -> a -> [a]", lambda b, n, x: b.generate(n, lambda _: x)),
    "enumFromTo": Builtin("Num a => a -> a -> [a]", lists.from_to),
    "enumFromThenTo": Builtin("Num a => a -> a -> a -> [a]", lists.from_then_to),
}

PRELUDE = _NUMBERS | _TRUTH | _FUNCTIONS_AND_TUPLES | _LISTS
