"""Memory that an imperative program shares: variables, arrays, and references into them.

`!place.buffer<none>` is a handle to a fixed number of records, which are laid out as in C. A field
is a scalar or another such handle, and is only ever used at one type. A variable is a buffer of one
record, and a reference is a handle with an offset. The null handle has no records.

Each access names its `kind`, and two of different kinds never touch the same field. That is how a
front end says what its types imply, and is all that passes know about unrelated handles.
"""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, IndexType, IntAttr, StringAttr, UnitAttr, i1
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, Pure

from gpuopt.dialects.place.buffers import BufferType, records
from gpuopt.dialects.types import byte_width, index, is_machine_scalar
from gpuopt.dialects.verification import require

HANDLE_BYTES = 8


@irdl_attr_definition
class LayoutAttr(ParametrizedAttribute):
    """`#place.layout<24, shared [8], owned [16]>`: a record's bytes, and where its handles lie.

    A copy of the record refers to the same `shared` buffers, and to copies of the `owned` ones.
    """

    name = "place.layout"
    size: IntAttr
    shared: ArrayAttr[IntAttr]
    owned: ArrayAttr[IntAttr]

    @staticmethod
    def of(size: int, shared: Sequence[int] = (), owned: Sequence[int] = ()) -> "LayoutAttr":
        lists = (ArrayAttr(map(IntAttr, offsets)) for offsets in (shared, owned))
        return LayoutAttr(IntAttr(size), *lists)

    @property
    def handles(self) -> list[int]:
        return [offset.data for offset in (*self.shared, *self.owned)]

    def verify(self) -> None:
        require(self.size.data > 0, "a record takes at least one byte")
        ends = [*self.handles, self.size.data] if self.handles else []
        require(all(end % HANDLE_BYTES == 0 for end in ends), "a handle must be aligned")
        require(all(0 <= at < self.size.data for at in self.handles), "a handle lies outside")
        require(len(set(self.handles)) == len(self.handles), "a handle is listed twice")

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            size = parser.parse_integer()
            lists: dict[str, list[int]] = {"shared": [], "owned": []}
            while parser.parse_optional_punctuation(","):
                name = parser.parse_optional_keyword("shared") or parser.parse_keyword("owned")
                square = parser.Delimiter.SQUARE
                lists[name] = parser.parse_comma_separated_list(square, parser.parse_integer)
        return [IntAttr(size), *(ArrayAttr(map(IntAttr, found)) for found in lists.values())]

    def print_parameters(self, printer: Printer) -> None:
        lists = (("shared", self.shared), ("owned", self.owned))
        parts = [f", {name} {[at.data for at in found]}" for name, found in lists if found]
        printer.print_string(f"<{self.size.data}{''.join(parts)}>")


@irdl_op_definition
class NewOp(IRDLOperation):
    """A new buffer of records that are all zeros and null handles, or if `unset`, hold anything."""

    name = "place.new"
    count = operand_def(IndexType)
    layout = prop_def(LayoutAttr)
    freeable = opt_prop_def(UnitAttr)
    unset = opt_prop_def(UnitAttr)
    result = result_def(records)

    assembly_format = (
        "(`freeable` $freeable^)? (`unset` $unset^)? $count `of` qualified($layout) attr-dict"
    )

    def __init__(self, count: SSAValue, layout: LayoutAttr, *, freeable: bool = False):
        super().__init__(
            operands=[count],
            result_types=[records],
            properties={"layout": layout, "freeable": UnitAttr() if freeable else None},
        )

    def verify_(self) -> None:
        require(not (self.unset and self.layout.handles), "handles cannot be left unset")


@irdl_op_definition
class NullOp(IRDLOperation):
    """The handle to nothing."""

    name = "place.null"
    result = result_def(records)

    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[records])


@irdl_op_definition
class SameOp(IRDLOperation):
    """Whether two handles are to one buffer, or are both null."""

    name = "place.same"
    T: ClassVar = VarConstraint("T", base(BufferType))
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(i1)

    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue):
        super().__init__(operands=[lhs, rhs], result_types=[i1])


class _OfBuffer(IRDLOperation):
    buffer = operand_def(records)

    assembly_format = "$buffer attr-dict"


