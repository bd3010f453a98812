"""A `switch` as tests: its value picks the number of a section, and the number picks a run.

A section is the statements after some labels, and a run is sections that fall into each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.core import Exit
from gpuopt.frontends.opencl.types import BOOL, INT
from gpuopt.support.source import Position


@dataclass
class Section:
    cases: list[core.Constant] = field(default_factory=list)
    is_default: bool = False
    items: list[core.Statement] = field(default_factory=list)


def switch(value: core.Expression, sections: Sequence[Section], at: Position) -> core.Statement:
    """The first section is what stands before any label."""
    subject, start = _named(value)
    entry, choose = _named(_entry(subject, sections, at))
    variables = [core.Declare(at, v, None) for v in _hoist_variables(sections)]
    arms: list[tuple[core.Expression, core.Statement]] = []
    run: list[core.Statement] = []
    for number, section in enumerate(sections[1:], 1):
        reached = _compare(entry, "<=", core.Constant(at, INT, number))
        body = core.Block(at, section.items)
        if Exit.NEXT in body.exits and number < len(sections) - 1:
            run.append(core.If(at, [(reached, body)], core.Block(at)))
        else:
            arms.append((reached, _without_last_break(core.Block(at, [*run, body]))))
            run = []
    has_default = any(section.is_default for section in sections)
    otherwise = arms.pop()[1] if has_default else core.Block(at)
    tests = core.Breakable(at, core.If(at, arms, otherwise))
    return core.Block(at, [start, choose, *variables, tests])


def _named(value: core.Expression) -> tuple[core.Expression, core.Statement]:
    at, variable = value.position, core.Variable(value.position, "", value.type)
    return core.Name(at, value.type, variable.qualifiers, variable), core.Declare(
        at, variable, value
    )


def _compare(x: core.Expression, relation: str, y: core.Constant) -> core.Expression:
    return core.Chain(y.position, BOOL, x, [core.Step(y.position, relation, x.type, y, BOOL)])


def _entry(subject: core.Expression, sections: Sequence[Section], at: Position) -> core.Expression:
    arms = [
        (_compare(subject, "==", case), core.Constant(at, INT, number))
        for number, section in enumerate(sections)
        for case in section.cases
    ]
    default = next((n for n, section in enumerate(sections) if section.is_default), len(sections))
    return core.Conditional(at, INT, arms, core.Constant(at, INT, default))


def _hoist_variables(sections: Sequence[Section]) -> list[core.Variable]:
    """Later sections see the variables of earlier ones, so their declarations only assign."""
    found = []
    for section in sections:
        for number, item in enumerate(section.items):
            if isinstance(item, core.Declare) and not item.variable.is_in_memory:
                at, variable = item.position, item.variable
                found.append(variable)
                section.items[number] = core.Block(at)
                if item.value is not None:
                    target = core.Name(at, variable.type, variable.qualifiers, variable)
                    assignment = core.Assign(at, variable.type, target, item.value)
                    section.items[number] = core.Evaluate(at, assignment)
    return found


def _without_last_break(statement: core.Statement) -> core.Statement:
    match statement:
        case core.Jump(exit=Exit.BREAK):
            return core.Block(statement.position)
        case core.Block(items=[*first, last]):
            return core.Block(statement.position, [*first, _without_last_break(last)])
    return statement
