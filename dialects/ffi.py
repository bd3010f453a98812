"""`ffi`: C's functions, and raw addresses on the host. Nothing here is checked."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, MemRefType, StringAttr, i64
from xdsl.ir import Attribute, Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, Pure

from gpuopt.dialects.locations import position_of
from gpuopt.dialects.place import element_of
from gpuopt.dialects.types import bit_width, f32, index, is_machine_scalar
from gpuopt.dialects.verification import require
from gpuopt.support.c_functions import require_c_function


@irdl_op_definition
class CallOp(IRDLOperation):
    """Calls a C function of a `library`, as `dlopen` knows it, or else of this process.

    An address is an `index`. A `memref` is passed as its address, which is good during the call.
    An integer narrower than 32 bits must already have been widened, and so must a variadic `f32`.
    If the function is variadic, `fixed` counts its named parameters. What it prints keeps its place
    among what the program prints.
    """

    name = "ffi.call"
    function = prop_def(StringAttr)
    library = opt_prop_def(StringAttr)
    fixed = opt_prop_def(IntegerAttr[I64])
    arguments = var_operand_def()
    result = opt_result_def()

    assembly_format = (
        "$function `(` $arguments `)` (`fixed` $fixed^)? (`from` $library^)? attr-dict `:` "
        "functional-type($arguments, $result)"
    )

    def __init__(
        self,
        function: str,
        arguments: Sequence[SSAValue],
        result: Attribute | None,
        fixed: int | None = None,
        library: str | None = None,
    ):
        super().__init__(
            operands=[arguments],
            result_types=[result],
            properties={
                "function": StringAttr(function),
                "library": None if library is None else StringAttr(library),
                "fixed": None if fixed is None else IntegerAttr(fixed, i64),
            },
        )

    def verify_(self) -> None:
        values = [a.type for a in self.arguments if not isinstance(a.type, MemRefType)]
        targets = [element_of(a) for a in self.arguments if isinstance(a.type, MemRefType)]
        types = (*values, *targets, *self.result_types)
        require(all(map(is_machine_scalar, types)), "only scalars pass to and from C")
        require(all(bit_width(type_) >= 32 for type_ in values), "an argument is too narrow")
        if self.fixed is not None:
            fixed = self.fixed.value.data
            require(0 <= fixed <= len(self.arguments), "it has too few arguments")
            require(f32 not in self.operand_types[fixed:], "a variadic float must be an f64")

    def resolve(self) -> Any:
        """The function, as ctypes knows it."""
        library = None if self.library is None else self.library.data
        return require_c_function(self.function.data, library, position_of(self))


@irdl_op_definition
class LoadOp(IRDLOperation):
    """The scalar that lies `index` times its own size beyond an address."""

    name = "ffi.load"
    address = operand_def(IndexType)
    index = operand_def(IndexType)
    result = result_def()

    traits = traits_def(MemoryReadEffect())
    assembly_format = "$address `[` $index `]` attr-dict `:` type($result)"

    def __init__(self, address: SSAValue, index: SSAValue, type_: Attribute):
        super().__init__(operands=[address, index], result_types=[type_])

    def verify_(self) -> None:
        require(is_machine_scalar(self.result.type), "only a scalar can be loaded")


@irdl_op_definition
class StoreOp(IRDLOperation):
    """Replaces the scalar that `load` would give."""

    name = "ffi.store"
    address = operand_def(IndexType)
    index = operand_def(IndexType)
    value = operand_def()

    assembly_format = "$address `[` $index `]` `=` $value attr-dict `:` type($value)"

    def __init__(self, address: SSAValue, index: SSAValue, value: SSAValue):
        super().__init__(operands=[address, index, value])

    def verify_(self) -> None:
        require(is_machine_scalar(self.value.type), "only a scalar can be stored")


@irdl_op_definition
class StringOp(IRDLOperation):
    """The address of a constant's UTF-8 bytes, which a zero follows. They cannot be written."""

    name = "ffi.string"
    content = prop_def(StringAttr)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$content attr-dict"

    def __init__(self, content: str):
        super().__init__(result_types=[index], properties={"content": StringAttr(content)})


FFI = Dialect("ffi", [CallOp, LoadOp, StoreOp, StringOp], [])
