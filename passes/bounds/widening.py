"""Restating in 64 bits the arithmetic that is known not to wrap."""

from collections.abc import Collection

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, i1, index
from gpuopt.passes.analysis.accesses import ACCESSES, place_of
from gpuopt.passes.analysis.arithmetic import CASTS, narrows, shift_count
from gpuopt.passes.bounds.integers import WRAPPING
from gpuopt.passes.rewriting import defined_in, find, users

_CHOICES = (arith.MinSIOp, arith.MaxSIOp, arith.SelectOp)


def widen_indices(root: Operation, exact: Collection[Operation]) -> None:
    """Make each `index` that was cast from exact ops a sum of products of `index` values."""
    wide = _Widener(root, exact)
    for op in nested_ops(root):
        if (
            isinstance(op, arith.IndexCastOp)
            and op.result.type == index
            and wide.sees_into(op.input)
        ):
            for load_or_store in _accesses_at(op.result) if bit_width(op.input.type) <= 32 else ():
                load_or_store.attributes[llvmx.NARROW] = UnitAttr()
            op.result.replace_all_uses_with(wide.of(op.input))


def undo_round_trips(root: Operation, exact: Collection[Operation]) -> None:
    """Use a loop's counter itself where it was only narrowed and widened again."""
    wide = _Widener(root, exact)
    for cast in find(root, arith.IndexCastOp):
        source = cast.input
        while (
            isinstance(op := source.owner, CASTS)
            and source.type != index
            and wide.sees_into(source)
        ):
            source = op.input
        counts = isinstance(source.owner, Block) and source.owner is not root.regions[0].block
        if counts and source.type == cast.result.type == index:
            cast.result.replace_all_uses_with(source)


def _accesses_at(position: SSAValue) -> list[Operation]:
    return [op for op in users(position) if type(op) in ACCESSES and place_of(op)[-1] is position]


class _Widener:
    def __init__(self, root: Operation, exact: Collection[Operation]):
        self.root, self.exact = root, exact
        self._wide: dict[SSAValue, SSAValue] = {}

    def sees_into(self, value: SSAValue) -> bool:
        op = value.owner
        if isinstance(op, CASTS):
            keeps = not (narrows(op) or isinstance(op, arith.ExtUIOp) or op.input.type == i1)
            return keeps or op in self.exact
        if isinstance(op, _CHOICES):
            return defined_in(value, self.root)
        if isinstance(op, arith.ShLIOp) and shift_count(op) is None:
            return False
        is_inside = isinstance(op, WRAPPING) and defined_in(value, self.root)
        return is_inside and (bit_width(value.type) == 64 or op in self.exact)

    def of(self, value: SSAValue) -> SSAValue:
        if value.type != index and value not in self._wide:
            self._wide[value] = self._widened(value).ssa
        return self._wide.get(value, value)

    def _widened(self, value: SSAValue) -> Value:
        op = value.owner
        if constant_of(value) is not None or not defined_in(value, self.root):
            b = Builder.before(self.root)
            return b.index(b.value(value))
        if isinstance(op, Block):
            b = Builder(InsertPoint.at_start(op), self.root.location)
            return b.index(b.value(value))
        b = Builder.after(op)
        if not self.sees_into(value):
            return b.index(b.value(value))
        if isinstance(op, arith.ShLIOp):
            return b.value(self.of(op.lhs)) * (1 << (shift_count(op) or 0))
        if isinstance(op, arith.SelectOp):
            return b.select(b.value(op.cond), *b.values(map(self.of, op.operands[1:])))
        first, *others = b.values(map(self.of, op.operands))
        return b.binary(type(op), None, first, *others) if others else first
