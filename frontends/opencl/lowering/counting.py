"""Recognising the loops that count to a fixed bound, which become `scf.for`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.arithmetic import converted_number
from gpuopt.frontends.opencl.core import Exit
from gpuopt.frontends.opencl.types import Pointer, Scalar, integer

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
    """How often the loop's text assigns each variable that is not in memory."""
    targets = (n.target for n in core.walk(loop) if isinstance(n, core.Assign | core.Update))
    return Counter(filter(None, map(_register_of, targets)))


def _register_of(place: core.Place) -> core.Variable | None:
    """The variable that this is all or part of, unless that is in memory."""
    while isinstance(place, core.Member | core.Swizzle):
        place = place.record if isinstance(place, core.Member) else place.vector
    if isinstance(place, core.Name) and not place.variable.is_in_memory:
        return place.variable
    return None


def counting(loop: core.Loop, assigned: Counter[core.Variable]) -> Counting | None:
    """Of a loop that tests first, and that only its test ends."""
    match loop.condition:
        case core.Chain(
            first=x, steps=[core.Step(operator=relation, left=Scalar() as type_, right=y)]
        ):
            if type_.is_float or relation not in ("<", "<=", ">", ">="):
                return None
        case _:
            return None
    strides = dict(_strides(loop))
    for side, test, bound in (x, relation, y), (y, relation.translate(_MIRRORED), x):
        counter = _variable(side)
        if counter not in strides or assigned[counter] != 1 or counter.type.size != type_.size:
            continue
        stride = strides[counter]
        if stride and (stride > 0) == (test[0] == "<") and _is_invariant(bound, loop, assigned):
            return Counting(
                counter, test, core.Convert(bound.position, type_, bound), type_, stride
            )
    return None


def _variable(node: core.Expression) -> core.Variable | None:
    """The integer variable that this is, perhaps with the other sign."""
    if isinstance(node, core.Convert) and _is_word(node.type):
        node = node.operand if node.operand.type.size == node.type.size else node
    return node.variable if isinstance(node, core.Name) and _is_word(node.type) else None


def _is_word(type_: object) -> bool:
    return isinstance(type_, Scalar) and not type_.is_float and type_.bits >= 32


def _strides(loop: core.Loop) -> Iterator[tuple[core.Variable, int]]:
    """The constants that are added to variables in every turn."""
    pending: list[core.Node] = [loop.step]
    if Exit.CONTINUE not in loop.body.exits:
        pending.append(loop.body)
    while pending:
        match pending.pop():
            case core.Block(items=items) | core.Comma(items=items):
                pending += items
            case core.Evaluate(value=value):
                pending.append(value)
            case core.Update(target=core.Name() as target, step=step):
                yield from _stride(target.variable, step)
            case core.Assign(
                target=core.Name() as target, value=core.Chain(first=first, steps=[step])
            ):
                if _variable(first) is target.variable:
                    yield from _stride(target.variable, step)


def _stride(variable: core.Variable, step: core.Step) -> Iterator[tuple[core.Variable, int]]:
    is_constant = isinstance(step.right, core.Constant) and step.operator in ("+", "-")
    if is_constant and _is_word(step.left) and _is_word(variable.type):
        assert isinstance(step.right, core.Constant)
        amount = step.right.value if step.operator == "+" else -step.right.value
        yield variable, int(converted_number(amount, integer(8 * variable.type.size, signed=True)))


def _is_invariant(
    bound: core.Expression, loop: core.Loop, assigned: Counter[core.Variable]
) -> bool:
    reads_memory = False
    for node in core.walk(bound):
        if _has_effect(node) or isinstance(node, core.Assign | core.Update | core.Call):
            return False
        if isinstance(node, core.Name) and assigned[node.variable]:
            return False
        if isinstance(node, core.Place) and _register_of(node) is None:
            reads_memory |= not (isinstance(node, core.Name) and node.variable.constant)
    return not (reads_memory and any(map(_has_effect, core.walk(loop, calls=True))))


def _has_effect(node: core.Node) -> bool:
    """Whether it may change memory, or let another item's changes show."""
    match node:
        case core.Assign() | core.Update():
            return _register_of(node.target) is None
        case core.Builtin(overload=overload):
            return not overload.is_pure or any(isinstance(t, Pointer) for t in overload.parameters)
    return isinstance(node, core.Place) and node.qualifiers.volatile
