"""Buffers, and their copies.

A buffer is a counted handle to a row of scalars whose copies live in host or device memory. Code
reaches the elements through `acquire`, which yields a `memref`; the runtime copies only what is
stale. Such a `memref` is good until the buffer is resized, released, or written in another space.

A buffer of boxes stays on the host. It starts out empty, and holds a reference to each element.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    NoneType,
    StringAttr,
    UnitAttr,
    i8,
    i32,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import (
    Attribute,
    ParametrizedAttribute,
    SpacedOpaqueSyntaxAttribute,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, Pure
from xdsl.utils.str_enum import StrEnum

from gpuopt.dialects.rec import BoxType, box
from gpuopt.dialects.types import i1, index, is_machine_scalar, is_scalar
from gpuopt.dialects.verification import require, require_types

COUNTED = "place.counted"
"""Marks a module whose buffers are retained and released explicitly."""
ON_DEVICE = "place.on_device"
"""Marks an array op or a loop that the program wants to run on the device."""
ANYWHERE = "place.anywhere"
"""Marks a loop that was made from tasks, and whose side may be chosen as the program runs."""
EXPLICIT = "place.explicit"
"""Marks a module in which nothing else goes there."""
WORKGROUP_SPACE = IntegerAttr(3, i32)
"""The memory space of a `memref` that the threads of a work-group share."""
CONSTANT_SPACE = IntegerAttr(4, i32)
"""That of a `table`."""


class Space(StrEnum):
    HOST = auto()
    DEVICE = auto()


class Access(StrEnum):
    READ = auto()
    WRITE = auto()
    """The old contents are not needed, so nothing is copied."""
    READWRITE = auto()


@irdl_attr_definition
class SpaceAttr(EnumAttribute[Space], SpacedOpaqueSyntaxAttribute):
    """The side on which a copy of a buffer lies, or a loop runs."""

    name = "place.space"


@irdl_attr_definition
class AccessAttr(EnumAttribute[Access], SpacedOpaqueSyntaxAttribute):
    """What is done with a buffer once it is acquired."""

    name = "place.access"


@irdl_attr_definition
class BufferType(ParametrizedAttribute, TypeAttribute):
    """`!place.buffer<T>`: a handle to scalars of type `T`, to boxes, or with `none` to records."""

    name = "place.buffer"
    element: Attribute

    def verify(self) -> None:
        known = is_scalar(self.element) or self.element in (box, NoneType())
        require(known, "a buffer holds scalars, boxes or records")


records = BufferType(NoneType())


def is_counted(type_: Attribute) -> bool:
    return isinstance(type_, (BufferType, BoxType))


def element_of(memory: SSAValue) -> Attribute:
    """The type of the elements of a buffer or a `memref`."""
    if isinstance(memory.type, BufferType):
        return memory.type.element
    assert isinstance(memory.type, MemRefType)
    element: Attribute = memory.type.element_type
    return element


@irdl_op_definition
class AllocOp(IRDLOperation):
    """A new buffer, with one reference.

    A `mapped` one carries a few bytes from a kernel to the host, and needs no copy where the device
    can address host memory.
    """

    name = "place.alloc"
    length = operand_def(IndexType)
    zeroed = opt_prop_def(UnitAttr)
    mapped = opt_prop_def(UnitAttr)
    result = result_def(BufferType)

    assembly_format = (
        "(`zeroed` $zeroed^)? (`mapped` $mapped^)? $length attr-dict `:` type($result)"
    )

    def __init__(
        self, length: SSAValue, element: Attribute, *, zeroed: bool = False, mapped: bool = False
    ):
        super().__init__(
            operands=[length],
            result_types=[BufferType(element)],
            properties={
                "zeroed": UnitAttr() if zeroed else None,
                "mapped": UnitAttr() if mapped else None,
            },
        )

    def verify_(self) -> None:
        require(self.result.type != records, "records are made by 'place.new'")


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A buffer, with one reference, of the UTF-8 bytes of a constant. It cannot be written."""

    name = "place.constant"
    content = prop_def(StringAttr)
    result = result_def(BufferType(i8))

    assembly_format = "$content attr-dict"

    def __init__(self, content: StringAttr):
        super().__init__(result_types=[BufferType(i8)], properties={"content": content})


