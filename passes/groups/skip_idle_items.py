from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.dialects.types import bit_width, i64
from gpuopt.passes.loops import only_reads
from gpuopt.passes.ranges import Ranges
from gpuopt.passes.rewriting import defined_in, erase, find, splice

_MIRRORED = {"eq": "eq", "sgt": "slt", "sge": "sle", "ugt": "ult", "uge": "ule"}


@dataclass(frozen=True)
class SkipIdleItems(ModulePass):
    """Shorten a loop over a group's items in which only the first few, or only one, do anything.

        scf.for %item = %c0 to %size { scf.if (%item < %half) { ... } }

    becomes

        scf.for %item = %c0 to min(%size, %half) { ... }
    """

    name = "skip-idle-items"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, scf.ForOp):
            while llvmx.ITEMS in loop.attributes and (guard := _guard(loop)):
                if not _shorten(loop, guard):
                    break


def _guard(loop: scf.ForOp) -> scf.IfOp | None:
    """The conditional outside which the body has no effect."""
    match [op for op in loop.body.ops if not all(map(_is_idle, (op, *nested_ops(op))))]:
        case [scf.IfOp() as guard] if not guard.results and len(direct_ops(guard.false_region)) < 2:
            return guard
    return None


def _is_idle(op: Operation) -> bool:
    return isinstance(op, (scf.IfOp, memref.AllocaOp)) or only_reads(op)


def _shorten(loop: scf.ForOp, guard: scf.IfOp) -> bool:
    if (test := _test_of_item(guard.cond, loop)) is None:
        return False
    b, (relation, limit) = Builder.before(loop), test
    start, stop = b.values(loop.operands[:2])
    bound = _widened(b, limit, signed=relation[0] == "s")
    splice(guard.true_region, [], guard)
    erase(guard)
    if relation == "eq":
        with b.if_((start <= bound) & (bound < stop)):
            b.inline(loop.body, bound)
        erase(loop)
        return False
    if relation[0] == "u":
        bound = b.select(bound < 0, stop, bound)
    loop.operands[1] = (
        b.min(bound, stop - 1) + 1 if relation[2] == "e" else b.min(bound, stop)
    ).ssa
    return True


def _widened(b: Builder, number: SSAValue, *, signed: bool) -> Value:
    if signed or bit_width(number.type) == 64:
        return b.index(b.value(number))
    return b.index(b.emit(arith.ExtUIOp(number, i64)))


def _test_of_item(condition: SSAValue, loop: scf.ForOp) -> tuple[str, SSAValue] | None:
    """As a relation in which the item's number stands to a value from outside the loop."""
    if not isinstance(test := condition.owner, arith.CmpiOp):
        return None
    relation: str | None = arith.CMPI_COMPARISON_OPERATIONS[test.predicate.value.data]
    item, limit = test.operands
    if defined_in(limit, loop):
        item, limit, relation = limit, item, _MIRRORED.get(relation or "")
    if relation is None or relation not in _MIRRORED.values() or defined_in(limit, loop):
        return None
    return (relation, limit) if _is_counter(item, loop) else None


def _is_counter(value: SSAValue, loop: scf.ForOp) -> bool:
    """Also after casts that keep its value."""
    most = Ranges().most(loop.ub)
    casts = (arith.IndexCastOp, arith.TruncIOp, arith.ExtSIOp, arith.ExtUIOp)
    while isinstance(value.owner, casts) and most < 1 << bit_width(value.type) - 1:
        value = value.owner.input
    return value is loop.body.block.args[0]
