"""Choosing between elements rather than arrays, so that a loop's body stores neither."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import scf
from xdsl.ir import Operation, OpResult, Region

from gpuopt.dialects import check, fa
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import index, is_scalar
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.rewriting import enclosing, find, replace, users

_LARGEST = 64
"""The conditional is copied to each read, and a copy may contain those of earlier ones."""


def fuse_choices(function: Operation) -> bool:
    fused = False
    for op in find(function, scf.IfOp):
        arrays = [r for r in op.results if isinstance(r.type, fa.ArrayType) and r.uses]
        if arrays and enclosing(op, fa.Traversal, fa.ForAllOp) is not None and _can_repeat(op):
            for array in filter(_is_only_read, arrays):
                _choose_at_reads(array)
                fused = True
    return fused


def _can_repeat(op: scf.IfOp) -> bool:
    ops = nested_ops(op)
    return len(ops) <= _LARGEST and all(map(_takes_constant_time_per_element, ops))


def _takes_constant_time_per_element(op: Operation) -> bool:
    if isinstance(op, fa.GenerateOp):
        flat = all(is_scalar(fa.element_of(type_)) for type_ in op.result_types)
        yielded = all(isinstance(u, scf.YieldOp) for result in op.results for u in users(result))
        return flat and yielded and keep_condition(op.body) is None
    if isinstance(op, (fa.StringOp, fa.LengthOp, fa.ExtractOp, fa.SliceOp, scf.IfOp, check.ThatOp)):
        return True
    return is_terminator(type(op)) or (is_functional(type(op)) and op.dialect_name() != "fa")


def _is_only_read(array: OpResult) -> bool:
    flat = is_scalar(fa.element_of(array.type))
    return all(
        isinstance(user, (fa.LengthOp, fa.ExtractOp))
        or (flat and isinstance(user, fa.YieldOp) and isinstance(user.parent_op(), fa.GenerateOp))
        for user in users(array)
    )


def _choose_at_reads(array: OpResult) -> None:
    for user in users(array):
        b = Builder.before(user)
        if isinstance(user, fa.LengthOp):
            replace(user, [_read(b, array, b.length).ssa])
        elif isinstance(user, fa.ExtractOp):
            replace(user, [_element(b, array, b.value(user.index))[0].ssa])
        else:
            length = _read(b, array, b.length)
            body = b.region([index], partial(_element, b, array), fa.YieldOp)
            row = b.emit(fa.GenerateOp(length.ssa, body))
            user.operands = [row.ssa if value is array else value for value in user.operands]


def _element(b: Builder, array: OpResult, i: Value) -> list[Value]:
    return [_read(b, array, lambda chosen: b.emit(fa.ExtractOp(chosen.ssa, i.ssa)))]


def _read(b: Builder, array: OpResult, read: Callable[[Value], Value]) -> Value:
    """A copy of the conditional that gives `array`, with the read moved into its branches."""

    def branch(region: Region) -> list[Value]:
        return [read(b.inline(region)[array.index])]

    then, otherwise = (partial(branch, region) for region in array.op.regions)
    return b.if_else(b.value(array.op.operands[0]), then, otherwise)[0]
