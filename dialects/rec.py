"""`rec`: records, as values of the builtin `tuple` type, and boxes, which hold values by reference.

A box does not show what it holds, so that a value can contain others of its own type. It is freed
with its last reference. Whatever takes values out must name the types that were put in.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import I64, ArrayAttr, IntegerAttr, TupleType, i64
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import MemoryReadEffect, NoMemoryEffect, Pure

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


@irdl_attr_definition
class BoxType(ParametrizedAttribute, TypeAttribute):
    """`!rec.box`: a counted handle to values on the host's heap."""

    name = "rec.box"


box = BoxType()


class Pack(IRDLOperation):
    """An op that makes a box."""

    fields = var_operand_def()
    result = result_def(box)

    assembly_format = "`(` ($fields^ `:` type($fields))? `)` attr-dict"

    def __init__(self, fields: Sequence[SSAValue]):
        super().__init__(operands=[fields], result_types=[box])


class Unpack(IRDLOperation):
    """An op that reads a box."""

    handle = operand_def(box)
    fields = var_result_def()

    assembly_format = "$handle attr-dict (`:` type($fields)^)?"

    def __init__(self, handle: SSAValue, types: Sequence[Attribute]):
        super().__init__(operands=[handle], result_types=[types])


@irdl_op_definition
class BoxOp(Pack):
    """A box that holds its operands for ever."""

    name = "rec.box"
    traits = traits_def(NoMemoryEffect())


@irdl_op_definition
class UnboxOp(Unpack):
    """The operands of the `box` that made the handle."""

    name = "rec.unbox"
    traits = traits_def(NoMemoryEffect())


@irdl_op_definition
class CellOp(Pack):
    """A variable: a new box, whose contents can be replaced."""

    name = "rec.cell"


@irdl_op_definition
class LoadOp(Unpack):
    """What a cell holds now."""

    name = "rec.load"
    traits = traits_def(MemoryReadEffect())


@irdl_op_definition
class StoreOp(IRDLOperation):
    """Replaces what a cell holds by values of the same types."""

    name = "rec.store"
    handle = operand_def(box)
    fields = var_operand_def()

    assembly_format = "$handle `(` ($fields^ `:` type($fields))? `)` attr-dict"

    def __init__(self, handle: SSAValue, fields: Sequence[SSAValue]):
        super().__init__(operands=[handle, fields])


Rec = Dialect("rec", [MakeOp, GetOp, BoxOp, UnboxOp, CellOp, LoadOp, StoreOp], [BoxType])
