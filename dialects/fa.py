"""`fa`: functional arrays.

An array is an immutable value. Its elements may be scalars, tuples, closures or arrays, so rank is
nesting, and inner arrays may differ in length. An op over several arrays stops at the shortest.

A region whose value is never used need not run, though it may fault. One that prints or changes a
variable from outside runs in order: `order-effects` makes it a loop before any pass could tell.

Front ends write `map`, `filter`, `reduce`, `scan`, `histogram` and the views. Fusion restates them
as *traversals*, the ops whose names start with `generate`: one loop over an index, whose body reads
arrays with `extract` and hands elements to one consumer.

`update` and `append` give a new array too, but take constant time where the old one is not needed
again. `forall` is a loop of updates that may all happen at once.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, IndexType, StringAttr, UnitAttr, i1, i8
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoMemoryEffect, Pure, RecursiveMemoryEffect

from gpuopt.dialects.terminators import AbstractYield, AbstractYieldIf, yielded
from gpuopt.dialects.types import index, is_integer
from gpuopt.dialects.verification import require, require_region, require_types


@irdl_attr_definition
class ArrayType(ParametrizedAttribute, TypeAttribute):
    """`!fa.array<T>`: an immutable sequence of `T`, whose length is known at run time."""

    name = "fa.array"
    element: Attribute


def element_of(array: Attribute) -> Attribute:
    assert isinstance(array, ArrayType)
    return array.element


def rank_and_leaf(type_: Attribute) -> tuple[int, Attribute]:
    """How many arrays deep `type_` is, and what lies innermost."""
    rank = 0
    while isinstance(type_, ArrayType):
        rank, type_ = rank + 1, type_.element
    return rank, type_


def _elements(arrays: Sequence[SSAValue]) -> list[Attribute]:
    return [element_of(array.type) for array in arrays]


def _arrays_of(values: Sequence[SSAValue]) -> list[Attribute]:
    return [ArrayType(value.type) for value in values]


def _nested(leaf: SSAValue, rank: int) -> Attribute:
    return ArrayType(_nested(leaf, rank - 1)) if rank else leaf.type


def _flags(**flags: bool) -> dict[str, Attribute | None]:
    return {name: UnitAttr() if on else None for name, on in flags.items()}


_FLAGS = "(`associative` $associative^)? (`commutative` $commutative^)? "


@irdl_op_definition
class YieldOp(AbstractYield):
    """Ends a region of this dialect."""

    name = "fa.yield"


@irdl_op_definition
class YieldIfOp(AbstractYieldIf):
    """Ends the body of a traversal, which skips this element unless the condition holds."""

    name = "fa.yield_if"


@irdl_op_definition
class LiteralOp(IRDLOperation):
    """The array of its operands."""

    name = "fa.literal"
    elements = var_operand_def()
    result = result_def(ArrayType)

    traits = traits_def(Pure())
    assembly_format = "`[` ($elements^ `:` type($elements))? `]` attr-dict `:` type($result)"

    def __init__(self, elements: Sequence[SSAValue], element_type: Attribute):
        super().__init__(operands=[elements], result_types=[ArrayType(element_type)])

    def verify_(self) -> None:
        element = self.result.type.element
        require(all(e.type == element for e in self.elements), f"each element must be {element}")


@irdl_op_definition
class StringOp(IRDLOperation):
    """The UTF-8 bytes of a constant."""

    name = "fa.string"
    content = prop_def(StringAttr)
    result = result_def(ArrayType(i8))

    traits = traits_def(Pure())
    assembly_format = "$content attr-dict"

    def __init__(self, content: str):
        super().__init__(result_types=[ArrayType(i8)], properties={"content": StringAttr(content)})


@irdl_op_definition
class LengthOp(IRDLOperation):
    """The number of elements."""

    name = "fa.length"
    array = operand_def(ArrayType)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$array attr-dict `:` type($array)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[index])


class _Rectangular(IRDLOperation):
    array = operand_def(ArrayType)
    at = opt_prop_def(FileLineColLoc)

    def verify_(self) -> None:
        require(rank_and_leaf(self.array.type)[0] >= 2, "the operand must be an array of arrays")


@irdl_op_definition
class WidthOp(_Rectangular):
    """The length that all rows share, or 0 if there are none. Faults `at` a ragged array."""

    name = "fa.width"
    result = result_def(IndexType)

    assembly_format = "$array (`at` $at^)? attr-dict `:` type($array)"

    def __init__(self, array: SSAValue, at: FileLineColLoc | None = None):
        super().__init__(operands=[array], result_types=[index], properties={"at": at})


@irdl_op_definition
class TransposeOp(_Rectangular):
    """Swaps the outer two dimensions. Faults `at` a ragged array."""

    name = "fa.transpose"
    result = result_def(ArrayType)

    assembly_format = "$array (`at` $at^)? attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue, at: FileLineColLoc | None = None):
        super().__init__(operands=[array], result_types=[array.type], properties={"at": at})

    def verify_(self) -> None:
        super().verify_()
        require_types("the result", self.result_types, [self.array.type])


@irdl_op_definition
class ExtractOp(IRDLOperation):
    """One element. The index must be in range: `check.that` sees to it where that is in doubt."""

    name = "fa.extract"
    array = operand_def(ArrayType)
    index = operand_def(IndexType)
    result = result_def()

    traits = traits_def(NoMemoryEffect())
    assembly_format = "$array `[` $index `]` attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue, index: SSAValue):
        super().__init__(operands=[array, index], result_types=[element_of(array.type)])

    def verify_(self) -> None:
        require_types("the result", self.result_types, _elements([self.array]))


class _View(IRDLOperation):
    traits = traits_def(Pure())

    def verify_(self) -> None:
        arrays = [t for t in self.operand_types if isinstance(t, ArrayType)]
        require_types("the arrays", arrays, [self.results[0].type] * len(arrays))


@irdl_op_definition
class SliceOp(_View):
    """`length` elements from `start` on, all of which must exist."""

    name = "fa.slice"
    array = operand_def(ArrayType)
    start = operand_def(IndexType)
    length = operand_def(IndexType)
    result = result_def(ArrayType)

    assembly_format = (
        "$array `[` $start `,` $length `]` attr-dict `:` type($array) `->` type($result)"
    )

    def __init__(self, array: SSAValue, start: SSAValue, length: SSAValue):
        super().__init__(operands=[array, start, length], result_types=[array.type])


@irdl_op_definition
class ReverseOp(_View):
    """The elements from last to first."""

    name = "fa.reverse"
    array = operand_def(ArrayType)
    result = result_def(ArrayType)

    assembly_format = "$array attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[array.type])


@irdl_op_definition
class ConcatOp(_View):
    """The elements of one or more arrays, one array after another."""

    name = "fa.concat"
    arrays = var_operand_def(ArrayType)
    result = result_def(ArrayType)

    assembly_format = "$arrays attr-dict `:` functional-type($arrays, $result)"

    def __init__(self, *arrays: SSAValue):
        super().__init__(operands=[arrays], result_types=[arrays[0].type])

    def verify_(self) -> None:
        require(self.arrays, "there must be at least one array")
        super().verify_()


class Change(IRDLOperation):
    """An op that gives an array much like `array`, and may reuse its memory."""

    array = operand_def(ArrayType)
    result = result_def(ArrayType)

    traits = traits_def(NoMemoryEffect())

    def verify_(self) -> None:
        require_types("the result", self.result_types, [self.array.type])


@irdl_op_definition
class UpdateOp(Change):
    """The array with one element replaced. Each index after the first leads one level inwards.

    The indices must be in range. `fits` promises that `fa.reserve` has made room for a new row.
    """

    name = "fa.update"
    array = operand_def(ArrayType)
    indices = var_operand_def(IndexType)
    element = operand_def()
    fits = opt_prop_def(UnitAttr)

    assembly_format = (
        "(`fits` $fits^)? $array `[` $indices `]` `=` $element attr-dict `:` "
        "type($array) `,` type($element) `->` type($result)"
    )

    def __init__(self, array: SSAValue, indices: Sequence[SSAValue], element: SSAValue):
        super().__init__(operands=[array, indices, element], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        require(self.indices, "there must be at least one index")
        require_types("the array", [self.array.type], [_nested(self.element, len(self.indices))])
        is_row = len(self.indices) == 1 and rank_and_leaf(self.array.type)[0] == 2
        require(is_row or not self.fits, "only a row of scalars can be said to fit")


@irdl_op_definition
class AppendOp(Change):
    """The array with one more element at its end, or at the end of the row that the indices name.

    The indices must be in range.
    """

    name = "fa.append"
    array = operand_def(ArrayType)
    indices = var_operand_def(IndexType)
    element = operand_def()

    assembly_format = (
        "$array (`[` $indices^ `]`)? `,` $element attr-dict `:` "
        "`(` type($array) `,` type($element) `)` `->` type($result)"
    )

    def __init__(self, array: SSAValue, element: SSAValue, indices: Sequence[SSAValue] = ()):
        super().__init__(operands=[array, indices, element], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        expected = _nested(self.element, len(self.indices) + 1)
        require_types("the array", [self.array.type], [expected])


@irdl_op_definition
class ExtendOp(Change):
    """The array with the elements of another at its end. `extend-in-place` makes these."""

    name = "fa.extend"
    array = operand_def(ArrayType)
    more = operand_def(ArrayType)

    assembly_format = "$array `,` $more attr-dict `:` functional-type(operands, results)"

    def __init__(self, array: SSAValue, more: SSAValue):
        super().__init__(operands=[array, more], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        require_types("the second array", [self.more.type], [self.array.type])


@irdl_op_definition
class ReserveOp(Change):
    """The same rows of scalars, each with room for `room` of them. `own-arrays` places these."""

    name = "fa.reserve"
    array = operand_def(ArrayType)
    room = operand_def(IndexType)

    assembly_format = "$array `,` $room attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue, room: SSAValue):
        super().__init__(operands=[array, room], result_types=[array.type])

    def verify_(self) -> None:
        super().verify_()
        require(rank_and_leaf(self.array.type)[0] == 2, "the array must hold rows of scalars")


@irdl_op_definition
class OwnOp(Change):
    """The same elements, in memory that no other array shares. `own-arrays` places these."""

    name = "fa.own"

    assembly_format = "$array attr-dict `:` type($array) `->` type($result)"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[array.type])


@irdl_op_definition
class ForAllOp(IRDLOperation):
    """A loop over 0 to `length` - 1, in which no iteration touches an element that another updates.

    The body takes the index and the carried values. It yields an element for each array that the
    loop generates, and then the carried values. The results are those arrays, and then the last
    carried values. The loop always runs, and in parallel if it only updates elements in place.
    """

    name = "fa.forall"
    length = operand_def(IndexType)
    carried = var_operand_def()
    body = region_def("single_block")
    outputs = var_result_def()

    assembly_format = (
        "$length (`carrying` `(` $carried^ `:` type($carried) `)`)? (`->` type($outputs)^)? "
        "attr-dict-with-keyword $body"
    )

    def __init__(self, length: SSAValue, carried: Sequence[SSAValue], body: Region):
        elements = yielded(body)[: len(yielded(body)) - len(carried)]
        outputs = [*_arrays_of(elements), *(value.type for value in carried)]
        super().__init__(operands=[length, carried], regions=[body], result_types=[outputs])

    @property
    def generated(self) -> Sequence[SSAValue]:
        return self.outputs[: len(self.outputs) - len(self.carried)]

    def verify_(self) -> None:
        carried = self.carried.types
        require_types("the last results", self.result_types[len(self.generated) :], carried)
        arrays = all(isinstance(value.type, ArrayType) for value in self.generated)
        require(arrays, "the first results must be arrays")
        yields = [*_elements(self.generated), *carried]
        require_region("body", self.body, [index, *carried], YieldOp, yields)


class Primitive(IRDLOperation):
    """An op that applies its region to the elements of its inputs."""

    inputs = var_operand_def(ArrayType)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        require(self.inputs, "there must be at least one input")


@irdl_op_definition
class MapOp(Primitive):
    """Applies the body to one element of each input, giving one array for each yielded value."""

    name = "fa.map"
    outputs = var_result_def(ArrayType)

    assembly_format = "$inputs attr-dict `:` functional-type($inputs, $outputs) $body"

    def __init__(self, inputs: Sequence[SSAValue], body: Region):
        outputs = _arrays_of(yielded(body))
        super().__init__(operands=[inputs], regions=[body], result_types=[outputs])

    def verify_(self) -> None:
        super().verify_()
        require_region("body", self.body, _elements(self.inputs), YieldOp, _elements(self.outputs))


@irdl_op_definition
class FilterOp(Primitive):
    """The elements for which the body yields true, in their order."""

    name = "fa.filter"
    outputs = var_result_def(ArrayType)

    assembly_format = "$inputs attr-dict `:` functional-type($inputs, $outputs) $body"

    def __init__(self, inputs: Sequence[SSAValue], body: Region):
        outputs = [array.type for array in inputs]
        super().__init__(operands=[inputs], regions=[body], result_types=[outputs])

    def verify_(self) -> None:
        super().verify_()
        require_types("the results", self.result_types, self.inputs.types)
        require_region("body", self.body, _elements(self.inputs), YieldOp, [i1])


class Fold(Primitive):
    """A primitive whose body takes the accumulators, then the elements, from left to right.

    It may regroup its operands if `associative`, and reorder them if `commutative` as well.
    """

    associative = opt_prop_def(UnitAttr)
    commutative = opt_prop_def(UnitAttr)

    def verify_operator(self, accumulators: Sequence[Attribute]) -> None:
        super().verify_()
        elements = _elements(self.inputs)
        require_region("body", self.body, [*accumulators, *elements], YieldOp, accumulators)
        if self.associative:
            require_types("the elements of an associative fold", elements, accumulators)


@irdl_op_definition
class ReduceOp(Fold):
    """Folds from the left. With no `init` it starts from the first element, or faults `at` none."""

    name = "fa.reduce"
    # IRDL numbers a subclass's operands and regions before its base's, unless it repeats them.
    inputs = var_operand_def(ArrayType)
    init = var_operand_def()
    at = opt_prop_def(FileLineColLoc)
    outputs = var_result_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        _FLAGS + "$inputs (`init` `(` $init^ `:` type($init) `)`)? (`at` $at^)? attr-dict "
        "`:` functional-type($inputs, $outputs) $body"
    )

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        init: Sequence[SSAValue],
        body: Region,
        *,
        associative: bool = False,
        commutative: bool = False,
        at: FileLineColLoc | None = None,
    ):
        super().__init__(
            operands=[inputs, init],
            regions=[body],
            result_types=[[value.type for value in yielded(body)]],
            properties={**_flags(associative=associative, commutative=commutative), "at": at},
        )

    def verify_(self) -> None:
        require_types("the results", self.result_types, self.init.types or _elements(self.inputs))
        self.verify_operator(self.result_types)


@irdl_op_definition
class ScanOp(Fold):
    """The left fold of every non-empty prefix."""

    name = "fa.scan"
    outputs = var_result_def(ArrayType)

    assembly_format = _FLAGS + "$inputs attr-dict `:` functional-type($inputs, $outputs) $body"

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        body: Region,
        *,
        associative: bool = False,
        commutative: bool = False,
    ):
        super().__init__(
            operands=[inputs],
            regions=[body],
            result_types=[[array.type for array in inputs]],
            properties=_flags(associative=associative, commutative=commutative),
        )

    def verify_(self) -> None:
        require_types("the results", self.result_types, self.inputs.types)
        self.verify_operator(_elements(self.inputs))


@irdl_op_definition
class HistogramOp(IRDLOperation):
    """How often each of 0 to `bins` - 1 occurs among the keys. `bins` must not be negative."""

    name = "fa.histogram"
    bins = operand_def(IndexType)
    keys = operand_def(ArrayType)
    result = result_def(ArrayType)

    traits = traits_def(Pure())
    assembly_format = "$bins `,` $keys attr-dict `:` type($keys) `->` type($result)"

    def __init__(self, bins: SSAValue, keys: SSAValue, count_type: Attribute):
        super().__init__(operands=[bins, keys], result_types=[ArrayType(count_type)])

    def verify_(self) -> None:
        elements = _elements([self.keys, self.result])
        require(all(map(is_integer, elements)), "keys and counts must be integers")


class Traversal(IRDLOperation):
    """An op that consumes what its body yields for the indices 0 to `length` - 1.

    `length` must not be negative.
    """

    length = operand_def(IndexType)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    def verify_body(self, elements: Sequence[Attribute]) -> None:
        require_region("body", self.body, [index], (YieldOp, YieldIfOp), elements)


@irdl_op_definition
class GenerateOp(Traversal):
    """One array for each value that the body yields."""

    name = "fa.generate"
    outputs = var_result_def(ArrayType)

    assembly_format = "$length (`->` type($outputs)^)? attr-dict-with-keyword $body"

    def __init__(self, length: SSAValue, body: Region):
        outputs = _arrays_of(yielded(body))
        super().__init__(operands=[length], regions=[body], result_types=[outputs])

    def verify_(self) -> None:
        self.verify_body(_elements(self.outputs))


class FoldTraversal(Traversal):
    """A traversal that folds from the left with `combine`, starting at `init`.

    `associative` also promises that `init` is neutral, so that any part can start from it.
    """

    length = operand_def(IndexType)
    init = var_operand_def()
    body = region_def("single_block")
    combine = region_def("single_block")
    associative = opt_prop_def(UnitAttr)
    commutative = opt_prop_def(UnitAttr)
    outputs = var_result_def()

    assembly_format = (
        _FLAGS + "$length `init` `(` $init `:` type($init) `)` attr-dict `->` type($outputs) "
        "$body `combine` $combine"
    )

    def __init__(
        self,
        length: SSAValue,
        init: Sequence[SSAValue],
        body: Region,
        combine: Region,
        *,
        associative: bool = False,
        commutative: bool = False,
    ):
        super().__init__(
            operands=[length, init],
            regions=[body, combine],
            result_types=[self.output_types(init)],
            properties=_flags(associative=associative, commutative=commutative),
        )

    @staticmethod
    def output_types(init: Sequence[SSAValue]) -> list[Attribute]:
        return [value.type for value in init]

    def verify_(self) -> None:
        require(self.init, "there must be at least one accumulator")
        require_types("the results", self.result_types, self.output_types(self.init))
        accumulators = self.init.types
        elements = self.combine.block.arg_types[len(accumulators) :]
        require_region("combiner", self.combine, [*accumulators, *elements], YieldOp, accumulators)
        self.verify_body(accumulators if self.associative else elements)
        self.verify_body(elements)


@irdl_op_definition
class GenerateReduceOp(FoldTraversal):
    """The fold of all that the body yields."""

    name = "fa.generate_reduce"


@irdl_op_definition
class GenerateScanOp(FoldTraversal):
    """The accumulators after each element that the body yields."""

    name = "fa.generate_scan"

    output_types = staticmethod(_arrays_of)  # type: ignore[assignment]


@irdl_op_definition
class GenerateHistogramOp(Traversal):
    """How often the body yields each of 0 to `bins` - 1."""

    name = "fa.generate_histogram"
    length = operand_def(IndexType)
    bins = operand_def(IndexType)
    result = result_def(ArrayType)

    assembly_format = "$length `bins` $bins attr-dict `->` type($result) $body"

    def __init__(self, length: SSAValue, bins: SSAValue, body: Region, count_type: Attribute):
        super().__init__(
            operands=[length, bins], regions=[body], result_types=[ArrayType(count_type)]
        )

    def verify_(self) -> None:
        require(is_integer(self.result.type.element), "counts must be integers")
        self.verify_body([index])


FA = Dialect(
    "fa",
    [
        LiteralOp,
        StringOp,
        LengthOp,
        WidthOp,
        ExtractOp,
        SliceOp,
        ReverseOp,
        ConcatOp,
        TransposeOp,
        UpdateOp,
        AppendOp,
        ExtendOp,
        ReserveOp,
        OwnOp,
        ForAllOp,
        MapOp,
        FilterOp,
        ReduceOp,
        ScanOp,
        HistogramOp,
        GenerateOp,
        GenerateReduceOp,
        GenerateScanOp,
        GenerateHistogramOp,
        YieldOp,
        YieldIfOp,
    ],
    [ArrayType],
)
