"""The values of constant expressions. They are lowered, so they mean what they would if run."""

from functools import reduce

from xdsl.ir import Block
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.lowering.arithmetic import apply, compute, convert
from gpuopt.frontends.polycute.lowering.representation import ir_types


def constant_value(node: core.Expression) -> int | None:
    """The value of an expression that is made of integer constants, if it is."""
    b = Builder(InsertPoint.at_end(Block()))

    def fold(node: core.Expression) -> Value:
        match node:
            case core.Constant(value=int(number)) if types.is_integral(node.type):
                return b.constant(number, ir_types(node.type)[0])
            case core.Convert() if types.is_integral(node.type):
                return convert(b, [fold(node.operand)], node.operand.type, node.type)[0]
            case core.Arithmetic():
                return compute(b, node, list(map(fold, node.operands)))
            case core.Primitive(name="&&" | "||"):
                combine = Value.__and__ if node.name == "&&" else Value.__or__
                return reduce(combine, map(fold, node.operands))
            case core.Chain():
                value, type_ = fold(node.first), node.first.type
                for step in node.steps:
                    value, type_ = apply(b, step, [value], type_, [fold(step.right)]), step.result
                return value
            case core.Conditional():
                value = fold(node.otherwise)
                for test, choice in reversed(node.arms):
                    value = b.select(fold(test), fold(choice), value)
                return value
        raise _NotConstant

    try:
        number = fold(node).constant
    except _NotConstant:
        return None
    return None if number is None else int(number)


class _NotConstant(Exception):
    pass
