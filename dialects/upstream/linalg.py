"""`linalg`: every structured op has inputs, outputs, indexing maps, iterator types and a body.

xDSL has a few of the named ops, as a later MLIR defines them, and without their conversions. Here
all of them derive from one table, and share xDSL's base class, through which its passes see them.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects import linalg
from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    DenseIntElementsAttr,
    IntegerAttr,
    MemRefType,
    ShapedType,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, IndexOp, YieldOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    SameVariadicOperandSize,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    traits_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from gpuopt.dialects.upstream.definitions import add_verifier, extend
from gpuopt.dialects.upstream.keywords import Keyword
from gpuopt.dialects.upstream.linalg_bodies import BINARY, build_body
from gpuopt.dialects.upstream.linalg_table import FORMULAS, UNARY, Formula
from gpuopt.dialects.upstream.syntax import (
    SEGMENTS,
    Dictionary,
    Syntax,
    drop_segments,
    expect,
    parse_arguments,
    parse_results,
    parse_typed_operands,
    print_body,
    print_dictionary,
    split_dictionary,
    write,
)
from gpuopt.dialects.verification import require, require_types

_MEMO = "linalg.memoized_indexing_maps"
"""A cache that MLIR's generic form shows."""


@irdl_attr_definition
class TypeFnAttr(Keyword):
    name = "linalg.type_fn"
    WORDS = ("cast_signed", "cast_unsigned")


@irdl_attr_definition
class UnaryFnAttr(Keyword):
    name = "linalg.unary_fn"
    WORDS = UNARY


@irdl_attr_definition
class BinaryFnAttr(Keyword):
    name = "linalg.binary_fn"
    WORDS = tuple(BINARY)


def _rank(value: SSAValue) -> int:
    return value.type.get_num_dims() if isinstance(value.type, ShapedType) else 0


def _elements(values: Sequence[SSAValue]) -> list[Attribute]:
    types = (value.type for value in values)
    return [t.get_element_type() if isinstance(t, MemRefType | TensorType) else t for t in types]


def _tensors(values: Sequence[SSAValue]) -> list[Attribute]:
    return [value.type for value in values if isinstance(value.type, TensorType)]


def _projection(loops: int, kept: Sequence[int]) -> AffineMap:
    return AffineMap(loops, 0, tuple(map(AffineDimExpr, kept)))


def _parse_operands(parser: Parser) -> list[Sequence[SSAValue]]:
    """`ins(%a : type) outs(%b : type)`"""

    def group(keyword: str) -> Sequence[SSAValue]:
        if not parser.parse_optional_keyword(keyword):
            return []
        with parser.in_parens():
            return parse_typed_operands(parser)

    return [group("ins"), group("outs")]


def _print_operands(printer: Printer, op: LinalgStructuredOperation) -> None:
    for keyword, values in (("ins", op.inputs), ("outs", op.outputs)):
        if values:
            write(printer, f" {keyword}(", values, " : ", [value.type for value in values], ")")


class _Structured(LinalgStructuredOperation):
    """A loop is a reduction if the output does not depend on it."""

    @abstractmethod
    def maps(self) -> Sequence[AffineMap]: ...

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        return ArrayAttr(map(AffineMapAttr, self.maps()))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        output = self.maps()[-1]
        parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
        loops = map(AffineDimExpr, range(output.num_dims))
        return ArrayAttr(parallel if loop in output.results else reduction for loop in loops)

    def verify_(self) -> None:
        require(bool(self.outputs), "it needs an output")
        super().verify_()
        _verify_results(self)


def _verify_results(op: LinalgStructuredOperation) -> None:
    require(isinstance(last := op.body.block.last_op, YieldOp), "it must end in 'yield'")
    assert last is not None
    require_types("the yielded values", last.operand_types, _elements(op.outputs))
    require_types("the results", op.result_types, _tensors(op.outputs))


