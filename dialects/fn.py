"""`fn`: functions as values, and the signatures of entry points.

A front end writes `lambda`, `letrec` and `apply`; the regions simply use the values around them.
Passes lift the regions to `func.func`s, which leaves `closure`, and then remove that too.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FlatSymbolRefAttrConstr,
    FunctionType,
    StringAttr,
    SymbolRefAttr,
    TupleType,
    UnknownLoc,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.traits import Pure, SymbolTable
from xdsl.utils.exceptions import VerifyException

from gpuopt.dialects import fa
from gpuopt.dialects.launch_types import LAUNCH_TYPES, PointerType
from gpuopt.dialects.terminators import AbstractYield, yielded
from gpuopt.dialects.verification import require, require_region, require_types


@irdl_attr_definition
class ClosureType(ParametrizedAttribute, TypeAttribute):
    """`!fn.closure<(A) -> B>`: a function together with the values that it captured."""

    name = "fn.closure"
    function: FunctionType

    @staticmethod
    def of(inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> ClosureType:
        return ClosureType(FunctionType.from_lists(inputs, outputs))

    @property
    def inputs(self) -> tuple[Attribute, ...]:
        return self.function.inputs.data

    @property
    def outputs(self) -> tuple[Attribute, ...]:
        return self.function.outputs.data


@irdl_attr_definition
class CharType(ParametrizedAttribute, TypeAttribute):
    """`!fn.char`, in a signature: an `i8` that callers see as a character."""

    name = "fn.char"


@irdl_attr_definition
class TextType(ParametrizedAttribute, TypeAttribute):
    """`!fn.text`, in a signature: an `!fa.array<i8>` that callers see as a string.

    In an array of text, the rows are padded with NUL bytes to one width.
    """

    name = "fn.text"


@irdl_attr_definition
class RecordType(ParametrizedAttribute, TypeAttribute):
    """`!fn.record<"Point", ["x", "y"], tuple<i32, i32>>`, in a signature: a tuple with names.

    The record's own name may be empty.
    """

    name = "fn.record"
    record: StringAttr
    names: ArrayAttr[StringAttr]
    fields: TupleType

    def verify(self) -> None:
        require(len(self.names) == len(self.fields.types), "each field must have one name")
        names = {name.data for name in self.names} - {""}
        require(len(names) == len(self.names), "the names of fields must differ, and not be empty")


@irdl_attr_definition
class WrittenType(ParametrizedAttribute, TypeAttribute):
    """`!fn.written<!fa.array<f32>>`, in a signature: an array parameter that the function changes.

    After its declared results, the function returns the final value of each, in order.
    """

    name = "fn.written"
    array: Attribute

    def verify(self) -> None:
        is_array = isinstance(self.array, (fa.ArrayType, TextType, PointerType))
        require(is_array, "only an array can be written")


@irdl_attr_definition
class SignatureAttr(ParametrizedAttribute):
    """An entry point as its callers see it. Lowering changes the function's type, not this.

    Besides the four types above and those of `launch_types`, it may have `ui8` to `ui64`, where the
    function has `i8` to `i64`. The function must take and give the same scalars and arrays in the
    same order, however they are grouped in tuples. An array may be a buffer and its extents, which
    in a result follow an offset. A buffer of `i8` may hold truth values.
    """

    name = "fn.signature"
    entry: StringAttr
    names: ArrayAttr[StringAttr]
    function: FunctionType
    at: FileLineColLoc | UnknownLoc

    def verify(self) -> None:
        require(len(self.names) == len(self.function.inputs), "each parameter must have one name")
        inputs = (t.array if isinstance(t, WrittenType) else t for t in self.function.inputs)
        within = (part for t in (*inputs, *self.function.outputs) for part in _parts_of(t))
        require(
            not any(isinstance(part, WrittenType) for part in within),
            "only a whole parameter can be written",
        )


def _parts_of(type_: Attribute) -> Iterator[Attribute]:
    yield type_
    match type_:
        case fa.ArrayType():
            yield from _parts_of(type_.element)
        case RecordType():
            yield from _parts_of(type_.fields)
        case TupleType():
            for field in type_.types:
                yield from _parts_of(field)


@irdl_op_definition
class YieldOp(AbstractYield):
    """Returns from a `lambda` or from a function of a `letrec`."""

    name = "fn.yield"


@irdl_op_definition
class LambdaOp(IRDLOperation):
    """A function value. `label` only names the function that it will be lifted to."""

    name = "fn.lambda"
    label = prop_def(StringAttr)
    body = region_def("single_block")
    result = result_def(ClosureType)

    traits = traits_def(Pure())
    assembly_format = "$label attr-dict `:` type($result) $body"

    def __init__(self, label: str, body: Region):
        type_ = ClosureType.of(body.block.arg_types, [value.type for value in yielded(body)])
        super().__init__(
            regions=[body], result_types=[type_], properties={"label": StringAttr(label)}
        )

    def verify_(self) -> None:
        type_ = self.result.type
        require_region("body", self.body, type_.inputs, YieldOp, type_.outputs)


@irdl_op_definition
class LetRecOp(IRDLOperation):
    """Functions that call each other. Each body takes all of them, then its own parameters."""

    name = "fn.letrec"
    labels = prop_def(ArrayAttr[StringAttr])
    bodies = var_region_def("single_block")
    functions = var_result_def(ClosureType)

    traits = traits_def(Pure())
    assembly_format = "$labels attr-dict `:` type($functions) $bodies"

    def __init__(self, labels: Sequence[str], types: Sequence[Attribute], bodies: Sequence[Region]):
        super().__init__(
            regions=[bodies],
            result_types=[types],
            properties={"labels": ArrayAttr(map(StringAttr, labels))},
        )

    def verify_(self) -> None:
        require(
            len(self.labels) == len(self.bodies) == len(self.functions),
            "each function must have one label and one body",
        )
        for body, type_ in zip(self.bodies, self.functions.types, strict=True):
            takes = [*self.result_types, *type_.inputs]
            require_region("body", body, takes, YieldOp, type_.outputs)


@irdl_op_definition
class ClosureOp(IRDLOperation):
    """A `func.func` with its first arguments already given."""

    name = "fn.closure"
    callee = prop_def(FlatSymbolRefAttrConstr)
    captures = var_operand_def()
    result = result_def(ClosureType)

    traits = traits_def(Pure())
    assembly_format = (
        "$callee `(` ($captures^ `:` type($captures))? `)` attr-dict `:` type($result)"
    )

    def __init__(self, callee: str, captures: Sequence[SSAValue], type_: Attribute):
        super().__init__(
            operands=[captures], result_types=[type_], properties={"callee": SymbolRefAttr(callee)}
        )

    def verify_(self) -> None:
        callee = SymbolTable.lookup_symbol(self, self.callee)
        if not isinstance(callee, FuncOp):
            raise VerifyException(f"{self.callee} is not a function")
        actual, type_ = callee.function_type, self.result.type
        require_types("the callee's inputs", actual.inputs, [*self.captures.types, *type_.inputs])
        require_types("the callee's results", actual.outputs, type_.outputs)


@irdl_op_definition
class ApplyOp(IRDLOperation):
    """Calls a function value."""

    name = "fn.apply"
    function = operand_def(ClosureType)
    arguments = var_operand_def()
    outputs = var_result_def()

    assembly_format = (
        "$function `(` $arguments `)` attr-dict `:` functional-type(operands, results)"
    )

    def __init__(self, function: SSAValue, arguments: Sequence[SSAValue]):
        assert isinstance(function.type, ClosureType)
        super().__init__(operands=[function, arguments], result_types=[function.type.outputs])

    def verify_(self) -> None:
        assert isinstance(self.function.type, ClosureType)
        require_types("the arguments", self.arguments.types, self.function.type.inputs)
        require_types("the results", self.result_types, self.function.type.outputs)


Fn = Dialect(
    "fn",
    [LambdaOp, LetRecOp, ClosureOp, ApplyOp, YieldOp],
    [ClosureType, CharType, TextType, RecordType, WrittenType, SignatureAttr, *LAUNCH_TYPES],
)
