"""The syntax of kernels and their launches: `gpu.launch`, `launch_func`, `func` and `module`."""

from collections.abc import Sequence

from xdsl.dialects import gpu
from xdsl.dialects.builtin import (
    DenseArrayBase,
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    SymbolRefAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import HasParent

from gpuopt.dialects.upstream.definitions import allow_properties, replace_verifier
from gpuopt.dialects.upstream.syntax import (
    Dictionary,
    Syntax,
    expect,
    parse_arguments,
    parse_counters,
    parse_index,
    parse_keyword_dictionary,
    parse_results,
    print_body,
    print_dictionary,
    print_results,
    split_dictionary,
    write,
)
from gpuopt.dialects.verification import require, require_types

WORKGROUP = "workgroup_attributions"
"""How many of the block's arguments after the usual ones are shared. The rest are private."""
_KERNEL = "gpu.kernel"
_GROUP_SIZES = ("known_block_size", "known_grid_size")


@irdl_op_definition
class ModuleEndOp(IRDLOperation):
    """Ends a `gpu.module` in MLIR 19's generic form. It exists only in text."""

    name = "gpu.module_end"

    traits = traits_def(HasParent(gpu.ModuleOp))
    assembly_format = "attr-dict"


def parse_async(parser: Parser) -> tuple[list[SSAValue], list[Attribute]]:
    """`async [%t]`: the tokens to wait for, and the type of the token that results, if one does."""
    token = gpu.AsyncTokenType()
    results: list[Attribute] = [token] if parser.parse_optional_keyword("async") else []
    awaited: list[SSAValue] | None = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(token)
    )
    return awaited or [], results


def print_async(printer: Printer, op: Operation) -> None:
    if gpu.AsyncTokenType() in op.result_types:
        write(printer, " async")
    if awaited := getattr(op, "asyncDependencies"):  # noqa: B009
        write(printer, " [", awaited, "]")


def _parse_attributions(parser: Parser) -> tuple[list[Parser.Argument], Dictionary]:
    shared, private = (
        parse_arguments(parser) if parser.parse_optional_keyword(keyword) else []
        for keyword in ("workgroup", "private")
    )
    return shared + private, {WORKGROUP: IntegerAttr(len(shared), i64)} if shared else {}


def _shared_count(op: Operation) -> int:
    count = op.attributes.get(WORKGROUP)
    return count.value.data if isinstance(count, IntegerAttr) else 0


def _print_arguments(printer: Printer, head: str, arguments: Sequence[BlockArgument]) -> None:
    write(printer, head)
    with printer.in_parens():
        printer.print_list(arguments, printer.print_block_argument)


def _print_attributions(printer: Printer, op: Operation, extra: Sequence[BlockArgument]) -> None:
    count = _shared_count(op)
    for head, arguments in ((" workgroup", extra[:count]), (" private", extra[count:])):
        if arguments:
            _print_arguments(printer, head, arguments)


def _verify_arguments(op: gpu.LaunchOp | gpu.FuncOp, usual: Sequence[Attribute]) -> None:
    require(bool(op.body.blocks), "it needs a body")
    types = op.body.blocks[0].arg_types
    require_types("the block's arguments", types[: len(usual)], usual)
    extra = types[len(usual) :]
    fits = 0 <= _shared_count(op) <= len(extra) and all(isinstance(t, MemRefType) for t in extra)
    require(fits, "the block's other arguments must be its workgroup and private memrefs")


def _parse_shared_size(parser: Parser) -> SSAValue | None:
    given = parser.parse_optional_keyword("dynamic_shared_memory_size")
    return parser.parse_operand(i32) if given else None


def _print_shared_size(printer: Printer, op: gpu.LaunchOp | gpu.LaunchFuncOp) -> None:
    if op.dynamicSharedMemorySize is not None:
        write(printer, " dynamic_shared_memory_size ", op.dynamicSharedMemorySize)


def _sizes(op: gpu.LaunchOp | gpu.LaunchFuncOp) -> tuple[list[SSAValue], list[SSAValue]]:
    grid: list[SSAValue] = [op.gridSizeX, op.gridSizeY, op.gridSizeZ]
    return grid, [op.blockSizeX, op.blockSizeY, op.blockSizeZ]