class NamedOperation(_Structured):
    """An op whose maps and body follow from its `FORMULA`."""

    FORMULA: ClassVar[Formula]
    strides = opt_prop_def(DenseIntElementsAttr)
    dilations = opt_prop_def(DenseIntElementsAttr)
    cast = opt_prop_def(TypeFnAttr)
    fun = opt_prop_def(base(UnaryFnAttr) | base(BinaryFnAttr))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def maps(self) -> Sequence[AffineMap]:
        require(len(self.outputs) == 1, "it has one output")
        if not self.FORMULA.subscripts:
            loops = _rank(self.outputs[0])
            return [_projection(loops, range(loops if _rank(x) else 0)) for x in self.operands]
        axes = sum(letter.isupper() for letter in self.FORMULA.loops()[0])
        strides, dilations = (
            (1,) * axes if given is None else given.get_values()
            for given in (self.strides, self.dilations)
        )
        require(len(strides) == len(dilations) == axes, f"it has {axes} strides and dilations")
        return self.FORMULA.maps(strides, dilations)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries = parser.parse_optional_properties_dict() | parser.parse_optional_attr_dict()
        inputs, outputs = _parse_operands(parser)
        return cls(
            operands=[inputs, outputs],
            result_types=[parse_results(parser)],
            regions=[build_body(cls.FORMULA.function, _elements([*inputs, *outputs]), entries)],
            **split_dictionary(entries, cls),
        )

    def print(self, printer: Printer) -> None:
        print_dictionary(printer, self)
        _print_operands(printer, self)
        if self.res:
            write(printer, " -> ", self.res.types)


class _Functional(_Structured):
    """`{ arith.addf } ins(...) outs(...) dimensions = [0]`, or with the body written out."""

    LIST: ClassVar[str]
    """The name of its list of dimensions, if it has one."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = None
        if parser.parse_optional_punctuation("{"):
            payload = parser._get_op_by_name(parser.parse_identifier())
            payload_entries = parser.parse_optional_attr_dict()
            expect(parser, "}")
        inputs, outputs = _parse_operands(parser)
        entries: Dictionary = {}
        if cls.LIST:
            expect(parser, cls.LIST, "=")
            numbers = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_integer
            )
            entries[cls.LIST] = DenseArrayBase.from_list(i64, numbers)
        entries |= parser.parse_optional_attr_dict()
        types = _elements(inputs if cls is MapOp else [*inputs, *outputs])
        if cls in (TransposeOp, BroadcastOp):
            body = build_body("copy", types, {})
        elif payload is None:
            body = parser.parse_region(parse_arguments(parser))
        else:
            assert issubclass(payload, IRDLOperation)
            body = Region(block := Block(arg_types=types))
            call = payload.create(
                operands=block.args if cls is MapOp else [block.args[-1], *block.args[:-1]],
                result_types=_elements(outputs[-1:]),
                **split_dictionary(payload_entries, payload),
            )
            block.add_ops([call, YieldOp(call)])
        return cls(
            operands=[inputs, outputs],
            result_types=[_tensors(outputs)],
            regions=[body],
            **split_dictionary(entries, cls),
        )

    def print(self, printer: Printer) -> None:
        _print_operands(printer, self)
        if self.LIST:
            write(printer, f" {self.LIST} = [", self.listed(), "]")
        print_dictionary(printer, self, self.LIST)
        if isinstance(self, MapOp | ReduceOp):
            write(printer, " (")
            printer.print_list(self.body.block.args, printer.print_block_argument)
            write(printer, ")")
            print_body(printer, self.body)

    def listed(self) -> Sequence[int]:
        numbers: Any = self.properties[self.LIST]
        return tuple(numbers.get_values())

    def unlisted(self, loops: int) -> list[int]:
        kept = [loop for loop in range(loops) if loop not in self.listed()]
        require(len(kept) + len(self.listed()) == loops, "a dimension is repeated or out of range")
        return kept


@irdl_op_definition
class ReduceOp(_Functional):
    """Combines the inputs into the outputs along `dimensions`."""

    name = "linalg.reduce"
    LIST: ClassVar[str] = "dimensions"
    dimensions = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (SameVariadicOperandSize(),)

    def maps(self) -> Sequence[AffineMap]:
        loops = _rank(self.inputs[0])
        whole, kept = AffineMap.identity(loops), _projection(loops, self.unlisted(loops))
        return [whole] * len(self.inputs) + [kept] * len(self.outputs)


@irdl_op_definition
class BroadcastOp(_Functional):
    """Repeats the input along the output's `dimensions`."""

    name = "linalg.broadcast"
    LIST: ClassVar[str] = "dimensions"
    dimensions = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (SameVariadicOperandSize(),)

    def maps(self) -> Sequence[AffineMap]:
        loops = _rank(self.outputs[0])
        return [_projection(loops, self.unlisted(loops)), AffineMap.identity(loops)]


