"""A Python float takes the type of a floating partner, and is otherwise a `double`.

So does a sum or a product of such floats and of Python's integers, as it would in Python.
"""

from collections.abc import Sequence
from itertools import takewhile

from gpuopt.frontends.kit import Diagnostics, Token
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.checker import Checker
from gpuopt.frontends.opencl.checker.conversions import converted, is_integer
from gpuopt.frontends.opencl.checker.operators import Arm
from gpuopt.frontends.opencl.types import DOUBLE, FLOAT, Numeric, Type
from gpuopt.support.source import Position


class WeakFloatChecker(Checker):
    def __init__(self, diagnostics: Diagnostics):
        super().__init__(diagnostics)
        self.from_python: set[core.Expression] = set()
        """The weak floats, and the host's integers."""

    def beside(self, x: core.Expression, *partners: Type) -> core.Expression:
        """What `x` is, among operands of these types."""
        floats = {t.element for t in partners if isinstance(t, Numeric) and t.element.is_float}
        return converted(x, FLOAT) if self._is_weak(x) and floats == {FLOAT} else x

    def step(self, operator: str, left: Type, right: core.Expression, at: Position) -> core.Step:
        return super().step(operator, left, self.beside(right, left), at)

    def chain(
        self, operands: Sequence[core.Expression], operators: Sequence[Token]
    ) -> core.Expression:
        count = sum(1 for _ in takewhile(self._is_from_python, operands))
        if count == len(operands):
            return self._noted(super().chain(operands, operators))
        if count == 0 or operators[0].text in ("&&", "||"):
            return super().chain(operands, operators)
        first = operands[0] if count == 1 else self.chain(operands[:count], operators[: count - 1])
        rest = operands[count:]
        return super().chain([self.beside(first, rest[0].type), *rest], operators[count - 1 :])

    def unary(self, operator: str, operand: core.Expression, at: Position) -> core.Expression:
        result = super().unary(operator, operand, at)
        return self._noted(result) if operand in self.from_python else result

    def conditional(self, arms: Sequence[Arm], otherwise: core.Expression) -> core.Expression:
        *choices, last = given = self._together([*(choice for _, choice in arms), otherwise])
        arms = [(test, choice) for (test, _), choice in zip(arms, choices, strict=True)]
        result = super().conditional(arms, last)
        return self._noted(result) if all(map(self._is_from_python, given)) else result

    def call(
        self, name: str, arguments: Sequence[core.Expression], at: Position
    ) -> core.Expression:
        are_partners = name not in self.scopes and name != "printf"
        return super().call(name, self._together(arguments) if are_partners else arguments, at)

    def _together(self, operands: Sequence[core.Expression]) -> list[core.Expression]:
        partners = [x.type for x in operands if not self._is_weak(x)]
        return [self.beside(x, *partners) for x in operands]

    def _noted(self, x: core.Expression) -> core.Expression:
        self.from_python.add(x)
        return x

    def _is_weak(self, x: core.Expression) -> bool:
        return x.type == DOUBLE and x in self.from_python

    def _is_from_python(self, x: core.Expression) -> bool:
        return x in self.from_python or (isinstance(x, core.Constant) and is_integer(x.type))
