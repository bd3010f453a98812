"""Infix expressions, by operator precedence.

This is the shunting-yard algorithm, except that a run of operators with one precedence is combined
all at once. So `a + b - c + ...` can be a single node, and no stage recurses along its length.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from gpuopt.frontends.kit.lexer import Token
from gpuopt.support.errors import CompileError

Node = TypeVar("Node")


class Associativity(Enum):
    LEFT = auto()
    RIGHT = auto()
    NONE = auto()


class Fixity(NamedTuple):
    precedence: int
    """A higher one binds more tightly."""
    associativity: Associativity


class Operator(NamedTuple):
    token: Token
    fixity: Fixity


def parse_infix(
    operand: Callable[[], Node],
    operator: Callable[[], Operator | None],
    combine: Callable[[list[Node], list[Operator]], Node],
) -> Node:
    """Read operands with operators between them, until `operator` finds none.

    `combine` makes the node for a run: n + 1 operands, and n operators that share one fixity.
    """
    runs: list[tuple[list[Node], list[Operator]]] = []  # Each binds tighter than the one before.
    last = operand()
    while True:
        following = operator()
        while runs and (
            following is None or _precedence(runs[-1][1]) > following.fixity.precedence
        ):
            operands, operators = runs.pop()
            last = combine([*operands, last], operators)
        if following is None:
            return last
        if not runs or _precedence(runs[-1][1]) < following.fixity.precedence:
            runs.append(([], []))
        operands, operators = runs[-1]
        if operators:
            _check_associates(operators[-1], following)
        operands.append(last)
        operators.append(following)
        last = operand()


def _precedence(run: list[Operator]) -> int:
    return run[0].fixity.precedence


def _check_associates(first: Operator, second: Operator) -> None:
    if first.fixity != second.fixity or first.fixity.associativity is Associativity.NONE:
        message = f"'{second.token.text}' cannot follow '{first.token.text}' without parentheses"
        raise CompileError(message, second.token.position)