def _has_no_clusters(op: gpu.LaunchOp | gpu.LaunchFuncOp) -> bool:
    return op.clusterSizeX is None and getattr(op, "asyncObject", None) is None


def _refuse_clusters(parser: Parser) -> None:
    start = parser.pos
    if parser.parse_optional_keyword("clusters"):
        parser.raise_error("clusters of blocks are not supported", start)


def _parse_level(
    parser: Parser, keyword: str
) -> tuple[list[Parser.Argument], list[Parser.Argument], list[SSAValue]]:
    """`blocks(%x, %y, %z) in (%sx = %a, %sy = %b, %sz = %c)`: ids, names of sizes, and sizes."""

    def size() -> tuple[Parser.Argument, SSAValue]:
        name = parser.parse_argument(expect_type=False).resolve(IndexType())
        expect(parser, "=")
        return name, parse_index(parser)

    start = parser.pos
    expect(parser, keyword)
    ids = parse_counters(parser)
    expect(parser, "in")
    sizes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, size)
    if not len(ids) == len(sizes) == 3:
        parser.raise_error(f"expected three dimensions of {keyword}", start)
    return ids, [name for name, _ in sizes], [value for _, value in sizes]


def _parse_launch(parser: Parser) -> Operation:
    awaited, token = parse_async(parser)
    _refuse_clusters(parser)
    block_ids, grid_names, grid = _parse_level(parser, "blocks")
    thread_ids, group_names, group = _parse_level(parser, "threads")
    shared_size = _parse_shared_size(parser)
    extra, attributes = _parse_attributions(parser)
    body = parser.parse_region([*block_ids, *thread_ids, *grid_names, *group_names, *extra])
    op = gpu.LaunchOp(body, grid, group, [], bool(token), awaited, shared_size)
    op.attributes |= attributes | parser.parse_optional_attr_dict()
    return op


def _print_launch(printer: Printer, op: gpu.LaunchOp) -> None:
    arguments = op.body.blocks[0].args
    print_async(printer, op)
    for keyword, start, sizes in zip(("blocks", "threads"), (0, 3), _sizes(op), strict=True):
        write(printer, f" {keyword}(", arguments[start : start + 3], ") in ")
        with printer.in_parens():
            pairs = zip(arguments[start + 6 : start + 9], sizes, strict=True)
            printer.print_list(pairs, lambda pair: write(printer, pair[0], " = ", pair[1]))
    _print_shared_size(printer, op)
    _print_attributions(printer, op, arguments[12:])
    print_body(printer, op.body)
    print_dictionary(printer, op, WORKGROUP)


def _verify_launch(op: gpu.LaunchOp) -> None:
    require(_has_no_clusters(op), "has clusters of blocks, which are not supported")
    _verify_arguments(op, [IndexType()] * 12)


def _parse_launch_func(parser: Parser) -> Operation:
    def argument() -> SSAValue:
        name = parser.parse_unresolved_operand()
        expect(parser, ":")
        return parser.resolve_operand(name, parser.parse_type())

    awaited, token = parse_async(parser)
    if not isinstance(kernel := parser.parse_attribute(), SymbolRefAttr):
        parser.raise_error("expected the name of a kernel")
    _refuse_clusters(parser)
    levels: list[list[UnresolvedOperand]] = []
    for keyword in ("blocks", "threads"):
        expect(parser, keyword, "in")
        levels.append(parser.parse_op_args_list())
    type_ = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    grid, group = (parser.resolve_operands(level, [type_] * 3, parser.pos) for level in levels)
    shared_size, arguments = _parse_shared_size(parser), []
    if parser.parse_optional_keyword("args"):
        arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)
    op = gpu.LaunchFuncOp(kernel, grid, group, None, arguments, bool(token), awaited, shared_size)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def _print_launch_func(printer: Printer, op: gpu.LaunchFuncOp) -> None:
    grid, group = _sizes(op)
    print_async(printer, op)
    write(printer, " ", op.kernel, " blocks in (", grid, ") threads in (", group, ")")
    if grid[0].type != IndexType():
        write(printer, " : ", grid[0].type)
    _print_shared_size(printer, op)
    if op.kernelOperands:
        write(printer, " args(")
        printer.print_list(op.kernelOperands, lambda x: write(printer, x, " : ", x.type))
        write(printer, ")")
    print_dictionary(printer, op, "kernel")