@irdl_op_definition
class CountOp(_OfBuffer):
    """The number of records, or of their `bytes`. It never changes."""

    name = "place.count"
    bytes = opt_prop_def(UnitAttr)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "(`bytes` $bytes^)? $buffer attr-dict"

    def __init__(self, buffer: SSAValue, *, bytes: bool = False):
        properties = {"bytes": UnitAttr() if bytes else None}
        super().__init__(operands=[buffer], result_types=[index], properties=properties)


class Field(IRDLOperation):
    """An access to the field that lies `index` times its own size from the start. It must exist.

    Once references are counted, a field owns one, but neither op changes any count.
    """

    buffer = operand_def(records)
    index = operand_def(IndexType)
    kind = prop_def(StringAttr)

    @property
    def field_type(self) -> Attribute:
        return (self.results[0] if self.results else self.operands[-1]).type

    @property
    def field_bytes(self) -> int:
        return HANDLE_BYTES if self.field_type == records else byte_width(self.field_type)

    def verify_(self) -> None:
        known = is_machine_scalar(self.field_type) or self.field_type == records
        require(known, "a field is a scalar, or a handle to records")


@irdl_op_definition
class LoadOp(Field):
    """What a field holds. For a `speculative` load, one that does not exist holds zero or null."""

    name = "place.load"
    speculative = opt_prop_def(UnitAttr)
    result = result_def()

    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        "(`speculative` $speculative^)? $kind $buffer `[` $index `]` attr-dict `:` type($result)"
    )

    def __init__(self, kind: str, buffer: SSAValue, index: SSAValue, type_: Attribute):
        super().__init__(
            operands=[buffer, index], result_types=[type_], properties={"kind": StringAttr(kind)}
        )


@irdl_op_definition
class StoreOp(Field):
    """Replaces what a field holds."""

    name = "place.store"
    # IRDL numbers a subclass's operands before its base's, unless it repeats them.
    buffer = operand_def(records)
    index = operand_def(IndexType)
    value = operand_def()

    assembly_format = "$kind $buffer `[` $index `]` `=` $value attr-dict `:` type($value)"

    def __init__(self, kind: str, buffer: SSAValue, index: SSAValue, value: SSAValue):
        super().__init__(operands=[buffer, index, value], properties={"kind": StringAttr(kind)})


@irdl_op_definition
class CopyOp(_OfBuffer):
    """A buffer with the same records that nothing else refers to, or null for null.

    `kinds` lists those of all that is copied, in owned buffers too. With `last` it takes over a
    reference to its operand, and copies only the buffers to which that was not the last one.
    """

    name = "place.copy"
    kinds = prop_def(ArrayAttr[StringAttr])
    last = opt_prop_def(UnitAttr)
    result = result_def(records)

    assembly_format = "(`last` $last^)? $buffer `of` $kinds attr-dict"

    def __init__(self, buffer: SSAValue, kinds: Sequence[str]):
        super().__init__(
            operands=[buffer],
            result_types=[records],
            properties={"kinds": ArrayAttr(map(StringAttr, kinds))},
        )


@irdl_op_definition
class FreeOp(_OfBuffer):
    """If the buffer is `freeable` and not yet freed, marks it so, nulls its handles and gives true.

    Its memory stays until the last reference goes, so that `is_freed` can be asked.
    """

    name = "place.free"
    result = result_def(i1)

    def __init__(self, buffer: SSAValue):
        super().__init__(operands=[buffer], result_types=[i1])


@irdl_op_definition
class IsFreedOp(_OfBuffer):
    """Whether `free` has been applied to the buffer. Null never is."""

    name = "place.is_freed"
    result = result_def(i1)

    traits = traits_def(MemoryReadEffect())

    def __init__(self, buffer: SSAValue):
        super().__init__(operands=[buffer], result_types=[i1])


@irdl_op_definition
class PinOp(_OfBuffer):
    """The address of the records on the host. While they live, they are up to date there."""

    name = "place.pin"
    result = result_def(IndexType)

    def __init__(self, buffer: SSAValue):
        super().__init__(operands=[buffer], result_types=[index])


@irdl_op_definition
class KeepOp(_OfBuffer):
    """Keeps a buffer, and all that it refers to, alive up to here for the sake of addresses."""

    name = "place.keep"

    def __init__(self, buffer: SSAValue):
        super().__init__(operands=[buffer])