@irdl_op_definition
class TransposeOp(_Functional):
    """The output's dimension `k` is the input's dimension `permutation[k]`."""

    name = "linalg.transpose"
    LIST: ClassVar[str] = "permutation"
    permutation = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (SameVariadicOperandSize(),)

    def maps(self) -> Sequence[AffineMap]:
        loops = _rank(self.outputs[0])
        require(not self.unlisted(loops), "its permutation leaves out a dimension")
        inverse = [self.listed().index(loop) for loop in range(loops)]
        return [_projection(loops, inverse), AffineMap.identity(loops)]


@irdl_op_definition
class MapOp(_Functional):
    """Applies the body to the inputs' elements. Its block has no argument for the output."""

    name = "linalg.map"
    LIST: ClassVar[str] = ""

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def maps(self) -> Sequence[AffineMap]:
        return [AffineMap.identity(_rank(self.outputs[0]))] * len(self.operands)

    def verify_(self) -> None:
        require_types("the block's arguments", self.body.block.arg_types, _elements(self.inputs))
        shapes = {x.get_shape() if isinstance(x, ShapedType) else None for x in self.operand_types}
        require(len(shapes) == 1, "its operands must have one shape")
        _verify_results(self)


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    """The exponentials of the input, each divided by their sum along `dimension`."""

    name = "linalg.softmax"
    input = operand_def(MemRefType | TensorType)
    output = operand_def(MemRefType | TensorType)
    dimension = prop_def(IntegerAttr[I64])
    result = var_result_def(TensorType)

    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` "
        "`outs` `(` $output `:` type($output) `)` (`->` type($result)^)?"
    )

    def verify_(self) -> None:
        source, target = _elements(self.operands)
        require(isinstance(source, AnyFloat) and source == target, "it needs floats of one type")
        require(_rank(self.input) == _rank(self.output), "its operands differ in their ranks")
        require(0 <= self.dimension.value.data < _rank(self.input), "it has no such dimension")
        require_types("the results", self.result_types, _tensors([self.output]))


def _define(name: str) -> type[Operation]:
    members = {
        "name": f"linalg.{name}",
        "FORMULA": FORMULAS[name],
        "__annotations__": {"FORMULA": ClassVar[Formula]},
    }
    cls: Any = type(f"{name.title().replace('_', '')}Op", (NamedOperation,), members)
    return irdl_op_definition(cls)


def _parse_generic(parser: Parser) -> Operation:
    entries = parser.parse_optional_attr_dict()
    if isinstance(kinds := entries.get("iterator_types"), ArrayAttr):
        entries["iterator_types"] = ArrayAttr(
            IteratorTypeAttr(IteratorType(kind.data)) if isinstance(kind, StringAttr) else kind
            for kind in kinds
        )
    operands = _parse_operands(parser)
    if parser.parse_optional_keyword("attrs"):
        expect(parser, "=")
        entries |= parser.parse_optional_attr_dict()
    return GenericOp.build(
        operands=operands,
        regions=[parser.parse_region()],
        result_types=[parse_results(parser)],
        **split_dictionary(entries, GenericOp),
    )


def _forget_maps(op: Operation) -> None:
    op.attributes.pop(_MEMO, None)


def _count_operands(op: Operation) -> None:
    """xDSL needs to be told that only the last operand of a `map` is an output."""
    op.properties[SEGMENTS] = DenseArrayBase.from_list(i32, [len(op.operands) - 1, 1])


add_verifier(GenericOp, _verify_results)
# `index` may be anywhere in the body of any structured op.
IndexOp.traits = IndexOp.get_irdl_definition().traits = traits_def()

SYNTAX = {
    **{f"linalg.{name}": Syntax(from_generic=_forget_maps) for name in FORMULAS},
    GenericOp.name: Syntax(_parse_generic),
    MapOp.name: Syntax(from_generic=_count_operands, to_generic=drop_segments),
}
DIALECT = extend(
    linalg.Linalg,
    [MapOp, ReduceOp, BroadcastOp, TransposeOp, SoftmaxOp, *map(_define, FORMULAS)],
    [TypeFnAttr, UnaryFnAttr, BinaryFnAttr],
)
