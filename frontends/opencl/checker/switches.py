"""A `switch` as tests. Its value picks the number of a label, and tests of that pick what runs.

Usually every label stands directly in the switch's braces. A run is then the statements from a
label to one that does not fall through, and the switch is a chain of `else if`s, one for each run.

Labels within other statements, as in Duff's device, need a search: each statement is skipped
unless it holds the label that is sought, and passing that label sets the number to 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeAlias

from gpuopt.frontends.kit.jumps import Exit
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.core import Expression, Statement
from gpuopt.frontends.opencl.types import BOOL, INT, Scalar
from gpuopt.support.source import Position

_Arm: TypeAlias = tuple[Expression, Statement]


@dataclass(eq=False)
class Label(Statement):
    """It stands in the typed tree only until its switch is complete."""

    number: int


@dataclass
class Cases:
    """The labels of one switch, which are numbered from 1 in the order of the text."""

    type: Scalar
    numbers: dict[int | float | None, int] = field(default_factory=dict)
    """By their values. That of `default` is None."""


def switch(value: Expression, cases: Cases, body: core.Block) -> Statement:
    at = body.position
    subject, start = _named(value)
    sought, choose = _named(_label_for(subject, cases))
    if sum(isinstance(item, Label) for item in body.items) == len(cases.numbers):
        items = _chain(sought, body, has_default=None in cases.numbers)
    else:
        items = [_search(sought, body)]
    return core.Block(at, [start, choose, core.Breakable(at, core.Block(at, items))])


def _named(value: Expression) -> tuple[core.Place, Statement]:
    variable = core.Variable(value.position, "", value.type)
    return core.Name.of(variable), core.Declare(value.position, variable, value)


def _compare(x: Expression, relation: str, number: int | float) -> Expression:
    at = x.position
    step = core.Step(at, relation, x.type, core.Constant(at, x.type, number), BOOL)
    return core.Chain(at, BOOL, x, [step])


def _label_for(subject: Expression, cases: Cases) -> Expression:
    at, numbers = subject.position, cases.numbers
    arms = [
        (_compare(subject, "==", value), core.Constant(at, INT, number))
        for value, number in numbers.items()
        if value is not None
    ]
    default = core.Constant(at, INT, numbers.get(None, len(numbers) + 1))
    return core.Conditional(at, INT, arms, default)


def _hoisted(items: Sequence[Statement]) -> tuple[list[Statement], list[Statement]]:
    """The declarations apart from the rest, as a variable is still known after a later label."""
    declarations: list[Statement] = []
    rest: list[Statement] = []
    for item in items:
        if not isinstance(item, core.Declare) or item.variable.is_in_memory:
            rest.append(item)
            continue
        declarations.append(replace(item, value=None))
        if item.value is not None:
            at, variable = item.position, item.variable
            assignment = core.Assign(at, variable.type, core.Name.of(variable), item.value)
            rest.append(core.Evaluate(at, assignment))
    return declarations, rest


def _only_if(test: Expression, body: Statement) -> Statement:
    return core.If(body.position, [(test, body)], core.Block(body.position))


# ---- Labels that stand directly in the switch ----


def _chain(sought: Expression, body: core.Block, *, has_default: bool) -> list[Statement]:
    at, (declarations, items) = body.position, _hoisted(body.items)
    arms: list[_Arm] = []
    run: list[Statement] = []
    sections = list(_sections(items, at))
    for number, section in sections:
        reached = _compare(sought, "<=", number)
        if Exit.NEXT in section.exits and section is not sections[-1][1]:
            run.append(_only_if(reached, section))
        else:
            arms.append((reached, _without_last_break(core.Block(at, [*run, section]))))
            run = []
    otherwise = arms.pop()[1] if has_default else core.Block(at)
    return [*declarations, core.If(at, arms, otherwise)]


def _sections(items: Sequence[Statement], at: Position) -> Iterator[tuple[int, core.Block]]:
    """The statements after each row of labels, with the number of the row's last."""
    number = 0
    section: list[Statement] = []
    for item in items:
        if not isinstance(item, Label):
            section.append(item)
            continue
        if number and section:
            yield number, core.Block(at, section)
        number, section = item.number, []
    if number:
        yield number, core.Block(at, section)


def _without_last_break(statement: Statement) -> Statement:
    match statement:
        case core.Jump(exit=Exit.BREAK):
            return core.Block(statement.position)
        case core.Block(items=[*first, last]):
            return core.Block(statement.position, [*first, _without_last_break(last)])
    return statement


# ---- Labels within other statements ----


def _search(sought: core.Place, node: Statement) -> Statement:
    """The statement, run from the label that is sought, or from its start if none is."""
    at, last = node.position, _last_label(node)

    def entering(test: Expression, body: Statement) -> Expression:
        holds_it = _compare(sought, "<=", _last_label(body))
        return core.Conditional(test.position, BOOL, [(_compare(sought, "==", 0), test)], holds_it)

    match node:
        case Label():
            node = core.Evaluate(at, core.Assign(at, INT, sought, core.Constant(at, INT, 0)))
        case core.Block() if last:
            declarations, items = _hoisted(node.items)
            rows = (core.Block(at, [*row]) for _, row in groupby(items, _last_label))
            parts = (row.items[0] if len(row.items) == 1 else row for row in rows)
            node = core.Block(at, [*declarations, *(_search(sought, part) for part in parts)])
        case core.If() if last:
            arms = [(entering(test, body), _search(sought, body)) for test, body in node.arms]
            node = core.If(at, arms, _search(sought, node.otherwise))
        case core.Loop(body=body) if last:
            condition = entering(node.condition, body)
            node = replace(node, condition=condition, body=_search(sought, body))
    return _only_if(_compare(sought, "<=", last), node)


def _last_label(node: Statement) -> int:
    return max((found.number for found in core.walk(node) if isinstance(found, Label)), default=0)
