"""The conditions of `#if`, in which every integer has 64 bits."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gpuopt.frontends.kit import END, Token
from gpuopt.frontends.opencl import syntax
from gpuopt.frontends.opencl.expression_parser import ExpressionParser
from gpuopt.frontends.opencl.macros import Expansion, Macros
from gpuopt.frontends.opencl.tokens import NEWLINE, Lexeme, to_token
from gpuopt.support.errors import CompileError

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class _Number(NamedTuple):
    value: int
    unsigned: bool = False


def holds(condition: Sequence[Lexeme], end: Lexeme, macros: Macros) -> bool:
    tokens = [*map(to_token, _numbers_only(condition, macros)), to_token(end)]
    parser = ExpressionParser([*tokens, tokens[-1]._replace(kind=END)])
    tree = parser.conditional()
    parser.expect(NEWLINE, "an operator")
    return _evaluate(tree, True).value != 0


def _numbers_only(condition: Sequence[Lexeme], macros: Macros) -> Iterator[Lexeme]:
    for lexeme in (expansion := Expansion(condition, macros)):
        if lexeme.kind == "name":
            is_test = lexeme.text == "defined"
            truth = _tested(expansion, lexeme) in macros if is_test else lexeme.text == "true"
            lexeme = lexeme._replace(kind="number", text=str(int(truth)))
        elif to_token(lexeme).kind == "integer" and "l" not in lexeme.text.lower():
            lexeme = lexeme._replace(text=f"{lexeme.text}L")
        yield lexeme


def _tested(expansion: Expansion, defined: Lexeme) -> str:
    name = expansion.unexpanded()
    if name and name.kind == "(":
        name, closing = expansion.unexpanded(), expansion.unexpanded()
        name = name if closing and closing.kind == ")" else None
    if not name or name.kind != "name":
        raise CompileError("expected 'defined NAME' or 'defined(NAME)'", defined.position)
    return name.text


def _evaluate(node: syntax.Node, counts: bool) -> _Number:
    """Unless its value `counts`, only its signedness is needed, and it may divide by zero."""
    match node:
        case syntax.Literal(value=int(value), type=type_):
            return _Number(value, type_ == "ulong")
        case syntax.Unary(operator="+" | "-" | "~" | "!" as sign, operand=operand):
            value, unsigned = _evaluate(operand, counts)
            if sign == "!":
                return _Number(int(not value))
            return _wrapped({"+": value, "-": -value, "~": ~value}[sign], unsigned)
        case syntax.Infix(operands=[first, *others], operators=operators):
            left = _evaluate(first, counts)
            for token, operand in zip(operators, others, strict=True):
                settled = token.kind == ("||" if left.value else "&&")
                left = _apply(token, left, _evaluate(operand, counts and not settled), counts)
            return left
        case syntax.Conditional(arms=arms, otherwise=otherwise):
            chosen: list[int] = []
            unsigned = False
            for test, arm in [*arms, (None, otherwise)]:
                taken = test is None or _evaluate(test, counts and not chosen).value != 0
                number = _evaluate(arm, counts and taken and not chosen)
                chosen += [number.value] * taken
                unsigned |= number.unsigned
            return _wrapped(chosen[0], unsigned)
    raise CompileError("'#if' takes only integers, macros and 'defined'", node.position)


def _apply(token: Token, left: _Number, right: _Number, counts: bool) -> _Number:
    name, unsigned = token.kind, left.unsigned or right.unsigned
    if name in ("<<", ">>"):
        shift = operator.lshift if name == "<<" else operator.rshift
        return _wrapped(shift(left.value, right.value % 64), left.unsigned)
    a, b = _wrapped(left.value, unsigned).value, _wrapped(right.value, unsigned).value
    if name in ("&&", "||"):
        return _Number(int(bool(a and b if name == "&&" else a or b)))
    if name in _COMPARISONS:
        return _Number(int(_COMPARISONS[name](a, b)))
    if name in "/%" and not b:
        if counts:
            raise CompileError("division by zero", token.position)
        b = 1
    return _wrapped(_ARITHMETIC[name](a, b), unsigned)


def _wrapped(value: int, unsigned: bool) -> _Number:
    return _Number(value % 2**64 if unsigned else (value + 2**63) % 2**64 - 2**63, unsigned)
