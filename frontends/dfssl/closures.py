"""The variables that a call starts with: its arguments, and those that its function captures."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, Signature

from gpuopt.frontends.dfssl.definitions import Function, by_name, record
from gpuopt.frontends.dfssl.flow import Variables
from gpuopt.frontends.dfssl.values import Items, Record, Staged, Table, Text


def close(value: Staged, variables: Mapping[str, Staged]) -> Staged:
    """Gives each open function in it the variables that it needs, as they are now."""

    def closed(part: Staged) -> Staged | None:
        if not isinstance(part, Function):
            return None
        if part.scope is not None:
            return part
        defaults = close(part.defaults, variables)
        assert isinstance(defaults, Record)
        return replace(part, defaults=defaults, scope=_scope(part, variables))

    return value.transformed(closed)


def _scope(function: Function, variables: Mapping[str, Staged]) -> Record:
    names = needed(function, variables) & variables.keys()
    return record({name: variables[name] for name in sorted(names)})


def needed(value: Staged, variables: Mapping[str, Staged]) -> set[str]:
    """The names that its open functions read, themselves or through others."""
    found: set[str] = set()
    pending = list(open_functions(value))
    while pending:
        names = pending.pop().definition.free - found
        found |= names
        pending += (f for name in names & variables.keys() for f in open_functions(variables[name]))
    return found


def open_functions(value: Staged) -> Iterator[Function]:
    if isinstance(value, Function):
        if value.scope is not None:
            return
        yield value
    for part in value.parts:
        yield from open_functions(part)


def captured(function: Function) -> Variables:
    scope = by_name(function.scope) if function.scope else {}
    return {name: close(scope[name], scope) for name in scope if name in function.definition.free}


def bind(function: Function, arguments: Sequence[Staged], named: Mapping[str, Staged]) -> Variables:
    """By Python's rules. A mismatch is a `TypeError`."""
    parameters = _parameters(function.definition.node.args, by_name(function.defaults))
    bound = Signature(list(parameters)).bind(*arguments, **named)
    bound.apply_defaults()
    return {name: _gathered(value) for name, value in bound.arguments.items()}


def _parameters(node: ast.arguments, defaults: Variables) -> Iterator[Parameter]:
    for kind, group in (
        (Parameter.POSITIONAL_ONLY, node.posonlyargs),
        (Parameter.POSITIONAL_OR_KEYWORD, node.args),
        (Parameter.VAR_POSITIONAL, [node.vararg]),
        (Parameter.KEYWORD_ONLY, node.kwonlyargs),
        (Parameter.VAR_KEYWORD, [node.kwarg]),
    ):
        for name in (parameter.arg for parameter in group if parameter):
            yield Parameter(name, kind, default=defaults.get(name, Parameter.empty))


def _gathered(value: Staged | tuple[Staged, ...] | dict[str, Staged]) -> Staged:
    if isinstance(value, dict):
        return Table(tuple(map(Text, value)), tuple(value.values()))
    return Items(value) if isinstance(value, tuple) else value


def default_nodes(node: ast.arguments) -> Iterator[tuple[str, ast.expr]]:
    positional = [*node.posonlyargs, *node.args]
    with_default = positional[len(positional) - len(node.defaults) :]
    pairs = zip([*with_default, *node.kwonlyargs], [*node.defaults, *node.kw_defaults], strict=True)
    return ((parameter.arg, default) for parameter, default in pairs if default)
