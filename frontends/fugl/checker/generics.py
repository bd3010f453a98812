"""Finding what the type variables of a function stand for in one call."""

from collections.abc import Mapping, Sequence

from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.checker.coercion import is_literal, settle, widens
from gpuopt.frontends.fugl.core import Expression
from gpuopt.frontends.fugl.types import NOTHING, Type

_MOST_ROUNDS = len(types.NUMBERS)


def variables_in(*patterns: Type) -> list[str]:
    found = (inner for pattern in patterns for inner in types.spelt_in(pattern))
    return list(dict.fromkeys(t.name for t in found if isinstance(t, types.Variable)))


def left_to_literals(
    patterns: Sequence[Type], result: Type, arguments: Sequence[Expression]
) -> bool:
    """Whether the result has variables, in which nothing but literals has a say."""
    shown = set(variables_in(result))
    for pattern, argument in zip(patterns, arguments, strict=True):
        # Even a lambda that returns a literal has declared its parameters.
        declared = pattern.parameters if isinstance(pattern, types.Function) else ()
        if shown & set(variables_in(*declared) if is_literal(argument) else variables_in(pattern)):
            return False
    return bool(shown)


def asked_for(result: Type, wanted: Type, found: Mapping[str, Type]) -> dict[str, Type] | None:
    """What a result's variables must be for it to be `wanted`, if those `found` can be cast so."""
    bounds = _Bounds()
    bounds.match(result, wanted, bounds.exact)
    asked = bounds.solution()
    for name in variables_in(result):
        if name not in asked or types.join(asked[name], found.get(name, NOTHING)) != asked[name]:
            return None
    return asked


def infer(
    patterns: Sequence[Type],
    result: Type | None,
    arguments: Sequence[Expression],
    fixed: Mapping[str, Type] = {},
) -> dict[str, Type]:
    """The best guess. If the arguments conflict, casting them to it will say how."""
    bounds, pairs = _Bounds(), list(zip(patterns, arguments, strict=False))
    bounds.exact.update(fixed)
    for pattern, argument in pairs:
        bounds.take(pattern, argument)
    # A literal widens to what a function will take it as, unless the result would show that.
    shown = variables_in(result) if result else variables_in(*patterns)
    for name in bounds.upper.keys() & bounds.lower.keys() - bounds.firm - set(shown):
        if widens(bounds.lower[name], bounds.upper[name]):
            bounds.lower[name] = bounds.upper[name]
    # What a generic argument returns may widen what it is given, as in reduce(floats, 0, max).
    for _ in range(_MOST_ROUNDS):
        known = bounds.solution()
        for pattern, argument in pairs:
            if isinstance(argument, core.Generic) and isinstance(pattern, types.Function):
                bounds.try_generic(pattern, argument)
        if bounds.solution() == known:
            break
    return bounds.solution()


class _Bounds:
    def __init__(self) -> None:
        self.exact: dict[str, Type] = {}
        self.lower: dict[str, Type] = {}
        self.upper: dict[str, Type] = {}
        self.firm: set[str] = set()
        """The variables that more than literals have a say in."""

    def solution(self) -> dict[str, Type]:
        lower = dict(self.lower)
        for name in self.upper:
            if lower.get(name) is NOTHING:
                del lower[name]
        return self.upper | lower | self.exact

    def take(self, pattern: Type, argument: Expression) -> None:
        if not is_literal(argument):
            decided = pattern.result if isinstance(pattern, types.Function) else pattern
            self.firm.update(variables_in(decided))
        match pattern, argument:
            case types.Array(element), core.ArrayLiteral(operands=[_, *_]):
                for operand in argument.children():
                    if operand.type is not types.GENERIC:
                        self.take(element, operand)
            case types.Array(element), core.ArrayLiteral(type=types.Array(actual)):
                self.match(element, actual, self.lower)
            case types.Tuple(names, fields), core.Construct(type=types.Tuple(given)) if (
                names == given
            ):
                for field, operand in zip(fields, argument.children(), strict=True):
                    self.take(field, operand)
            case types.Function(), core.Generic():
                pass
            case _:
                self.match(pattern, settle(argument).type, self.lower)

    def try_generic(self, pattern: types.Function, argument: core.Generic) -> None:
        known = self.solution()
        if len(pattern.parameters) != argument.arity:
            return
        wanted = None
        if set(variables_in(*pattern.parameters)) <= set(known):
            wanted = [types.substitute(p, lambda v: known[v.name]) for p in pattern.parameters]
        self.match(pattern, argument.resolve(wanted).type, self.lower)

    def match(self, pattern: Type, actual: Type, side: dict[str, Type]) -> None:
        match pattern, actual:
            case types.Variable(), types.Mutable(held):
                self.match(pattern, held, side)
            case types.Variable(name), _ if side is self.lower or types.has_nothing(actual):
                least = self.lower.setdefault(name, actual)
                self.lower[name] = types.join(least, actual) or least
            case types.Variable(name), _:
                side.setdefault(name, actual)
            case _, types.Basic.UNKNOWN:
                self.exact.update(dict.fromkeys(variables_in(pattern), actual))
            case (types.Array(), types.Array()) | (types.Mutable(), types.Mutable()):
                (inner,), (given,) = types.parts(pattern), types.parts(actual)
                self.match(inner, given, self.upper if side is self.upper else self.exact)
            case types.Tuple(_, fields), types.Tuple(_, given_fields):
                for field, given in zip(fields, given_fields, strict=False):
                    self.match(field, given, side)
            case types.Function(parameters, result), types.Function(taken, given):
                other = self.lower if side is self.upper else self.upper
                for parameter, accepted in zip(parameters, taken, strict=False):
                    self.match(parameter, accepted, self.exact if side is self.exact else other)
                self.match(result, given, side)
