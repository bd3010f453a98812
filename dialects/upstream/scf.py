"""`scf`: the syntax of `parallel`, the short forms of the other ops, and `forall`."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    TensorType,
    i1,
    i64,
)
from xdsl.dialects.utils import (
    get_dynamic_index_list,
    parse_assignment,
    print_assignment,
    split_dynamic_index_list,
    verify_dynamic_index_list,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoTerminator, RecursiveMemoryEffect

from gpuopt.dialects.upstream.definitions import add_verifier, extend, replace_verifier
from gpuopt.dialects.upstream.syntax import (
    Syntax,
    expect,
    parse_body,
    parse_counters,
    parse_dictionary,
    parse_index,
    parse_indices,
    parse_keyword_dictionary,
    parse_results,
    print_body,
    print_dictionary,
    print_results,
    write,
)
from gpuopt.dialects.verification import require, require_types

Bound = int | SSAValue
_STATIC = ("staticLowerBound", "staticUpperBound", "staticStep")


@irdl_op_definition
class InParallelOp(IRDLOperation):
    """Ends an iteration of `forall`, and holds its writes to the shared tensors."""

    name = "scf.forall.in_parallel"
    body = region_def("single_block")

    traits = traits_def(IsTerminator(), NoTerminator())

    def __init__(self, body: Region | None = None):
        super().__init__(regions=[body if body and body.blocks else Region(Block())])

    @classmethod
    def parse(cls, parser: Parser) -> "InParallelOp":
        op = cls(parser.parse_region())
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        print_body(printer, self.body)
        print_dictionary(printer, self)


@irdl_op_definition
class ForallOp(IRDLOperation):
    """Independent iterations. The block takes the counters, and then the shared tensors."""

    name = "scf.forall"
    lower = var_operand_def(IndexType)
    upper = var_operand_def(IndexType)
    step = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    staticLowerBound = prop_def(DenseArrayBase.constr(i64))
    staticUpperBound = prop_def(DenseArrayBase.constr(i64))
    staticStep = prop_def(DenseArrayBase.constr(i64))
    mapping = opt_prop_def(ArrayAttr)
    res = var_result_def()
    body = region_def("single_block")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())

    def _lists(self) -> list[tuple[Sequence[int], Sequence[SSAValue]]]:
        static = self.staticLowerBound, self.staticUpperBound, self.staticStep
        dynamic = self.lower, self.upper, self.step
        return [(s.get_values(), d) for s, d in zip(static, dynamic, strict=True)]

    def bounds(self) -> list[tuple[Bound, Bound, Bound]]:
        """The start, end and step of each dimension."""
        lower, upper, step = (get_dynamic_index_list(*x, DYNAMIC_INDEX) for x in self._lists())
        return list(zip(lower, upper, step, strict=True))

    def verify_(self) -> None:
        for static, dynamic in self._lists():
            require(len(static) == len(self.staticStep), "its bounds and steps differ in number")
            verify_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)
        expected = [*[IndexType()] * len(self.staticStep), *self.outputs.types]
        require_types("the block's arguments", self.body.block.arg_types, expected)
        require_types("the results", self.result_types, self.outputs.types)
        require(
            isinstance(end := self.body.block.last_op, InParallelOp), "it must end in 'in_parallel'"
        )
        assert end is not None
        for op in end.regions[0].ops:
            is_write = op.name == "tensor.parallel_insert_slice"
            is_shared = is_write and op.operands[1].owner is self.body.block
            require(is_shared, "it may end only by inserting slices into its shared tensors")

    @classmethod
    def parse(cls, parser: Parser) -> "ForallOp":
        counters = parse_counters(parser)
        if parser.parse_optional_keyword("in"):
            lists = [[0] * len(counters), _parse_bounds(parser), [1] * len(counters)]
        else:
            lists = [_parse_bounds(parser, word) for word in ("=", "to", "step")]
        pairs = _parse_assignments(parser) if parser.parse_optional_keyword("shared_outs") else []
        shared, outputs = _resolve(parser, pairs, types := parse_results(parser))
        body = parse_body(parser, InParallelOp, [*counters, *shared])
        dictionaries = parse_dictionary(parser, cls)
        split = [split_dynamic_index_list(bounds, DYNAMIC_INDEX) for bounds in lists]
        for name, (static, _) in zip(_STATIC, split, strict=True):
            dictionaries["properties"][name] = DenseArrayBase.from_list(i64, static)
        operands = [*(dynamic for _, dynamic in split), outputs]
        return cls(operands=operands, result_types=[types], regions=[body], **dictionaries)

    def print(self, printer: Printer) -> None:
        lower, upper, step = (get_dynamic_index_list(*x, DYNAMIC_INDEX) for x in self._lists())
        arguments = self.body.block.args
        write(printer, " (", arguments[: len(step)], ")")
        if set(lower) <= {0} and set(step) <= {1}:
            write(printer, " in (", upper, ")")
        else:
            write(printer, " = (", lower, ") to (", upper, ") step (", step, ")")
        if self.outputs:
            _print_assignments(printer, " shared_outs", arguments[len(step) :], self.outputs)
        print_results(printer, self.result_types)
        print_body(printer, self.body, terminator=bool(self.outputs))
        print_dictionary(printer, self, *_STATIC)


def _parse_bounds(parser: Parser, *before: str) -> Sequence[Bound]:
    def bound() -> Bound:
        number = parser.parse_optional_integer()
        return parse_index(parser) if number is None else number

    expect(parser, *before)
    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, bound)


_Assignments = list[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]


def _parse_assignments(parser: Parser) -> _Assignments:
    found = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parse_assignment(parser)
    )
    return found or []


def _resolve(
    parser: Parser, pairs: _Assignments, types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    operands = parser.resolve_operands([operand for _, operand in pairs], types, parser.pos)
    return [name.resolve(type_) for (name, _), type_ in zip(pairs, types, strict=True)], operands


def _print_assignments(
    printer: Printer, head: str, arguments: Sequence[BlockArgument], values: Sequence[SSAValue]
) -> None:
    write(printer, head)
    with printer.in_parens():
        pairs = zip(arguments, values, strict=True)
        printer.print_list(pairs, lambda pair: print_assignment(printer, *pair))


def _parse_parallel(parser: Parser) -> Operation:
    counters, bounds = parse_counters(parser), []
    for word in ("=", "to", "step"):
        expect(parser, word)
        bounds.append(parse_indices(parser))
    initial = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else []
    values = parser.resolve_operands(initial, parse_results(parser), parser.pos)
    lower, upper, step = bounds
    op = scf.ParallelOp(lower, upper, step, parse_body(parser, scf.ReduceOp, counters), values)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def _print_parallel(printer: Printer, op: scf.ParallelOp) -> None:
    write(printer, " (", op.body.block.args, ") = (", op.lowerBound, ") to (", op.upperBound, ")")
    write(printer, " step (", op.step, ")")
    if op.initVals:
        write(printer, " init (", op.initVals, ")")
    print_results(printer, op.result_types)
    print_body(printer, op.body)
    print_dictionary(printer, op)


def _parse_if(parser: Parser) -> Operation:
    condition, types = parser.parse_operand(i1), parse_results(parser)
    then = parse_body(parser, scf.YieldOp)
    otherwise = parse_body(parser, scf.YieldOp) if parser.parse_optional_keyword("else") else None
    return scf.IfOp(condition, types, then, otherwise, parser.parse_optional_attr_dict())


def _parse_for(parser: Parser) -> Operation:
    counter, bounds = parser.parse_argument(expect_type=False), []
    for word in ("=", "to", "step"):
        expect(parser, word)
        bounds.append(parser.parse_unresolved_operand())
    pairs = _parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else []
    carried, initial = _resolve(parser, pairs, parse_results(parser))
    type_ = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    lower, upper, step = (parser.resolve_operand(bound, type_) for bound in bounds)
    body = parse_body(parser, scf.YieldOp, [counter.resolve(type_), *carried])
    op = scf.ForOp(lower, upper, step, initial, body)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def _parse_while(parser: Parser) -> Operation:
    pairs = _parse_assignments(parser)
    expect(parser, ":")
    type_ = parser.parse_function_type()
    carried, initial = _resolve(parser, pairs, type_.inputs.data)
    before = parser.parse_region(carried)
    expect(parser, "do")
    op = scf.WhileOp(initial, type_.outputs.data, before, parser.parse_region())
    op.attributes |= parse_keyword_dictionary(parser)
    return op


def _print_while(printer: Printer, op: scf.WhileOp) -> None:
    _print_assignments(printer, " ", op.before_region.block.args, op.arguments)
    write(printer, " : ")
    printer.print_function_type(op.operand_types, op.result_types)
    print_body(printer, op.before_region)
    write(printer, " do ")
    printer.print_region(op.after_region)
    print_dictionary(printer, op, keyword=True)


def _parse_switch(parser: Parser) -> Operation:
    value, attributes = parse_index(parser), parser.parse_optional_attr_dict()
    types: Sequence[Attribute] = []
    if parser.parse_optional_punctuation("->"):
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    numbers, regions = [], []
    while parser.parse_optional_keyword("case"):
        numbers.append(parser.parse_integer())
        regions.append(parse_body(parser, scf.YieldOp))
    expect(parser, "default")
    cases, default = DenseArrayBase.from_list(i64, numbers), parse_body(parser, scf.YieldOp)
    return scf.IndexSwitchOp(value, cases, default, regions, types, attributes)


def _parse_execute(parser: Parser) -> Operation:
    op = scf.ExecuteRegionOp(parse_results(parser), parse_body(parser, scf.YieldOp))
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def _print_execute(printer: Printer, op: scf.ExecuteRegionOp) -> None:
    print_results(printer, op.result_types)
    print_body(printer, op.region)
    print_dictionary(printer, op)


def _verify_branches(op: Operation) -> None:
    """xDSL does not compare what they yield with the results."""
    for region in op.regions:
        require(region.blocks or not op.results, "it has results, so each branch needs a body")
        for end in (block.last_op for block in region.blocks):
            if isinstance(end, scf.YieldOp):
                require_types("the yielded values", end.operand_types, op.result_types)


def _verify_while(op: scf.WhileOp) -> None:
    before, after = op.before_region.block, op.after_region.block
    test, again = before.last_op, after.last_op
    ends = isinstance(test, scf.ConditionOp) and isinstance(again, scf.YieldOp)
    require(ends, "its regions must end in 'scf.condition' and 'scf.yield'")
    assert test is not None and again is not None
    require_types("the arguments of the test", before.arg_types, op.operand_types)
    require_types("the values that the test passes on", test.operand_types[1:], op.result_types)
    require_types("the arguments of the body", after.arg_types, op.result_types)
    require_types("the yielded values", again.operand_types, op.operand_types)


replace_verifier(scf.WhileOp, _verify_while)
add_verifier(scf.IfOp, _verify_branches)
add_verifier(scf.ExecuteRegionOp, _verify_branches)

SYNTAX = {
    "scf.parallel": Syntax(_parse_parallel, _print_parallel),
    "scf.if": Syntax(_parse_if),
    "scf.for": Syntax(_parse_for),
    "scf.while": Syntax(_parse_while, _print_while),
    "scf.index_switch": Syntax(_parse_switch),
    "scf.execute_region": Syntax(_parse_execute, _print_execute),
}
DIALECT = extend(scf.Scf, [ForallOp, InParallelOp])
