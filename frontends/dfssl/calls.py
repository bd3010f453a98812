"""Calling a value, and reading its attributes."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from inspect import signature

from gpuopt.frontends.dfssl import closures, loans
from gpuopt.frontends.dfssl.conversions import as_number, convert, fit, staged
from gpuopt.frontends.dfssl.definitions import Function, Partial, by_name
from gpuopt.frontends.dfssl.flow import RESULT, Flow, Way, threaded
from gpuopt.frontends.dfssl.operators import truth
from gpuopt.frontends.dfssl.outside import revive
from gpuopt.frontends.dfssl.sequences import Adapter, Generator
from gpuopt.frontends.dfssl.stager import ATTRIBUTES, BUILTINS, Stager, builtin, member
from gpuopt.frontends.dfssl.types import BOOL, BY_NAME
from gpuopt.frontends.dfssl.values import (
    ZERO,
    Builtin,
    Cast,
    Choice,
    Items,
    Record,
    Staged,
    String,
    Text,
    constant,
    number_noun,
)
from gpuopt.frontends.dfssl.views import Array, View
from gpuopt.support.errors import CompileError
from gpuopt.support.spelling import did_you_mean

_signature = cache(signature)
_CALLED_AT = "\n  in a call at "


def call(
    s: Stager, callee: Staged, arguments: Sequence[Staged], named: Mapping[str, Staged]
) -> Staged:
    match callee:
        case Function():
            return _call_function(s, callee, arguments, named)
        case Partial(function, first, defaults):
            return call(s, function, [*first, *arguments], {**by_name(defaults), **named})
        case Choice():
            return _call_chosen(s, callee, arguments, named)
        case Builtin(name, bound):
            arguments = [*bound, *arguments]
            title, missing = name.rpartition(":")[2], f"a program cannot call '{name}'"
        case _:
            name, arguments = member(type(callee), "__call__"), [callee, *arguments]
            title, missing = str(callee), f"a program cannot call {callee}"
    if name not in BUILTINS:
        raise s.error(missing)
    try:
        bound_arguments = _signature(BUILTINS[name]).bind(s, *arguments, **named)
    except TypeError as mismatch:
        raise s.error(f"wrong arguments for {title}: {mismatch}") from None
    return BUILTINS[name](*bound_arguments.args, **bound_arguments.kwargs)


def _call_chosen(
    s: Stager, choice: Choice, arguments: Sequence[Staged], named: Mapping[str, Staged]
) -> Staged:
    spelling = s.spelling

    def call_option(place: int) -> Staged:
        s.spelling = spelling
        with s.within(place):
            return call(s, choice.options[place], arguments, named)

    def call_from(place: int) -> Staged:
        if place == len(choice.options) - 1:
            return call_option(place)
        test = truth(s, choice.tests[place])
        return s.choose(test, partial(call_option, place), partial(call_from, place + 1))

    return call_from(0)


def _call_function(
    s: Stager, function: Function, arguments: Sequence[Staged], named: Mapping[str, Staged]
) -> Staged:
    definition = function.definition
    if definition.parent is None and definition.source.receiver:
        arguments = [revive(s, definition.source.receiver), *arguments]
    try:
        variables = closures.bind(function, arguments, named)
    except TypeError as mismatch:
        raise s.error(f"wrong arguments for '{definition.name}': {mismatch}") from None
    for name, value in variables.items():
        variables[name] = closures.close(kept(s, value), s.variables)
        if definition.parent is None and (wanted := definition.source.annotations.get(name)):
            variables[name] = _as_annotated(s, value, wanted, f"'{name}' of '{definition.name}'")
    closed = closures.close(function, s.variables)
    assert isinstance(closed, Function)
    variables |= closures.captured(closed) | threaded(s.variables)
    try:
        back = s.program.call(s.version, (definition, s.in_task), variables)
    except CompileError as error:
        if _CALLED_AT not in error.message and error.position != s.position:
            error.message += f"{_CALLED_AT}{s.position}"
        raise
    if not (ways := dict(back.ways)):
        s.fault("this call never returns")  # Or it would be a tail call, and so an empty loop.
    if Way.NEXT in ways:
        ways[Way.NEXT] = s.variables | ways[Way.NEXT]
    s.proceed(Flow(ways, back.which))
    result = s.variables.pop(RESULT)
    if any(isinstance(part, Function) for part in result.walk()):
        loans.lend(s, Items((function, *arguments, *named.values())))
        loans.require_lasting(s, result, "the result of this call")
    return result


def kept(s: Stager, value: Staged) -> Staged:
    """For a variable. An iterator is used up as it is read, which staging cannot follow."""
    for part in value.walk():
        if isinstance(part, Adapter | Generator):
            raise s.error(f"a program cannot keep {part}; use it where it is made, or make a list")
    return value


def _as_annotated(s: Stager, value: Staged, wanted: str, title: str) -> Staged:
    """A program that another one calls takes its arguments as it would from Python."""
    if wanted in BY_NAME:
        number, type_ = as_number(s.b, value, title), BY_NAME[wanted]
        if type_.is_float or not number.type.is_float:
            return fit(s.b, number, type_)
    is_string = isinstance(value, Text | String) and wanted == "str"
    if is_string or (isinstance(value, View | Array) and f"[{value.element}]" == wanted):
        return value
    raise s.error(f"{title} has the type {'Buffer' * (wanted[0] == '[')}{wanted}, and is {value}")


@builtin("__call__", of=Cast)
def _cast(s: Stager, cast: Cast, x: Staged = ZERO, /) -> Staged:
    if cast.type == BOOL:
        return staged(truth(s, x), BOOL)
    if isinstance(x, Text):
        text = x.text
        try:
            x = constant(float(text) if cast.type.is_float else int(text))
        except ValueError:
            raise s.error(f"{text!r} is not {number_noun(cast.type)}") from None
    return convert(s.b, as_number(s.b, x, f"the argument of {cast.type}"), cast.type)


def attribute_of(s: Stager, x: Staged, name: str) -> Staged:
    if isinstance(x, Record) and name in x.names:
        return by_name(x)[name]
    if isinstance(x, Choice):
        return Choice(tuple(attribute_of(s, option, name) for option in x.options), x.tests)
    if isinstance(x, Builtin) and f"{x.name}.{name}" in BUILTINS:
        return Builtin(f"{x.name}.{name}")
    if (key := member(type(x), name)) in ATTRIBUTES:
        return ATTRIBUTES[key](s, x)
    if key in BUILTINS:
        return Builtin(key, (x,))
    prefix = f"{x.name}." if isinstance(x, Builtin) else member(type(x), "")
    known = [k.removeprefix(prefix) for k in (*BUILTINS, *ATTRIBUTES) if k.startswith(prefix)]
    hint = did_you_mean(name, x.names if isinstance(x, Record) else known)
    if isinstance(x, Items) and hasattr(list, name) and not hasattr(tuple, name):
        hint = "; it cannot change, so use a comprehension or a Buffer"
    raise s.error(f"in a program, {x} has no attribute '{name}'{hint}")
