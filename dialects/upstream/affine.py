"""`affine`: the syntax of `if` and `parallel`, symbols in subscripts, and two more ops."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from gpuopt.dialects.upstream.affine_maps import MapOfValues, print_results_over
from gpuopt.dialects.upstream.definitions import (
    add_verifier,
    allow_properties,
    extend,
    replace_verifier,
)
from gpuopt.dialects.upstream.memref import ATOMIC_KINDS, parse_memref_type
from gpuopt.dialects.upstream.rules import require_operator
from gpuopt.dialects.upstream.syntax import (
    Dictionary,
    Syntax,
    expect,
    parse_body,
    parse_counters,
    parse_indices,
    parse_results,
    print_body,
    print_results,
    write,
)
from gpuopt.dialects.verification import require, require_types


@irdl_op_definition
class MaxOp(IRDLOperation):
    """The greatest result of a map."""

    name = "affine.max"
    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)

    traits = traits_def(Pure())

    def verify_(self) -> None:
        _verify_inputs(self.arguments, self.map.data)
        _require_results(self.map)


@irdl_op_definition
class DelinearizeIndexOp(IRDLOperation):
    """The digits of `linear` in a mixed `basis`, the most significant first."""

    name = "affine.delinearize_index"
    linear = operand_def(IndexType)
    basis = var_operand_def(IndexType)
    res = var_result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$linear `into` ` ` `(` $basis `)` attr-dict `:` type($res)"

    def verify_(self) -> None:
        require(len(self.basis) == len(self.res) > 0, "it has a result for each size in its basis")


def _inputs(space: AffineMap | AffineSet) -> int:
    return space.num_dims + space.num_symbols


def _verify_inputs(operands: Sequence[SSAValue], *spaces: AffineMap | AffineSet) -> None:
    count = sum(map(_inputs, spaces))
    require(len(operands) == count, f"its dimensions and symbols take {count} operands")


def _require_results(*maps: AffineMapAttr) -> None:
    require(all(each.data.results for each in maps), "each of its maps needs a result")


def _parse_inputs(parser: Parser) -> list[SSAValue]:
    """`(%i, %j)[%n]`"""
    dimensions = parse_indices(parser)
    symbols = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
    )
    return [*dimensions, *(symbols or ())]


def _print_inputs(printer: Printer, op: Operation, space: AffineMapAttr | AffineSetAttr) -> None:
    dimensions = space.data.num_dims
    write(printer, " ", space, "(", op.operands[:dimensions], ")")
    if space.data.num_symbols:
        write(printer, "[", op.operands[dimensions:], "]")


def _application(cls: type[affine.ApplyOp | affine.MinOp | MaxOp]) -> Syntax:
    def parse(parser: Parser) -> Operation:
        return cls.build(
            properties={"map": parser.parse_attribute()},
            operands=[_parse_inputs(parser)],
            attributes=parser.parse_optional_attr_dict(),
            result_types=[IndexType()],
        )

    def print_(printer: Printer, op: affine.ApplyOp | affine.MinOp | MaxOp) -> None:
        _print_inputs(printer, op, op.map)
        printer.print_op_attributes(op.attributes)

    return Syntax(parse, print_)


def _access(cls: type[affine.LoadOp | affine.StoreOp]) -> Syntax:
    def parse(parser: Parser) -> Operation:
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        subscripts = MapOfValues(parser)
        parser.parse_comma_separated_list(parser.Delimiter.SQUARE, subscripts.parse_result)
        attributes = parser.parse_optional_attr_dict()
        expect(parser, ":")
        type_ = parse_memref_type(parser)
        element = [type_.element_type]
        stored, loaded = ([], element) if cls is affine.LoadOp else (element, [])
        operands = parser.resolve_operands(names, [*stored, type_], parser.pos)
        return cls.build(
            operands=[*operands, subscripts.operands],
            result_types=loaded,
            properties={"map": AffineMapAttr(subscripts.map)},
            attributes=attributes,
        )

    def print_(printer: Printer, op: affine.LoadOp | affine.StoreOp) -> None:
        write(printer, " ", op.operands[: len(op.operands) - len(op.indices)], "[")
        print_results_over(printer, op.map.data.results, op.map.data.num_dims, op.indices)
        write(printer, "]")
        printer.print_op_attributes(op.attributes)
        write(printer, " : ", op.memref.type)

    return Syntax(parse, print_)


def _verify_access(op: affine.LoadOp | affine.StoreOp) -> None:
    _verify_inputs(op.indices, op.map.data)
    assert isinstance(op.memref.type, MemRefType)
    rank = op.memref.type.get_num_dims()
    require(len(op.map.data.results) == rank, "expected a subscript for each dimension")


def _parse_if(parser: Parser) -> Operation:
    condition, operands = parser.parse_attribute(), _parse_inputs(parser)
    types, regions = parse_results(parser), [parse_body(parser, affine.YieldOp.get), Region()]
    if parser.parse_optional_keyword("else"):
        regions[1] = parse_body(parser, affine.YieldOp.get)
    return affine.IfOp.build(
        operands=[operands],
        result_types=[types],
        regions=regions,
        properties={"condition": condition},
        attributes=parser.parse_optional_attr_dict(),
    )


def _print_if(printer: Printer, op: affine.IfOp) -> None:
    _print_inputs(printer, op, op.condition)
    print_results(printer, op.result_types)
    print_body(printer, op.then_region, terminator=bool(op.res))
    if op.else_region.blocks:
        write(printer, " else")
        print_body(printer, op.else_region, terminator=bool(op.res))
    printer.print_op_attributes(op.attributes)


def _condition_to_attribute(op: Operation, properties: Dictionary, attributes: Dictionary) -> None:
    attributes["condition"] = properties.pop("condition")


def _verify_yields(op: Operation) -> None:
    for block in (block for region in op.regions for block in region.blocks):
        require(isinstance(block.last_op, affine.YieldOp), "it must end in 'affine.yield'")
        assert block.last_op is not None
        require_types("the yielded values", block.last_op.operand_types, op.result_types)


def _verify_for(op: affine.ForOp) -> None:
    _require_results(op.lowerBoundMap, op.upperBoundMap)
    _verify_yields(op)


def _verify_if(op: affine.IfOp) -> None:
    _verify_inputs(op.args, op.condition.data)
    require(bool(op.else_region.blocks) or not op.res, "it has results, so it needs an 'else'")
    _verify_yields(op)


def _parse_bounds(
    parser: Parser, extreme: str
) -> tuple[AffineMapAttr, DenseIntElementsAttr, list[SSAValue]]:
    """`(0, max(%i, %j))`: the map, how many of its results each bound takes, and its operands."""
    bounds = MapOfValues(parser)

    def group() -> int:
        if not parser.parse_optional_keyword(extreme):
            bounds.parse_result()
            return 1
        return len(parser.parse_comma_separated_list(parser.Delimiter.PAREN, bounds.parse_result))

    sizes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, group)
    groups = DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(sizes)]), sizes)
    return AffineMapAttr(bounds.map), groups, bounds.operands


def _print_bounds(
    printer: Printer,
    extreme: str,
    map_: AffineMap,
    groups: DenseIntElementsAttr,
    operands: Sequence[SSAValue],
) -> None:
    def group(ends: tuple[int, int]) -> None:
        results = map_.results[slice(*ends)]
        write(printer, f"{extreme}(" * (len(results) > 1))
        print_results_over(printer, results, map_.num_dims, operands)
        write(printer, ")" * (len(results) > 1))

    with printer.in_parens():
        printer.print_list(pairwise(accumulate(groups.get_values(), initial=0)), group)


def _parse_parallel(parser: Parser) -> Operation:
    def reduction() -> int:
        start = parser.pos
        if (kind := parser.parse_str_literal()) not in ATOMIC_KINDS:
            parser.raise_error(f"there is no reduction '{kind}'", start)
        return ATOMIC_KINDS.index(kind)

    counters = parse_counters(parser)
    expect(parser, "=")
    lower, lower_groups, lower_operands = _parse_bounds(parser, "max")
    expect(parser, "to")
    upper, upper_groups, upper_operands = _parse_bounds(parser, "min")
    steps, reductions = [1] * len(counters), []
    if parser.parse_optional_keyword("step"):
        steps = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_integer)
    if parser.parse_optional_keyword("reduce"):
        reductions = parser.parse_comma_separated_list(parser.Delimiter.PAREN, reduction)
    return affine.ParallelOp.build(
        operands=[lower_operands + upper_operands],
        result_types=[parse_results(parser)],
        regions=[parse_body(parser, affine.YieldOp.get, counters)],
        attributes=parser.parse_optional_attr_dict(),
        properties={
            "lowerBoundsMap": lower,
            "lowerBoundsGroups": lower_groups,
            "upperBoundsMap": upper,
            "upperBoundsGroups": upper_groups,
            "steps": ArrayAttr(IntegerAttr(step, i64) for step in steps),
            "reductions": ArrayAttr(IntegerAttr(kind, i64) for kind in reductions),
        },
    )


def _reductions(op: affine.ParallelOp) -> list[int]:
    kinds = op.properties.get("reductions")
    return [kind.value.data for kind in kinds] if isinstance(kinds, ArrayAttr) else []


def _print_parallel(printer: Printer, op: affine.ParallelOp) -> None:
    lower, upper = op.lowerBoundsMap.data, op.upperBoundsMap.data
    write(printer, " (", op.body.block.args, ") = ")
    _print_bounds(printer, "max", lower, op.lowerBoundsGroups, op.operands[: _inputs(lower)])
    write(printer, " to ")
    _print_bounds(printer, "min", upper, op.upperBoundsGroups, op.operands[_inputs(lower) :])
    if set(steps := [step.value.data for step in op.steps]) - {1}:
        write(printer, " step (", steps, ")")
    if op.res:
        write(printer, " reduce (", [f'"{ATOMIC_KINDS[kind]}"' for kind in _reductions(op)], ")")
    print_results(printer, op.result_types)
    print_body(printer, op.body, terminator=bool(op.res))
    printer.print_op_attributes(op.attributes)


def _verify_parallel(op: affine.ParallelOp) -> None:
    _verify_inputs(op.operands, op.lowerBoundsMap.data, op.upperBoundsMap.data)
    require(all(step.value.data > 0 for step in op.steps), "its steps must be positive")
    require_types("the counters", op.body.block.arg_types, [IndexType()] * len(op.steps))
    for map_, groups in (
        (op.lowerBoundsMap, op.lowerBoundsGroups.get_values()),
        (op.upperBoundsMap, op.upperBoundsGroups.get_values()),
    ):
        fits = len(groups) == len(op.steps) and sum(groups) == len(map_.data.results)
        require(
            fits and all(n > 0 for n in groups),
            "expected a lower and an upper bound for each counter",
        )
    known = [0 <= kind < len(ATOMIC_KINDS) for kind in _reductions(op)]
    require(known == [True] * len(op.res), "expected a reduction for each result")
    for kind, type_ in zip(_reductions(op), op.result_types, strict=True):
        require_operator(ATOMIC_KINDS[kind], type_)
    _verify_yields(op)


allow_properties(affine.ParallelOp, reductions=ArrayAttr[IntegerAttr])
replace_verifier(affine.ParallelOp, _verify_parallel)
add_verifier(affine.ForOp, _verify_for)
add_verifier(affine.MinOp, lambda op: _require_results(op.map))
replace_verifier(affine.IfOp, _verify_if)
replace_verifier(affine.LoadOp, _verify_access)
replace_verifier(affine.StoreOp, _verify_access)

SYNTAX = {
    **{cls.name: _application(cls) for cls in (affine.ApplyOp, affine.MinOp, MaxOp)},
    **{cls.name: _access(cls) for cls in (affine.LoadOp, affine.StoreOp)},
    "affine.if": Syntax(_parse_if, _print_if, to_generic=_condition_to_attribute),
    "affine.parallel": Syntax(_parse_parallel, _print_parallel),
}
DIALECT = extend(affine.Affine, [MaxOp, DelinearizeIndexOp])
