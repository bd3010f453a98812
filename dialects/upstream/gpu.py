"""`gpu`: the custom syntax, of which xDSL has none, and the ops and attributes that it lacks."""

from collections.abc import Sequence
from typing import Any, ClassVar

from xdsl.dialects import gpu
from xdsl.dialects.builtin import (
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    i1,
    i32,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from gpuopt.dialects.upstream import gpu_launches
from gpuopt.dialects.upstream.definitions import (
    add_verifier,
    allow_properties,
    extend,
    replace_verifier,
)
from gpuopt.dialects.upstream.gpu_launches import ModuleEndOp, parse_async, print_async
from gpuopt.dialects.upstream.keywords import BareKeyword, Keyword
from gpuopt.dialects.upstream.rules import require_operator
from gpuopt.dialects.upstream.syntax import (
    SEGMENTS,
    Syntax,
    declarative,
    drop_segments,
    expect,
    parse_index,
    parse_indices,
    print_dictionary,
    write,
)
from gpuopt.dialects.verification import require, require_types

AllReduceOp = gpu.AllReduceOp


@irdl_attr_definition
class AddressSpaceAttr(Keyword):
    name = "gpu.address_space"
    WORDS = ("global", "workgroup", "private")


@irdl_attr_definition
class ReductionAttr(BareKeyword):
    name = "gpu.all_reduce_op"
    WORDS = (
        *("add", "mul", "minui", "minsi", "minnumf", "maxui", "maxsi", "maxnumf"),
        *("and", "or", "xor", "minimumf", "maximumf"),
    )


@irdl_attr_definition
class ShuffleModeAttr(BareKeyword):
    name = "gpu.shuffle_mode"
    WORDS = ("xor", "up", "down", "idx")


def _mapping(level: str) -> type[Attribute]:
    """Such as `#gpu.thread<x>`, which says where a dimension of an `scf.forall` should run."""
    words = ("x", "y", "z", *(f"linear_dim_{number}" for number in range(10)))
    members = {"name": f"gpu.{level}", "WORDS": words}
    return irdl_attr_definition(type(f"{level.title()}MappingAttr", (Keyword,), members))


@irdl_op_definition
class ShuffleOp(IRDLOperation):
    """The `value` of another of the first `width` lanes, and whether there is such a lane."""

    name = "gpu.shuffle"
    T: ClassVar = VarConstraint("T", AnyAttr())
    value = operand_def(T)
    offset = operand_def(i32)
    width = operand_def(i32)
    mode = prop_def(ShuffleModeAttr)
    result = result_def(T)
    valid = result_def(i1)

    assembly_format = "$mode $value `,` $offset `,` $width attr-dict `:` type($value)"


@irdl_op_definition
class SubgroupReduceOp(IRDLOperation):
    """Combines the values of a subgroup's lanes, and gives each of them the result."""

    name = "gpu.subgroup_reduce"
    T: ClassVar = VarConstraint("T", AnyAttr())
    value = operand_def(T)
    op = prop_def(ReductionAttr)
    uniform = opt_prop_def(UnitAttr)
    result = result_def(T)

    assembly_format = (
        "$op $value (`uniform` $uniform^)? attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        require_operator(self.op.data, self.value.type)


@irdl_op_definition
class PrintfOp(IRDLOperation):
    """As C's `printf`."""

    name = "gpu.printf"
    format = prop_def(StringAttr)
    args = var_operand_def()

    assembly_format = "$format attr-dict ($args^ `:` type($args))?"


@irdl_op_definition
class MemsetOp(IRDLOperation):
    """Sets every element."""

    name = "gpu.memset"
    T: ClassVar = VarConstraint("T", AnyAttr())
    asyncDependencies = var_operand_def(gpu.AsyncTokenType)
    dst = operand_def(MemRefType.constr(T))
    value = operand_def(T)
    asyncToken = opt_result_def(gpu.AsyncTokenType)


@irdl_op_definition
class DynamicSharedMemoryOp(IRDLOperation):
    """The bytes that the launch's `dynamic_shared_memory_size` asked for."""

    name = "gpu.dynamic_shared_memory"
    result = result_def(MemRefType)

    assembly_format = "attr-dict `:` type($result)"


def _asynchronous(cls: type[IRDLOperation], count: int) -> Syntax:
    """`async [%t] %a, %b : type, type`, with `count` operands besides the tokens."""

    def parse(parser: Parser) -> Operation:
        awaited, token = parse_async(parser)
        names, types = [], []
        if count:
            names = parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser.parse_unresolved_operand
            )
        attributes = parser.parse_optional_attr_dict()
        if count:
            expect(parser, ":")
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands = parser.resolve_operands(names, types, parser.pos)
        return cls.build(operands=[awaited, *operands], result_types=[token], attributes=attributes)

    def print_(printer: Printer, op: Operation) -> None:
        print_async(printer, op)
        operands = op.operands[len(op.operands) - count :]
        write(printer, " " * bool(count), operands)
        print_dictionary(printer, op)
        write(printer, " : " * bool(count), [operand.type for operand in operands])

    def count_operands(op: Operation) -> None:
        if SEGMENTS in cls.get_irdl_definition().attributes:
            sizes = [len(op.operands) - count, *[1] * count]
            op.attributes[SEGMENTS] = DenseArrayBase.from_list(i32, sizes)

    return Syntax(parse, print_, from_generic=count_operands, to_generic=drop_segments)


def _parse_alloc(parser: Parser) -> Operation:
    awaited, token = parse_async(parser)
    shared, sizes = parser.parse_optional_keyword("host_shared"), parse_indices(parser)
    symbols = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_index(parser)
    )
    attributes = parser.parse_optional_attr_dict()
    expect(parser, ":")
    return gpu.AllocOp.build(
        operands=[awaited, sizes, symbols or []],
        result_types=[parser.parse_type(), token],
        properties={"hostShared": UnitAttr() if shared else None},
        attributes=attributes,
    )


