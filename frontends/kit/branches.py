"""Conditionals, for front ends that keep variables as SSA values and so fill both blocks first."""

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, Region

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import DIVISIONS

_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}
_MOST_SPECULATED = 4
"""A branch with no more ops than this, all of them harmless, is run whatever the condition."""


def inverse(b: Builder, value: Value) -> Value:
    """Every bit inverted. The opposite of a comparison of integers is another one."""
    source = value.ssa.owner
    if isinstance(source, arith.CmpiOp):
        name = arith.CMPI_COMPARISON_OPERATIONS[source.predicate.value.data]
        return b.emit(arith.CmpiOp(source.lhs, source.rhs, name[:-2] + _OPPOSITES[name[-2:]]))
    return ~value


def conditional(
    b: Builder, condition: Value, blocks: list[Block], yields: list[list[Value]]
) -> list[Value]:
    """An `if` of these two blocks, or a `select` for each pair of values if they do little."""
    work = [[op for op in block.ops if not isinstance(op, arith.ConstantOp)] for block in blocks]
    if all(len(ops) <= _MOST_SPECULATED and all(map(_is_harmless, ops)) for ops in work):
        for op in [op for block in blocks for op in block.ops]:
            op.detach()
            b.insert(op)
        return [_selected(b, condition, x, y) for x, y in zip(*yields, strict=True)]
    if not work[0]:
        condition, blocks, yields = inverse(b, condition), blocks[::-1], yields[::-1]
    for block, values in zip(blocks, yields, strict=True):
        with b.inside(block):
            b.insert(scf.YieldOp(*unwrap(values)))
    otherwise = Region(blocks[1]) if yields[0] or all(work) else None
    types = [value.type for value in yields[0]]
    return b.emit_all(scf.IfOp(condition.ssa, types, Region(blocks[0]), otherwise))


def _is_harmless(op: Operation) -> bool:
    return op.dialect_name() == "arith" and not isinstance(op, (*DIVISIONS, arith.DivfOp))


def _selected(b: Builder, condition: Value, x: Value, y: Value) -> Value:
    if x.type == condition.type and y.constant == 0:
        return condition & x
    if x.type == condition.type and x.constant == 1:
        return condition | y
    return b.select(condition, x, y)
