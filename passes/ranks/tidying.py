"""Fewer collectives, and the remarks on what is gathered."""

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, fa, place, text
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import inputs_of
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.ranks.plan import obstacle
from gpuopt.passes.ranks.reach import index_of
from gpuopt.passes.ranks.steps import ARRAY_LOOPS, CONTROL, Steps
from gpuopt.passes.rewriting import (
    contains,
    enclosing,
    erase,
    find,
    move_before,
    remark,
    replace,
    users,
)
from gpuopt.passes.utils.symbols import callee_of

_FURTHEST = 200
"""How many ops ahead a partner is sought, which keeps the search linear."""


def settle_gathers(function: func.FuncOp, steps: Steps) -> None:
    """Drop those with no user. The others wait until they are needed, but never enter a loop."""
    for gather in find(function, place.GatherOp):
        if not gather.result.uses:
            erase(gather)
            continue
        _sink(gather)
        name = f"'{gather.result.name_hint}'" if gather.result.name_hint else "an array"
        user = max(users(gather.result), key=lambda op: not isinstance(op, fa.ExtractOp))
        remark(user, f"{name} is gathered on every rank: {_reason(user, steps)}")


def _sink(gather: place.GatherOp) -> None:
    block, needs = gather.parent, users(gather.result)
    while block is not None:
        tops = set(map(block.find_ancestor_op_in_block, needs))
        first = next(op for op in block.ops if op in tops)
        move_before(first, gather)
        branches = first.regions if isinstance(first, scf.IfOp) else ()
        block = next((r.block for r in branches if all(map(r.is_ancestor, needs))), None)


def _reason(user: Operation, steps: Steps) -> str:
    while outer := enclosing(user, *ARRAY_LOOPS):
        user = outer
    if isinstance(user, ARRAY_LOOPS):
        return f"the loop that uses it {obstacle(user) or 'may read any part for each element'}"
    match user:
        case fa.ExtractOp() | scf.ForOp() | scf.WhileOp():
            return "a sequential loop goes through it"
        case fa.Change():
            return "it is changed element by element"
        case fa.WidthOp():
            return "it is transposed"
        case text.PrintOp():
            return "it is printed"
        case func.CallOp():
            recurses = callee_of(user) in steps.recursive
            return f"it is passed to a {'recursive ' * recurses}function, which runs on every rank"
        case func.ReturnOp():
            return "it is returned whole"
    if is_terminator(type(user)):
        return "it takes the place of an array that is whole"
    return "it is stored in another value"


def merge_exchanges(function: func.FuncOp) -> None:
    """An exchange waits for the next one, if all that needs its results can wait too."""
    for first in find(function, place.ExchangeOp):
        while first.parent is not None and (found := _partner(first)):
            second, delayed = found
            both = Builder.before(second).insert(place.ExchangeOp([*first.values, *second.values]))
            move_before(second, *delayed)
            replace(first, both.results[: len(first.results)])
            replace(second, both.results[len(first.results) :])
            first = both


def _partner(first: place.ExchangeOp) -> tuple[place.ExchangeOp, list[Operation]] | None:
    dependent: set[SSAValue] = set(first.results)
    delayed, op, check_waits = list[Operation](), first.next_op, False
    for _ in range(_FURTHEST):
        if op is None:
            break
        needs_it = not dependent.isdisjoint(inputs_of(op))
        if isinstance(op, place.ExchangeOp) and not needs_it:
            return op, delayed
        if not (all(map(_only_computes, op.walk())) or isinstance(op, place.FetchOp)):
            break
        if needs_it or (check_waits and any(map(_may_rely_on_a_check, op.walk()))):
            dependent.update(op.results)
            delayed.append(op)
            check_waits |= isinstance(op, check.ThatOp) or contains(op, check.ThatOp)
        op = op.next_op
    return None


def _may_rely_on_a_check(op: Operation) -> bool:
    """To end, or to stay in range. A traversal that goes through just its array needs none."""
    if isinstance(op, fa.ExtractOp) and isinstance(loop := op.parent_op(), fa.Traversal):
        length = loop.length.owner
        is_all = isinstance(length, fa.LengthOp) and length.array is op.array
        return not (is_all and op.index is index_of(loop))
    return isinstance(op, (fa.ExtractOp, fa.SliceOp, fa.Change, place.FetchOp, scf.WhileOp))


def _only_computes(op: Operation) -> bool:
    harmless = (*CONTROL, check.ThatOp, place.PeekOp)
    return is_functional(type(op)) or is_terminator(type(op)) or isinstance(op, harmless)
