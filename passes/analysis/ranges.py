"""The least and the most that an integer, or the length of an array, can be."""

from typing import NamedTuple

from xdsl.dialects import arith, scf, ub
from xdsl.ir import Block, Operation, Region, SSAValue

from gpuopt.dialects import fa, par, place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.channels import origins

MOST_ROUNDED = 256
"""An array with at most this many elements may be given room for the most that it can have."""

_LONGEST_CHAIN = 256
_MOST_RECORDS = 2**62


class Range(NamedTuple):
    """Signed, and with both ends."""

    least: int
    most: int


class Ranges:
    def __init__(self) -> None:
        self._known: dict[SSAValue, Range] = {}

    def most(self, value: SSAValue) -> int:
        return self.of(value).most

    def of(self, value: SSAValue, depth: int = 0) -> Range:
        if value not in self._known:
            is_array = isinstance(value.type, fa.ArrayType)
            half = 1 << (64 if is_array else bit_width(value.type)) - 1
            # This stands while the rest runs, so it is the answer for a value that feeds itself.
            self._known[value] = whole = Range(0 if is_array else -half, half - 1)
            sources = [v for v in origins(value) if not isinstance(v.owner, ub.PoisonOp)]
            if depth > _LONGEST_CHAIN or not sources:
                return whole
            if sources == [value]:  # Of a loop's arguments, only the counter is its own origin.
                found = self._computed(value.owner, depth + 1) or whole
            else:
                lows, highs = zip(*(self.of(v, depth + 1) for v in sources), strict=True)
                found = Range(min(lows), max(highs))
            if -half <= found.least and found.most < half:
                self._known[value] = found
        return self._known[value]

    def _computed(self, op: Operation | Block, depth: int) -> Range | None:
        def of(value: SSAValue) -> Range:
            return self.of(value, depth)

        match op:
            case arith.ConstantOp() if bit_width(op.result.type) > 1:
                number = int(constant_of(op.result) or 0)
                return Range(number, number)
            case arith.MinSIOp() | arith.MaxSIOp():
                pick = min if isinstance(op, arith.MinSIOp) else max
                return Range(*map(pick, of(op.lhs), of(op.rhs)))
            case arith.AddiOp():
                return Range(*map(int.__add__, of(op.lhs), of(op.rhs)))
            case arith.SubiOp():
                return Range(*map(int.__sub__, of(op.lhs), of(op.rhs)[::-1]))
            case arith.ExtUIOp():
                return Range(0, (1 << bit_width(op.input.type)) - 1)
            case arith.ExtSIOp() | arith.IndexCastOp() | fa.LengthOp():
                return of(op.operands[0])
            case place.CountOp():
                return Range(0, _MOST_RECORDS)
            case Block(parent=Region(parent=scf.ForOp() as loop)):
                return Range(of(loop.lb).least, max(of(loop.ub).most - 1, of(loop.lb).least))
            case Block(parent=Region(parent=par.Loop() as loop) as region) if region is loop.body:
                return Range(0, max(of(loop.length).most - 1, 0))
            case fa.UpdateOp() | fa.OwnOp():
                return of(op.array)
            case fa.SliceOp() | fa.GenerateOp():
                least, most = (max(end, 0) for end in of(op.length))
                skips = isinstance(op, fa.GenerateOp) and keep_condition(op.body) is not None
                return Range(0 if skips else least, most)
            case fa.LiteralOp():
                return Range(len(op.elements), len(op.elements))
            case fa.StringOp():
                return Range(*[len(op.content.data.encode())] * 2)
        return None
