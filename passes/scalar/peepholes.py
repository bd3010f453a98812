"""Local rewrites. Each returns the values that replace an op, or None if it does not apply."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, OpResult, SSAValue

from gpuopt.dialects import check, fa, place, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import i1, is_scalar
from gpuopt.passes.analysis.arithmetic import relation_of
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.rewriting import defined_in, splice

_Replacement = Sequence[Value] | None
_EXTENSIONS = (arith.ExtSIOp, arith.ExtUIOp)


def _conditional(b: Builder, op: scf.IfOp) -> _Replacement:
    if (condition := constant_of(op.cond)) is not None:
        taken = op.true_region if condition else op.false_region
        return b.values(splice(taken, [], op)) if taken.blocks else []
    only_yields = all(
        block.first_op is block.last_op for branch in op.regions for block in branch.blocks
    )
    if op.output and only_yields and all(map(is_scalar, op.result_types)):
        pairs = zip(*(b.values(yielded(branch)) for branch in op.regions), strict=True)
        return [b.select(b.value(op.cond), *pair) for pair in pairs]
    return None


def _check(b: Builder, op: check.ThatOp) -> _Replacement:
    return [] if constant_of(op.condition) == 1 else None


def _field(b: Builder, op: rec.GetOp) -> _Replacement:
    record = op.record.owner
    return [b.value(record.fields[op.field.value.data])] if isinstance(record, rec.MakeOp) else None


def _length(b: Builder, op: fa.LengthOp) -> _Replacement:
    length = known_length(b, op.array)
    return None if length is None else [length]


def known_length(b: Builder, array: SSAValue) -> Value | None:
    """The length of an array without a reference to it, which would keep it from fusing away."""
    match array.owner:
        case fa.LiteralOp(elements=elements):
            return b.index(len(elements))
        case fa.StringOp(content=content):
            return b.index(len(content.data.encode()))
        case fa.SliceOp(length=length) | fa.GenerateHistogramOp(bins=length):
            return b.value(length)
        case fa.GenerateOp() | fa.GenerateScanOp() as producer:
            if keep_condition(producer.body) is None:
                return b.value(producer.length)
            if array is not producer.results[0]:
                return b.length(b.value(producer.results[0]))
    return None


def _extract(b: Builder, op: fa.ExtractOp) -> _Replacement:
    source, position = op.array.owner, constant_of(op.index)
    if isinstance(source, fa.SliceOp):
        return [b.emit(fa.ExtractOp(source.array, (b.value(source.start) + b.value(op.index)).ssa))]
    if isinstance(source, fa.LiteralOp) and isinstance(position, int):
        return (
            [b.value(source.elements[position])]
            if position in range(len(source.elements))
            else None
        )
    return None


def _slice(b: Builder, op: fa.SliceOp) -> _Replacement:
    source, length = op.array.owner, op.length.owner
    if isinstance(length, fa.LengthOp) and length.array is op.array:
        return [b.value(op.array)]
    if isinstance(source, fa.SliceOp):
        start = b.value(source.start) + b.value(op.start)
        return [b.emit(fa.SliceOp(source.array, start.ssa, op.length))]
    return None


def _copies(b: Builder, op: fa.GenerateOp) -> _Replacement:
    """A result that only copies an array is a slice of it, as after `zip` and `unzip`."""
    ops, position = list(op.body.block.ops), op.body.block.args[0]
    # A copy of fixed size needs no heap, and leaves the original free to be updated in place.
    if keep_condition(op.body) is not None or constant_of(op.length) is not None:
        return None
    copied = [
        (result, source.array)
        for result, value in zip(op.results, yielded(op.body), strict=True)
        if isinstance(value, OpResult) and isinstance(source := value.op, fa.ExtractOp)
        if result.uses and source.index is position and not defined_in(source.array, op)
    ]
    # A check in the body may be all that keeps the index in range.
    if copied and all(isinstance(inner, fa.ExtractOp) or is_speculatable(inner) for inner in ops):
        for result, array in copied:
            result.replace_all_uses_with(b.emit(fa.SliceOp(array, b.index(0).ssa, op.length)).ssa)
    return None


def _extremum(b: Builder, op: arith.MinSIOp | arith.MaxSIOp) -> _Replacement:
    """Lengths are not negative."""
    if isinstance(op.lhs.owner, fa.LengthOp) and constant_of(op.rhs) == 0:
        return [b.value(op.lhs if isinstance(op, arith.MaxSIOp) else op.rhs)]
    return None


def _narrow_operands(op: Operation) -> tuple[list[SSAValue], bool] | None:
    """What both operands were before one kind of extension, and whether that was a signed one."""
    a, b = (operand.owner for operand in op.operands)
    if isinstance(a, _EXTENSIONS) and isinstance(b, type(a)) and a.input.type == b.input.type != i1:
        return [a.input, b.input], isinstance(a, arith.ExtSIOp)
    return None


def _comparison(b: Builder, op: arith.CmpiOp) -> _Replacement:
    relation = relation_of(op)
    if relation[0] != "s" or (found := _narrow_operands(op)) is None:
        return None
    (lhs, rhs), signed = found
    return [b.emit(arith.CmpiOp(lhs, rhs, relation if signed else "u" + relation[1:]))]


def _truncation(b: Builder, op: arith.TruncIOp) -> _Replacement:
    """A narrow type's extremum need not be found in the type that it is promoted to."""
    wide = op.input.owner
    if isinstance(wide, _EXTENSIONS) and wide.input.type == op.result.type:
        return [b.value(wide.input)]
    if isinstance(wide, (arith.MinSIOp, arith.MaxSIOp)) and (found := _narrow_operands(wide)):
        narrow, signed = found
        unsigned = arith.MinUIOp if isinstance(wide, arith.MinSIOp) else arith.MaxUIOp
        if narrow[0].type == op.result.type:
            return [b.emit((type(wide) if signed else unsigned)(narrow[0], narrow[1]))]
    return None


