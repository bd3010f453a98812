"""Recognising the loops that count to a fixed bound, which become `scf.for`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeGuard

from gpuopt.frontends.kit.jumps import Exit
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.arithmetic import converted_number
from gpuopt.frontends.opencl.types import Pointer, Scalar, Type, integer

_MIRRORED = str.maketrans("<>", "><")


@dataclass(frozen=True)
class Counting:
    """`counter relation bound`, compared as `type`, and `counter += stride` once in each turn."""

    counter: core.Variable
    relation: str
    bound: core.Expression
    type: Scalar
    stride: int


def assignments(loop: core.Loop) -> Counter[core.Variable]:
    """How often the loop's text gives a value to each variable that is not in memory."""
    nodes = list(core.walk(loop))
    targets = [node.target for node in nodes if isinstance(node, core.Assign | core.Update)]
    declared = (node.variable for node in nodes if isinstance(node, core.Declare))
    targets += [core.Name.of(variable) for variable in declared if variable.constant is None]
    return Counter(filter(None, map(_register_of, targets)))


def _register_of(place: core.Place) -> core.Variable | None:
    """The variable that this is all or part of, unless that is in memory."""
    while isinstance(place, core.Member | core.Swizzle):
        place = place.record if isinstance(place, core.Member) else place.vector
    if isinstance(place, core.Name) and not place.variable.is_in_memory:
        return place.variable
    return None


def counting(
    loop: core.Loop,
    assigned: Counter[core.Variable],
    known: Callable[[core.Expression], float | None],
) -> Counting | None:
    """Of a loop that tests first, and that only its test ends. `known` evaluates a stride."""
    if not (isinstance(test := loop.condition, core.Chain) and len(test.steps) == 1):
        return None
    x, (step,) = test.first, test.steps
    if step.operator not in ("<", "<=", ">", ">=") or not _is_word(type_ := step.left):
        return None
    additions = dict(_additions(loop))
    mirrored = step.operator.translate(_MIRRORED)
    for side, relation, bound in (x, step.operator, step.right), (step.right, mirrored, x):
        counter = _variable(side)
        if counter not in additions or assigned[counter] != 1 or counter.type.size != type_.size:
            continue
        addition = additions[counter]
        if not _is_steady(addition.right, assigned) or _reads_memory(addition.right):
            continue
        amount = (known(addition.right) or 0) * (1 if addition.operator == "+" else -1)
        stride = int(converted_number(amount, integer(type_.bits, signed=True)))
        approaches = stride > 0 if relation[0] == "<" else stride < 0
        may_change = _reads_memory(bound) and any(map(_has_effect, core.walk(loop, calls=True)))
        if approaches and _is_steady(bound, assigned) and not may_change:
            bound = core.Convert(bound.position, type_, bound)
            return Counting(counter, relation, bound, type_, stride)
    return None


def _variable(node: core.Expression) -> core.Variable | None:
    """The integer variable that this is, perhaps with the other sign."""
    if isinstance(node, core.Convert) and _is_word(node.type):
        node = node.operand if node.operand.type.size == node.type.size else node
    return node.variable if isinstance(node, core.Name) and _is_word(node.type) else None


def _is_word(type_: Type) -> TypeGuard[Scalar]:
    return isinstance(type_, Scalar) and not type_.is_float and type_.bits >= 32


def _additions(loop: core.Loop) -> Iterator[tuple[core.Variable, core.Step]]:
    """The integer variables that every turn adds something to, or subtracts something from."""
    pending: list[core.Node] = [loop.step]
    if Exit.CONTINUE not in loop.body.exits:
        pending.append(loop.body)
    while pending:
        match pending.pop():
            case core.Block(items=items) | core.Comma(items=items):
                pending += items
            case core.Evaluate(value=value):
                pending.append(value)
            case core.Update(target=core.Name(variable=variable), step=step):
                if step.operator in ("+", "-") and _is_word(step.left):
                    yield variable, step


def _is_steady(value: core.Expression, assigned: Counter[core.Variable]) -> bool:
    """Whether it has no effect, and names nothing that the loop assigns."""
    return not any(
        _has_effect(node)
        or isinstance(node, core.Assign | core.Update | core.Call)
        or (isinstance(node, core.Name) and assigned[node.variable])
        for node in core.walk(value)
    )


def _reads_memory(value: core.Expression) -> bool:
    return any(isinstance(node, core.Place) and not _register_of(node) for node in core.walk(value))


def _has_effect(node: core.Node) -> bool:
    """Whether it may change memory, or let another item's changes show."""
    match node:
        case core.Assign() | core.Update():
            return _register_of(node.target) is None
        case core.Builtin(overload=overload):
            return not overload.is_pure or any(isinstance(t, Pointer) for t in overload.parameters)
    return isinstance(node, core.Place) and node.qualifiers.volatile
