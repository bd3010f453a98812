"""Conditions as the comparisons that they are made of."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from gpuopt.dialects.folding import constant_of
from gpuopt.passes.analysis.arithmetic import relation_of

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


def parts(condition: SSAValue, holds: bool) -> Iterator[tuple[SSAValue, bool]]:
    """It has this outcome just if all of these have theirs."""
    match op := condition.owner:
        case arith.AndIOp() | arith.OrIOp() if isinstance(op, arith.AndIOp) == holds:
            yield from parts(op.lhs, holds)
            yield from parts(op.rhs, holds)
        case arith.XOrIOp() if constant_of(op.rhs):
            yield from parts(op.lhs, not holds)
        case _:
            yield condition, holds


class Comparison(NamedTuple):
    number: SSAValue
    relation: str
    """Such as `lt`, without its sign."""
    limit: SSAValue
    is_signed: bool

    @property
    def predicate(self) -> str:
        sign = "" if self.relation in ("eq", "ne") else "s" if self.is_signed else "u"
        return sign + self.relation


def comparison(
    condition: SSAValue, holds: bool, is_fixed: Callable[[SSAValue], bool]
) -> Comparison | None:
    """What that outcome says, if the condition compares a number with a fixed limit."""
    if not isinstance(op := condition.owner, arith.CmpiOp):
        return None
    name, (number, limit) = relation_of(op), op.operands
    relation = name[-2:] if holds else NEGATED[name[-2:]]
    if is_fixed(number):
        relation, number, limit = _MIRRORED[relation], limit, number
    return Comparison(number, relation, limit, name[0] != "u") if is_fixed(limit) else None