def _by_power_of_two(b: Builder, op: arith.DivUIOp | arith.RemUIOp) -> _Replacement:
    """A kernel's compiler cannot see that a divisor is one, if the host has computed it."""
    if not isinstance(power := op.rhs.owner, arith.ShLIOp) or constant_of(power.lhs) != 1:
        return None
    if isinstance(op, arith.DivUIOp):
        return [b.emit(arith.ShRUIOp(op.lhs, power.rhs))]
    return [b.value(op.lhs) & (b.value(op.rhs) - 1)]


def _count(b: Builder, op: place.CountOp) -> _Replacement:
    buffer = op.buffer
    while isinstance(buffer.owner, place.CopyOp):
        # Before the copy, which may be the original's last use.
        b, buffer = Builder.before(buffer.owner), buffer.owner.buffer
    match source := buffer.owner:
        case place.NullOp():
            return [b.index(0)]
        case place.NewOp():
            return [b.value(source.count) * (source.layout.size.data if op.bytes else 1)]
    return None if buffer is op.buffer else [b.emit(place.CountOp(buffer, bytes=bool(op.bytes)))]


def _same(b: Builder, op: place.SameOp) -> _Replacement:
    kinds = [type(handle.owner) for handle in op.operands]
    if op.lhs is op.rhs or all(kind in (place.NewOp, place.NullOp) for kind in kinds):
        return [b.constant(op.lhs is op.rhs or place.NewOp not in kinds, i1)]
    return None


def _is_freed(b: Builder, op: place.IsFreedOp) -> _Replacement:
    source = op.buffer.owner
    lasts = isinstance(source, place.NewOp) and source.freeable is None
    return (
        [b.constant(0, i1)] if lasts or isinstance(source, (place.NullOp, place.CopyOp)) else None
    )


def _copy(b: Builder, op: place.CopyOp) -> _Replacement:
    return [b.value(op.buffer)] if isinstance(op.buffer.owner, place.NullOp) else None


PEEPHOLES: dict[type[Operation], Callable[[Builder, Any], _Replacement]] = {
    scf.IfOp: _conditional,
    check.ThatOp: _check,
    rec.GetOp: _field,
    fa.LengthOp: _length,
    fa.ExtractOp: _extract,
    fa.SliceOp: _slice,
    fa.GenerateOp: _copies,
    arith.CmpiOp: _comparison,
    arith.TruncIOp: _truncation,
    arith.DivUIOp: _by_power_of_two,
    arith.RemUIOp: _by_power_of_two,
    place.CountOp: _count,
    place.SameOp: _same,
    place.IsFreedOp: _is_freed,
    place.CopyOp: _copy,
    arith.MinSIOp: _extremum,
    arith.MaxSIOp: _extremum,
}