def _print_alloc(printer: Printer, op: gpu.AllocOp) -> None:
    print_async(printer, op)
    write(printer, " host_shared" * (op.hostShared is not None), " (", op.dynamicSizes, ")")
    if op.symbolOperands:
        write(printer, "[", op.symbolOperands, "]")
    print_dictionary(printer, op, "hostShared")
    write(printer, " : ", op.result.type)


def _parse_all_reduce(parser: Parser) -> Operation:
    kind = parser.parse_optional_keyword_in(ReductionAttr.WORDS)
    operand, uniform = parser.parse_unresolved_operand(), parser.parse_optional_keyword("uniform")
    body, attributes = parser.parse_region(), parser.parse_optional_attr_dict()
    expect(parser, ":")
    type_ = parser.parse_function_type()
    return AllReduceOp.build(
        operands=parser.resolve_operands([operand], type_.inputs.data, parser.pos),
        result_types=type_.outputs.data,
        regions=[body],
        attributes=attributes,
        properties={
            "op": ReductionAttr(kind) if kind else None,
            "uniform": UnitAttr() if uniform else None,
        },
    )


def _print_all_reduce(printer: Printer, op: gpu.AllReduceOp) -> None:
    write(printer, f" {op.op.data} " if op.op is not None else " ", op.operand)
    write(printer, " uniform " if op.uniform is not None else " ")
    printer.print_region(op.body)
    printer.print_op_attributes(op.attributes)
    write(printer, " : (", op.operand.type, ") -> ", op.result.type)


def _verify_all_reduce(op: gpu.AllReduceOp) -> None:
    if op.op is not None:
        require_operator(op.op.data, op.operand.type)


def _verify_copy(op: gpu.MemcpyOp) -> None:
    """Unlike xDSL, MLIR copies between address spaces."""
    source, destination = op.src.type, op.dst.type
    assert isinstance(source, MemRefType) and isinstance(destination, MemRefType)
    require_types("the source's elements", [source.element_type], [destination.element_type])
    same = source.get_num_dims() == destination.get_num_dims()
    require(same, "the source and the destination differ in their ranks")


def _queries(classes: Sequence[Any], before: str, after: str = "") -> dict[str, Syntax]:
    """The ops that give an id or a size, and may say that it lies below some bound."""
    for cls in classes:
        allow_properties(cls, upper_bound=IntegerAttr[IndexType])
    text = f"{before} (`upper_bound` $upper_bound^)? attr-dict {after}"
    return {cls.name: declarative(cls, text) for cls in classes}


allow_properties(AllReduceOp, op=ReductionAttr | gpu.AllReduceOpAttr)
add_verifier(AllReduceOp, _verify_all_reduce)
replace_verifier(gpu.MemcpyOp, _verify_copy)

_ALONG_AXIS = (gpu.ThreadIdOp, gpu.BlockIdOp, gpu.BlockDimOp, gpu.GridDimOp, gpu.GlobalIdOp)
_OF_SUBGROUPS = (gpu.SubgroupIdOp, gpu.SubgroupSizeOp, gpu.NumSubgroupsOp)
_FORMATS: dict[type[IRDLOperation], str] = {
    gpu.BarrierOp: "attr-dict",
    gpu.TerminatorOp: "attr-dict",
    gpu.ReturnOp: "attr-dict ($args^ `:` type($args))?",
    gpu.YieldOp: "attr-dict ($values^ `:` type($values))?",
    gpu.HostRegisterOp: "$value attr-dict `:` type($value)",
    gpu.HostUnregisterOp: "$value attr-dict `:` type($value)",
    gpu.SetDefaultDeviceOp: "attr-dict $devIndex",
}
SYNTAX = {
    **gpu_launches.SYNTAX,
    **{cls.name: declarative(cls, text) for cls, text in _FORMATS.items()},
    **_queries(_ALONG_AXIS, "$dimension"),
    **_queries([gpu.LaneIdOp], ""),
    **_queries(_OF_SUBGROUPS, "", "`:` type($result)"),
    "gpu.wait": _asynchronous(gpu.WaitOp, 0),
    "gpu.dealloc": _asynchronous(gpu.DeallocOp, 1),
    "gpu.memcpy": _asynchronous(gpu.MemcpyOp, 2),
    "gpu.memset": _asynchronous(MemsetOp, 2),
    "gpu.alloc": Syntax(_parse_alloc, _print_alloc),
    "gpu.all_reduce": Syntax(_parse_all_reduce, _print_all_reduce),
}
DIALECT = extend(
    gpu.GPU,
    [ShuffleOp, SubgroupReduceOp, PrintfOp, MemsetOp, DynamicSharedMemoryOp, ModuleEndOp],
    [
        *(AddressSpaceAttr, ReductionAttr, ShuffleModeAttr),
        *map(_mapping, ("block", "warpgroup", "warp", "thread")),
    ],
)
