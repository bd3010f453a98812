from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import arith, ub
from xdsl.dialects.builtin import ModuleOp, TupleType
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, fn, rec
from gpuopt.dialects.builder import Value, unwrap
from gpuopt.dialects.types import i1
from gpuopt.passes.utils.conversion import Splitter


@dataclass(frozen=True)
class SplitTuples(ModulePass):
    """Replace each tuple by its fields, and each array of tuples by one array a field.

    An empty tuple becomes one `i1`, so that an array of them keeps its length.

        %ps = fa.map %xs : (!fa.array<i32>) -> !fa.array<tuple<i32, f32>> { ... }

    becomes

        %ps, %ps_1 = fa.map %xs : (!fa.array<i32>) -> (!fa.array<i32>, !fa.array<f32>) { ... }
    """

    name = "split-tuples"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _TupleSplitter().convert_module(op)


@cache
def _parts(type_: Attribute) -> tuple[Attribute, ...]:
    match type_:
        case TupleType():
            return _all_parts(type_.types.data) or (i1,)
        case fa.ArrayType():
            return tuple(map(fa.ArrayType, _parts(type_.element)))
        case fn.ClosureType():
            return (fn.ClosureType.of(_all_parts(type_.inputs), _all_parts(type_.outputs)),)
    return (type_,)


def _all_parts(types: Sequence[Attribute]) -> tuple[Attribute, ...]:
    return tuple(part for type_ in types for part in _parts(type_))


_FIELDWISE = (
    arith.SelectOp,
    ub.PoisonOp,
    fa.LiteralOp,
    fa.ExtractOp,
    fa.UpdateOp,
    fa.AppendOp,
    fa.ExtendOp,
    fa.ReserveOp,
    fa.OwnOp,
    fa.SliceOp,
    fa.ReverseOp,
    fa.ConcatOp,
    fa.TransposeOp,
)
"""Ops with one result that do the same to each field."""


class _TupleSplitter(Splitter):
    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        return _parts(type_)

    def convert(self, op: Operation) -> Sequence[Sequence[Value]]:
        match op:
            case rec.MakeOp():
                return [self.flatten_all(op.fields) or [self.b.constant(0, i1)]]
            case rec.GetOp():
                fields = self.unflatten_all(rec.fields_of(op.record.type), self.known[op.record])
                return [fields[op.field.value.data]]
            case fa.LengthOp() | fa.WidthOp():
                return [[self._on_field(op, 0, op.result.type)]]
        if isinstance(op, _FIELDWISE):
            types = self.parts(op.results[0].type)
            return [[self._on_field(op, field, type_) for field, type_ in enumerate(types)]]
        return super().convert(op)

    def _on_field(self, op: Operation, field: int, type_: Attribute) -> Value:
        # An operand that was not split, such as an index, serves every field.
        operands = (parts[field % len(parts)] for parts in map(self.flatten, op.operands))
        return self.b.emit(
            op.create(operands=unwrap(operands), result_types=[type_], properties=op.properties)
        )
