"""`rec`: records, as values of the builtin `tuple` type."""

from collections.abc import Sequence

from xdsl.dialects.builtin import I64, ArrayAttr, IntegerAttr, TupleType, i64
from xdsl.ir import Attribute, Dialect, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoMemoryEffect, Pure

from gpuopt.dialects.verification import require, require_types


def tuple_type(fields: Sequence[Attribute]) -> TupleType:
    types = [field for field in fields if isinstance(field, TypeAttribute)]
    assert len(types) == len(fields)
    return TupleType(ArrayAttr(types))


def fields_of(type_: Attribute) -> tuple[Attribute, ...]:
    assert isinstance(type_, TupleType)
    return type_.types.data


@irdl_op_definition
class MakeOp(IRDLOperation):
    """The tuple of its operands."""

    name = "rec.make"
    fields = var_operand_def()
    result = result_def(TupleType)

    traits = traits_def(Pure())
    assembly_format = "`(` $fields `)` attr-dict `:` functional-type($fields, $result)"

    def __init__(self, fields: Sequence[SSAValue]):
        super().__init__(operands=[fields], result_types=[tuple_type([f.type for f in fields])])

    def verify_(self) -> None:
        require_types("the fields", self.fields.types, fields_of(self.result.type))


@irdl_op_definition
class GetOp(IRDLOperation):
    """One field, counting from 0."""

    name = "rec.get"
    record = operand_def(TupleType)
    field = prop_def(IntegerAttr[I64])
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$record `[` $field `]` attr-dict `:` type($record) `->` type($result)"

    def __init__(self, record: SSAValue, field: int):
        super().__init__(
            operands=[record],
            result_types=[fields_of(record.type)[field]],
            properties={"field": IntegerAttr(field, i64)},
        )

    def verify_(self) -> None:
        fields, field = fields_of(self.record.type), self.field.value.data
        require(0 <= field < len(fields), f"there is no field {field}")
        require_types("the result", self.result_types, [fields[field]])


@irdl_op_definition
class BoxOp(IRDLOperation):
    """A handle to a copy of its operands on the host's heap, where they stay until the call ends.

    This is how a value can contain others of its own type.
    """

    name = "rec.box"
    fields = var_operand_def()
    result = result_def(i64)

    traits = traits_def(NoMemoryEffect())
    assembly_format = "`(` ($fields^ `:` type($fields))? `)` attr-dict"

    def __init__(self, fields: Sequence[SSAValue]):
        super().__init__(operands=[fields], result_types=[i64])


@irdl_op_definition
class UnboxOp(IRDLOperation):
    """The operands of the `box` that made the handle, which must have had these types."""

    name = "rec.unbox"
    box = operand_def(i64)
    fields = var_result_def()

    traits = traits_def(NoMemoryEffect())
    assembly_format = "$box attr-dict (`:` type($fields)^)?"

    def __init__(self, box: SSAValue, types: Sequence[Attribute]):
        super().__init__(operands=[box], result_types=[types])


Rec = Dialect("rec", [MakeOp, GetOp, BoxOp, UnboxOp], [])
