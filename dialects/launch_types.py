"""The types of `fn` that a kernel's signature has, as `support.launches` describes them."""

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, IntegerType, NoneType, StringAttr
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from gpuopt.dialects.types import f32, f64
from gpuopt.dialects.verification import require
from gpuopt.support.launches import DIMENSIONS


def number(attribute: IntegerAttr) -> int:
    return attribute.value.data


@irdl_attr_definition
class RowType(ParametrizedAttribute, TypeAttribute):
    """`!fn.row<f32, 3, 4>`, in a layout: three floats in the room of four."""

    name = "fn.row"
    element: Attribute
    length: IntegerAttr
    room: IntegerAttr

    def verify(self) -> None:
        _require_layout(self.element)
        require(0 < number(self.length) <= number(self.room), "a row's length must fit its room")


@irdl_attr_definition
class StructType(ParametrizedAttribute, TypeAttribute):
    """`!fn.struct<"Node", ["key", "next"], [i8, i32], [0, 4], 8>`, in a layout.

    The numbers are the fields' offsets and the size, in bytes.
    """

    name = "fn.struct"
    struct: StringAttr
    names: ArrayAttr[StringAttr]
    fields: ArrayAttr[Attribute]
    offsets: ArrayAttr[IntegerAttr]
    size: IntegerAttr

    def verify(self) -> None:
        counts = {len(self.names), len(self.fields), len(self.offsets)}
        require(len(counts) == 1, "each field must have one name and one offset")
        inside = all(0 <= number(offset) < number(self.size) for offset in self.offsets)
        require(inside and number(self.size) > 0, "each field must lie within the struct")
        for field in self.fields:
            _require_layout(field)


@irdl_attr_definition
class PointerType(ParametrizedAttribute, TypeAttribute):
    """`!fn.pointer<f32, !fn.row<f32, 4, 4>>`, in a signature: an `!fa.array<f32>` that callers see
    as an array with that layout, or with `none`, as any bytes.
    """

    name = "fn.pointer"
    unit: Attribute
    target: Attribute

    def verify(self) -> None:
        require(_is_number(self.unit), "a pointer's unit is a number")
        if self.target != NoneType():
            _require_layout(self.target)


@irdl_attr_definition
class LocalType(ParametrizedAttribute, TypeAttribute):
    """`!fn.local<4>`, in a signature: an `index`, the length of a local array of 4-byte things."""

    name = "fn.local"
    element_bytes: IntegerAttr


@irdl_attr_definition
class PackedType(ParametrizedAttribute, TypeAttribute):
    """`!fn.packed<!fn.row<f32, 2, 2>>`, in a signature: the scalars of a vector or a struct."""

    name = "fn.packed"
    layout: Attribute

    def verify(self) -> None:
        _require_layout(self.layout)


@irdl_attr_definition
class RangeType(ParametrizedAttribute, TypeAttribute):
    """`!fn.range<[16, 16, 1], true>`, last in a signature: the `index`es that give a range.

    It has the size that a group must have, if any, and whether items can tell their groups.
    """

    name = "fn.range"
    required_size: ArrayAttr[IntegerAttr]
    tells_groups: IntegerAttr

    def verify(self) -> None:
        sizes = list(map(number, self.required_size))
        is_valid = len(sizes) in (0, DIMENSIONS) and all(size > 0 for size in sizes)
        require(is_valid, "a required size is three positive numbers")


LAUNCH_TYPES = (RowType, StructType, PointerType, LocalType, PackedType, RangeType)


def _is_number(type_: Attribute) -> bool:
    is_integer = isinstance(type_, IntegerType) and type_.bitwidth in (8, 16, 32, 64)
    return (is_integer and not str(type_).startswith("si")) or type_ in (f32, f64)


def _require_layout(type_: Attribute) -> None:
    is_scalar = _is_number(type_) or type_ == IntegerType(1)
    require(is_scalar or isinstance(type_, RowType | StructType), f"{type_} is no layout")