def _parse_func(parser: Parser) -> Operation:
    name, arguments = parser.parse_symbol_name(), parse_arguments(parser)
    type_ = FunctionType.from_lists([each.type for each in arguments], parse_results(parser))
    extra, entries = _parse_attributions(parser)
    if parser.parse_optional_keyword("kernel"):
        entries["kernel"] = UnitAttr()
    entries |= {"sym_name": name, "function_type": type_} | parse_keyword_dictionary(parser)
    body = parser.parse_region(arguments + extra)
    return gpu.FuncOp.create(regions=[body], **split_dictionary(entries, gpu.FuncOp))


def _print_func(printer: Printer, op: gpu.FuncOp) -> None:
    arguments, count = op.body.blocks[0].args, len(op.function_type.inputs)
    write(printer, " ")
    printer.print_symbol_name(op.sym_name)
    _print_arguments(printer, "", arguments[:count])
    print_results(printer, op.function_type.outputs.data)
    _print_attributions(printer, op, arguments[count:])
    write(printer, " kernel" * (op.kernel is not None))
    print_dictionary(printer, op, "sym_name", "function_type", "kernel", WORKGROUP, keyword=True)
    print_body(printer, op.body)


def _verify_func(op: gpu.FuncOp) -> None:
    _verify_arguments(op, op.function_type.inputs.data)
    require(op.kernel is None or not op.function_type.outputs.data, "a kernel has no results")
    for end in (block.last_op for block in op.body.blocks):
        if isinstance(end, gpu.ReturnOp):
            require_types("the returned values", end.operand_types, op.function_type.outputs)


def _kernel_to_property(op: gpu.FuncOp) -> None:
    if _KERNEL in op.attributes:
        op.properties["kernel"] = op.attributes.pop(_KERNEL)


def _kernel_to_attribute(op: gpu.FuncOp, properties: Dictionary, attributes: Dictionary) -> None:
    if "kernel" in properties:
        attributes[_KERNEL] = properties.pop("kernel")


def _parse_module(parser: Parser) -> Operation:
    name, start = parser.parse_symbol_name(), parser.pos
    if parser.parse_optional_punctuation("["):
        parser.raise_error("a 'gpu.module' with targets is not supported", start)
    attributes = parse_keyword_dictionary(parser)
    op = gpu.ModuleOp.create(
        properties={"sym_name": name}, attributes=attributes, regions=[parser.parse_region()]
    )
    _drop_end(op)
    return op


def _print_module(printer: Printer, op: gpu.ModuleOp) -> None:
    write(printer, " ")
    printer.print_symbol_name(op.sym_name)
    print_dictionary(printer, op, "sym_name", keyword=True)
    print_body(printer, op.body)


def _drop_end(op: gpu.ModuleOp) -> None:
    if not op.body.blocks:
        op.body.add_block(Block())
    if isinstance(last := op.body.blocks[-1].last_op, ModuleEndOp):
        op.body.blocks[-1].erase_op(last)


allow_properties(gpu.FuncOp, **dict.fromkeys(_GROUP_SIZES, DenseArrayBase.constr(i32)))
replace_verifier(gpu.FuncOp, _verify_func)
replace_verifier(gpu.LaunchOp, _verify_launch)

SYNTAX = {
    "gpu.launch": Syntax(_parse_launch, _print_launch, _has_no_clusters),
    "gpu.launch_func": Syntax(_parse_launch_func, _print_launch_func, _has_no_clusters),
    "gpu.func": Syntax(
        _parse_func, _print_func, from_generic=_kernel_to_property, to_generic=_kernel_to_attribute
    ),
    "gpu.module": Syntax(_parse_module, _print_module, from_generic=_drop_end),
}