@irdl_op_definition
class OwnOp(IRDLOperation):
    """A buffer that nothing else refers to, which starts with `length` elements from `offset` on.

    It takes over a reference to its operand, and copies only if that was not the last one.
    """

    name = "place.own"
    buffer = operand_def(BufferType)
    offset = operand_def(IndexType)
    length = operand_def(IndexType)
    result = result_def(BufferType)

    assembly_format = (
        "$buffer `[` $offset `,` $length `]` attr-dict `:` type($buffer) `->` type($result)"
    )

    def __init__(self, buffer: SSAValue, offset: SSAValue, length: SSAValue):
        super().__init__(operands=[buffer, offset, length], result_types=[buffer.type])

    def verify_(self) -> None:
        require_types("the result", self.result_types, [self.buffer.type])
        require(self.buffer.type != records, "records are copied by 'place.copy'")


@irdl_op_definition
class AcquireOp(IRDLOperation):
    """An up-to-date copy of the buffer in `space`, which the `place` pass chooses if it is open.

    With a `part`, which is a start and a length, only those elements are up to date and may be
    touched. It may reach outside the buffer, and the `memref` still starts where the buffer does.

    It first waits for each `par.task` of the same parent that it conflicts with. The `memref` must
    not be used after a later one.

    Records are acquired as a `memref` of any type, through which their fields of that type show.
    If it has a `kind`, only fields of that kind are touched through it. Records that are read-only
    may be acquired for writing, as long as nothing is written.
    """

    name = "place.acquire"
    buffer = operand_def(BufferType)
    part = var_operand_def(IndexType)
    access = prop_def(AccessAttr)
    space = opt_prop_def(SpaceAttr)
    kind = opt_prop_def(StringAttr)
    result = result_def(MemRefType)

    assembly_format = (
        "$access ($kind^)? $buffer (`[` $part^ `]`)? (`in` $space^)? attr-dict `:` "
        "type($buffer) `->` type($result)"
    )

    def __init__(
        self,
        buffer: SSAValue,
        access: Access,
        space: Space | None = None,
        element: Attribute | None = None,
        kind: StringAttr | None = None,
        part: Sequence[SSAValue] = (),
    ):
        super().__init__(
            operands=[buffer, part],
            result_types=[MemRefType(element or element_of(buffer), [DYNAMIC_INDEX])],
            properties={
                "access": AccessAttr(access),
                "space": SpaceAttr(space) if space else None,
                "kind": kind,
            },
        )

    def verify_(self) -> None:
        element = element_of(self.result if self.buffer.type == records else self.buffer)
        require_types("the result", self.result_types, [MemRefType(element, [DYNAMIC_INDEX])])
        require(len(self.part) in (0, 2), "a part is a start and a length")
        require(not self.part or is_scalar(element_of(self.buffer)), "only scalars come in parts")
        if self.buffer.type == records:
            require(is_machine_scalar(element), "only the scalars of records can be acquired")
            require(self.access.data is not Access.WRITE, "other fields need their old contents")
        else:
            require(self.kind is None, "only records have kinds")


@irdl_op_definition
class DiscardOp(IRDLOperation):
    """Gives up elements that are about to be overwritten in `space`, all of them or a `part`.

    The acquire that follows then neither copies nor clears them.
    """

    name = "place.discard"
    buffer = operand_def(BufferType)
    part = var_operand_def(IndexType)
    space = prop_def(SpaceAttr)

    assembly_format = "$buffer (`[` $part^ `]`)? `in` $space attr-dict `:` type($buffer)"

    def __init__(self, buffer: SSAValue, space: Space, part: Sequence[SSAValue] = ()):
        super().__init__(operands=[buffer, part], properties={"space": SpaceAttr(space)})

    def verify_(self) -> None:
        require(len(self.part) in (0, 2), "a part is a start and a length")
        require(is_scalar(element_of(self.buffer)), "only scalars can be discarded")


