"""Walking and changing IR. Ops built through `rewrite` take the location of the op they replace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import TypeVar

from xdsl.dialects import arith, scf, ub
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.regions import free_values, nested_ops
from gpuopt.support.errors import CompileError
from gpuopt.support.remarks import add_remark

OpT = TypeVar("OpT", bound=Operation)

CONSTANTS = (arith.ConstantOp, ub.PoisonOp, place.NullOp, place.TableOp)


def find(root: Operation | Region, kind: type[OpT]) -> list[OpT]:
    return [op for op in nested_ops(root) if kind in type(op).__mro__]  # type: ignore[misc]


def contains(root: Operation | Region, *kinds: type[Operation]) -> bool:
    return any(issubclass(kind, kinds) for kind in set(map(type, nested_ops(root))))


def rewrite(
    root: Operation, kind: type[OpT], rule: Callable[[Builder, OpT], Sequence[Value] | None]
) -> None:
    """Replace each op of a kind, inner ones first, by the values that `rule` returns, if any."""
    for op in reversed(find(root, kind)):
        if (values := rule(Builder.before(op), op)) is not None:
            replace(op, unwrap(values))


def replace(op: Operation, values: Sequence[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    erase(op)


def replace_memref(old: SSAValue, new: SSAValue) -> None:
    """Use another `memref`. Windows take its length and memory space, so they are made again."""
    for window in users(old):
        if isinstance(window, place.WindowOp):
            moved = place.WindowOp(new, window.offset, place.element_of(window.result))
            replace_memref(window.result, Builder.before(window).insert(moved).result)
            erase(window)
    old.replace_all_uses_with(new)


def detach(op: Operation) -> Operation:
    assert op.parent is not None
    return op.parent.detach_op(op)


def erase(op: Operation) -> None:
    detach(op).drop_all_references()


def move_before(anchor: Operation, *ops: Operation) -> None:
    assert anchor.parent is not None
    for op in ops:
        anchor.parent.insert_op_before(detach(op), anchor)


@contextmanager
def instead_if(b: Builder, condition: Value, op: Operation, mark: str) -> Iterator[list[SSAValue]]:
    """Let the `with` block stand in for the op if the condition holds. It lists its results.

    The op gets the attribute `mark`, by which a pass can tell that it has been here.
    """
    op.attributes[mark] = UnitAttr()
    then, otherwise = Block(), Block()
    results: list[SSAValue] = []
    with b.inside(then):
        yield results
        b.insert(scf.YieldOp(*results))
    choice = b.insert(scf.IfOp(condition.ssa, op.result_types, Region(then), Region(otherwise)))
    for old, new in zip(op.results, choice.results, strict=True):
        old.replace_all_uses_with(new)
    with b.inside(otherwise):
        b.insert(scf.YieldOp(*b.insert(detach(op)).results))


def splice(region: Region, arguments: Sequence[SSAValue], anchor: Operation) -> list[SSAValue]:
    """Move the ops of a single-block region before `anchor`; return its terminator's operands."""
    for parameter, argument in zip(region.block.args, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *ops, end = region.block.ops
    move_before(anchor, *ops)
    return list(end.operands)


def take_region(op: Operation, region: Region) -> Region:
    """Empty a region of `op` into a new one, which another op can own."""
    assert region.parent is op
    region.move_blocks(taken := Region())
    return taken


def terminator(region: Region) -> Operation:
    end = region.block.last_op
    assert end is not None
    return end


def ops_before(op: Operation) -> list[Operation]:
    """In its block."""
    assert op.parent is not None
    return list(takewhile(lambda other: other is not op, op.parent.ops))


def users(value: SSAValue) -> list[Operation]:
    return list(dict.fromkeys(use.operation for use in value.uses))


def enclosing(op: Operation, *kinds: type[Operation]) -> Operation | None:
    """The nearest op of one of these kinds that contains `op`."""
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, kinds):
        parent = parent.parent_op()
    return parent


def outermost(root: Operation, *kinds: type[OpT]) -> list[OpT]:
    """The ops of these kinds that no other one contains."""
    return [op for kind in kinds for op in find(root, kind) if enclosing(op, *kinds) is None]


def defined_in(value: SSAValue, scope: Operation | Region | Block) -> bool:
    """Whether `value` is defined inside `scope`. An op's own results are not inside it."""
    owner = value.owner
    block = owner if isinstance(owner, Block) else owner.parent
    return block is not None and scope.is_ancestor(block)


def substitute(root: Operation | Region, mapping: Mapping[SSAValue, SSAValue]) -> None:
    """Replace the uses of some values inside `root`."""
    for op in nested_ops(root):
        if any(operand in mapping for operand in op.operands):
            op.operands = [mapping.get(operand, operand) for operand in op.operands]


def isolate(region: Region, first: int = 0) -> list[SSAValue]:
    """Make a region take what it uses from outside as arguments, from position `first` on.

    Constants are copied in instead. Returns the values to pass.
    """
    block = region.block
    captures: list[SSAValue] = []
    mapping: dict[SSAValue, SSAValue] = {}
    for value in free_values(region):
        if isinstance(value.owner, CONSTANTS):
            assert block.first_op is not None
            block.insert_op_before(value.owner.clone(mapping), block.first_op)
        else:
            mapping[value] = block.insert_arg(value.type, first + len(captures))
            mapping[value].name_hint = value.name_hint
            captures.append(value)
    substitute(region, mapping)
    return captures


def remark(op: Operation, message: str) -> None:
    add_remark(position_of(op), message)


def error(op: Operation, message: str) -> CompileError:
    return CompileError(message, position_of(op))


def require_powers_of_two(pass_: ModulePass, *options: str) -> None:
    """Each of these options may also be 0, which leaves it to the pass."""
    for option in options:
        if (n := getattr(pass_, option)) < 0 or n & (n - 1):
            raise CompileError(f"'{option}' of {pass_.name} must be a power of two, not {n}")
