from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.memory.row_changes import is_array
from gpuopt.passes.rewriting import enclosing, find, replace
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions

MOST_COPIES = 3
"""Of code that is long, and has much to do besides being called."""


@dataclass(frozen=True)
class OutlineChanges(ModulePass):
    """Make one function of each change that moves whole rows or arrays, if it occurs often.

    Each takes hundreds of instructions, which would be most of the time of a compilation.

        %b = fa.extend %a, %x  %c = fa.extend %b, %y ...

    becomes

        %b = func.call @extend(%a, %x)  %c = func.call @extend(%b, %y) ...
    """

    name = "outline-changes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _append_rows(op)
        alike: dict[tuple[str, tuple[Attribute, ...]], list[fa.Change]] = defaultdict(list)
        for change in filter(_is_long, find(op, fa.Change)):
            alike[change.name, tuple(change.operand_types)].append(change)
        functions = Functions(op)
        for changes in alike.values():
            if len(changes) > MOST_COPIES:
                name = _define(functions, changes[0])
                for change in changes:
                    call = func.CallOp(name, change.operands, change.result_types)
                    replace(change, Builder.before(change).insert(call).results)


def _append_rows(module: ModuleOp) -> None:
    """A ragged literal is built a row at a time in any case."""
    ragged = [op for op in find(module, fa.LiteralOp) if _is_ragged(op) and _is_on_host(op)]
    rows = Counter(row.type for op in ragged for row in op.elements)
    for op in ragged:
        if rows[type_ := op.elements[0].type] > MOST_COPIES:
            b = Builder.before(op)
            replace(op, [reduce(b.append, b.values(op.elements), b.array([], type_)).ssa])


def _is_ragged(op: object) -> bool:
    """Whether it is a literal whose rows are not plainly of one shape."""
    if not (isinstance(op, fa.LiteralOp) and op.elements and is_array(op.elements[0])):
        return False
    ranges = Ranges()
    lengths = {r if r.least == r.most else row for row in op.elements for r in [ranges.of(row)]}
    return len(lengths) > 1 or any(_is_ragged(row.owner) for row in op.elements)


def _is_on_host(op: Operation) -> bool:
    return enclosing(op, fa.Traversal, fa.ForAllOp) is None and not wants_device(op)


def _is_long(change: fa.Change) -> bool:
    adds_to_rows = isinstance(change, fa.AppendOp) and fa.rank_and_leaf(change.array.type)[0] > 1
    copies = len(change.operands) > 1 and is_array(change.operands[-1])
    return (adds_to_rows or copies) and _is_on_host(change)


def _define(functions: Functions, change: Operation) -> str:
    b, name = Builder.before(change), functions.fresh_name(change.name.removeprefix("fa."))

    def body(*given: Value) -> Sequence[Value]:
        return b.emit_all(change.create(operands=unwrap(given), result_types=change.result_types))

    region = b.region(change.operand_types, body, func.ReturnOp)
    functions.add(name, region, change.result_types, change)
    return name