@irdl_op_definition
class WindowOp(IRDLOperation):
    """The part of a `memref` that starts at `offset`.

    If the result has another type of element, it shows the same bytes, the lowest first. They must
    then start at a multiple of that type's size.
    """

    name = "place.window"
    source = operand_def(MemRefType)
    offset = operand_def(IndexType)
    result = result_def(MemRefType)

    traits = traits_def(Pure())
    assembly_format = "$source `[` $offset `]` attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: SSAValue, offset: SSAValue, element: Attribute | None = None):
        super().__init__(operands=[source, offset], result_types=[_seen_as(source, element)])

    def verify_(self) -> None:
        old, new = element_of(self.source), element_of(self.result)
        require_types("the result", self.result_types, [_seen_as(self.source, new)])
        has_bytes = all(is_machine_scalar(type_) and type_ != i1 for type_ in (old, new))
        require(old == new or has_bytes, "only numbers can be seen as another type")


def _seen_as(memory: SSAValue, element: Attribute | None) -> Attribute:
    assert isinstance(memory.type, MemRefType)
    if element is None or element == element_of(memory):
        return memory.type
    return MemRefType(element, [DYNAMIC_INDEX], memory_space=memory.type.memory_space)


@irdl_op_definition
class TableOp(IRDLOperation):
    """Numbers that are part of the code, so that either side can read them with no transfer."""

    name = "place.table"
    content = prop_def(DenseArrayBase)
    result = result_def(MemRefType)

    traits = traits_def(Pure())
    assembly_format = "qualified($content) attr-dict `:` type($result)"

    def __init__(self, content: DenseArrayBase):
        super().__init__(result_types=[_table_of(content)], properties={"content": content})

    def verify_(self) -> None:
        require_types("the result", self.result_types, [_table_of(self.content)])
        require(is_machine_scalar(self.content.elt_type), "a table holds scalars")


def _table_of(content: DenseArrayBase) -> Attribute:
    return MemRefType(content.elt_type, [len(content)], memory_space=CONSTANT_SPACE)


@irdl_op_definition
class PeekOp(IRDLOperation):
    """One element or field, fetched for the host from wherever it is up to date."""

    name = "place.peek"
    buffer = operand_def(BufferType)
    index = operand_def(IndexType)
    result = result_def()

    traits = traits_def(MemoryReadEffect())
    assembly_format = "$buffer `[` $index `]` attr-dict `:` type($buffer) `->` type($result)"

    def __init__(self, buffer: SSAValue, index: SSAValue, element: Attribute | None = None):
        super().__init__(operands=[buffer, index], result_types=[element or element_of(buffer)])

    def verify_(self) -> None:
        if self.buffer.type != records:
            require_types("the result", self.result_types, [element_of(self.buffer)])
        require(is_scalar(self.result.type), "boxes are always on the host, and are loaded")


@irdl_op_definition
class LengthOp(IRDLOperation):
    """The number of elements that the buffer has now."""

    name = "place.length"
    buffer = operand_def(BufferType)
    result = result_def(IndexType)

    traits = traits_def(MemoryReadEffect())
    assembly_format = "$buffer attr-dict `:` type($buffer)"

    def __init__(self, buffer: SSAValue):
        super().__init__(operands=[buffer], result_types=[index])


@irdl_op_definition
class ResizeOp(IRDLOperation):
    """Changes the length and keeps the contents, in amortised constant time an element."""

    name = "place.resize"
    buffer = operand_def(BufferType)
    length = operand_def(IndexType)

    assembly_format = "$buffer `to` $length attr-dict `:` type($buffer)"

    def __init__(self, buffer: SSAValue, length: SSAValue):
        super().__init__(operands=[buffer, length])

    def verify_(self) -> None:
        require(self.buffer.type != records, "the number of records never changes")


class _Count(IRDLOperation):
    handle = operand_def(BufferType | BoxType)

    assembly_format = "$handle attr-dict `:` type($handle)"

    def __init__(self, handle: SSAValue):
        super().__init__(operands=[handle])


@irdl_op_definition
class RetainOp(_Count):
    """Adds a reference."""

    name = "place.retain"


@irdl_op_definition
class ReleaseOp(_Count):
    """Drops a reference, and frees the buffer or the box with the last one."""

    name = "place.release"
