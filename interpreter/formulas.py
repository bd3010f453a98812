"""Formulas, which give the one result of an op from its operands alone, and their short forms.

A call costs more than most arithmetic does. So the commonest formulas come with an expression that
has the same value, and that leaves the rare cases, such as an overflow, to the formula.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from xdsl.dialects import arith
from xdsl.ir import Operation

from gpuopt.dialects.types import bit_width

Formula: TypeAlias = Callable[..., Any]


@dataclass(frozen=True)
class Constant:
    value: Any

    def __call__(self) -> Any:
        return self.value


@dataclass(frozen=True)
class Short:
    formula: Formula
    expression: str
    """In Python, with `{0}` for the first operand, and `{call}` for a call of the formula."""

    def __call__(self, *operands: Any) -> Any:
        return self.formula(*operands)


_EXACT = {
    "arith.addf": "{0} + {1}",
    "arith.subf": "{0} - {1}",
    "arith.mulf": "{0} * {1}",
    "arith.divf": "{0} / {1}",
    "arith.andi": "{0} & {1}",
    "arith.ori": "{0} | {1}",
    "arith.xori": "{0} ^ {1}",
    "arith.select": "{1} if {0} else {2}",
    "arith.extui": "{0} if {0} >= 0 else {call}",
    **dict.fromkeys(("arith.divsi", "arith.divui"), "{0} // {1} if {0} >= 0 < {1} else {call}"),
    **dict.fromkeys(("arith.remsi", "arith.remui"), "{0} % {1} if {0} >= 0 < {1} else {call}"),
}
_IF_IT_FITS = {
    "arith.addi": "{0} + {1}",
    "arith.subi": "{0} - {1}",
    "arith.muli": "{0} * {1}",
    "arith.minsi": "{0} if {0} < {1} else {1}",
    "arith.maxsi": "{0} if {0} > {1} else {1}",
    **dict.fromkeys(("arith.extsi", "arith.trunci", "arith.index_cast"), "{0}"),
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def shortened(op: Operation, formula: Formula) -> Formula:
    expression = _expression(op)
    return formula if expression is None else Short(formula, expression)


def _expression(op: Operation) -> str | None:
    if op.name in _EXACT:
        return _EXACT[op.name]
    width, to = bit_width(op.operands[0].type), bit_width(op.results[0].type)
    if width == 1:  # As a signed number, its 1 stands for -1.
        return None
    if isinstance(op, arith.CmpiOp):
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        holds = _relation(predicate)
        return holds if predicate[0] != "u" else f"({holds}) if {{0}} >= 0 <= {{1}} else {{call}}"
    if isinstance(op, arith.CmpfOp):
        predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
        is_pythons = predicate in ("oeq", "olt", "ole", "ogt", "oge", "une")
        return _relation(predicate) if is_pythons else None
    if op.name not in _IF_IT_FITS or to == 1:
        return None
    exact, half = _IF_IT_FITS[op.name], 1 << to - 1
    if len(op.operands) == 1 and to >= width:
        return exact
    return f"exact if {-half} <= (exact := {exact}) < {half} else {{call}}"


def _relation(predicate: str) -> str:
    return f"1 if {{0}} {_RELATIONS[predicate[-2:]]} {{1}} else 0"
