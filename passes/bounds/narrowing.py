"""Keeping the indices of work-groups in 32 bits, which on a GPU halves their cost."""

from collections.abc import Iterable

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import bit_width, i32, index
from gpuopt.passes.affine import BEYOND_I32, tested_index
from gpuopt.passes.bounds.integers import uncast
from gpuopt.passes.bounds.versions import choice_of
from gpuopt.passes.rewriting import defined_in, find, users

_LONGEST_SUM = 6


def add_constants_last(root: Operation) -> None:
    """Make `row + (j - 1)` into `(row + j) - 1`, so that neighbours share one address."""
    for cast in find(root, arith.IndexCastOp):
        if cast.input.type == i32 and cast.result.type == index:
            b = Builder.before(cast)
            if (parts := _without_constants(b, cast.input, _LONGEST_SUM))[1]:
                cast.operands = [(parts[0] + parts[1]).ssa]


def _without_constants(b: Builder, value: SSAValue, room: int) -> tuple[Value, int]:
    if isinstance(number := constant_of(value), int):
        return b.constant(0, i32), number
    if room and isinstance(op := value.owner, (arith.AddiOp, arith.SubiOp)):
        (left, first), (right, second) = (_without_constants(b, v, room - 1) for v in op.operands)
        if first or second:
            adds = isinstance(op, arith.AddiOp)
            return (left + right, first + second) if adds else (left - right, first - second)
    return b.value(value), 0


def has_narrow_bounds(loop: scf.ForOp) -> bool:
    def fits(value: SSAValue) -> bool:
        number = constant_of(value)
        return bit_width(uncast(value).type) <= 32 if number is None else abs(number) < BEYOND_I32

    return loop.step.type == index and all(map(fits, loop.operands[:3]))


def narrow_counters(loops: Iterable[scf.ForOp]) -> None:
    """Their last step must not leave 32 bits either."""
    for loop in loops:
        b, block = Builder.before(loop), loop.body.block
        bounds = (b.value(uncast(bound)).to(i32).ssa for bound in loop.operands[:3])
        loop.operands = [*bounds, *loop.iter_args]
        wide, narrow = block.args[0], block.insert_arg(i32, 0)
        with b.at(InsertPoint.at_start(block)):
            wide.replace_all_uses_with(b.index(b.value(narrow)).ssa)
        block.erase_arg(wide)


def narrow_checks(root: Operation) -> None:
    """A negative index, taken as unsigned, is beyond any limit of up to 2^31."""
    for test in find(root, arith.CmpiOp):
        position = uncast(tested_index(test) or test.result)
        is_check = any(isinstance(user, check.ThatOp) for user in users(test.result))
        if is_check and position.type == i32 and not defined_in(test.rhs, root):
            b = Builder.before(choice_of(root) or root)
            limit = b.binary(arith.MinUIOp, None, b.value(test.rhs), BEYOND_I32)
            test.operands = [position, limit.to(i32).ssa]
