"""Finds the values of a fragment's free names in the Python code that runs it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from types import FrameType

from gpuopt.runtime.conversion import describe
from gpuopt.support.errors import CompileError, InputError
from gpuopt.support.source import Position
from gpuopt.support.spelling import did_you_mean

_EXPRESSIONS = frozenset({"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>", "<lambda>"})
_MISSING = object()


def capture(
    names: Mapping[str, Position], given: Mapping[str, object] | None, frame: FrameType
) -> list[object]:
    if given is None:
        given = {}
    elif type(given) is not dict and not isinstance(given, Mapping):
        raise InputError(f"the variables of a fragment come in a dict, not as {describe(given)}")
    values = []
    local = None
    for name in names:
        if name in given:
            values.append(given[name])
            continue
        if local is None:
            local = _locals(frame)
        value = local.get(name, _MISSING)
        if value is _MISSING and "self" in local:
            value = _attribute(local["self"], name)
        if value is _MISSING and (value := frame.f_globals.get(name, _MISSING)) is _MISSING:
            message = f"'{name}' is not defined, here or in Python{_hint(name, given, frame)}"
            raise CompileError(message, names[name])
        values.append(value)
    return values


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """The frame, its caller, and so on."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def _locals(frame: FrameType) -> Mapping[str, object]:
    """A comprehension or a lambda also has those of the code that it stands in, while that runs."""
    if frame.f_code.co_name in _EXPRESSIONS and (outer := _enclosing(frame)):
        return {**_locals(outer), **frame.f_locals}
    return frame.f_locals


def _enclosing(frame: FrameType) -> FrameType | None:
    """The nearest caller whose text holds that of the frame."""
    code, outer = frame.f_code, frame.f_back
    while outer and id(code) not in map(id, outer.f_code.co_consts):
        outer = outer.f_back
    return outer


def _attribute(holder: object, name: str) -> object:
    """A property that fails has not gone missing, so no global takes its place."""
    try:
        return getattr(holder, name)
    except AttributeError:
        if isinstance(getattr(type(holder), name, None), property | cached_property):
            raise
        return _MISSING


def _hint(name: str, given: Mapping[str, object], frame: FrameType) -> str:
    if (outer := _enclosing(frame)) and name in outer.f_locals:
        return "; a nested function has only the outer variables that its Python code uses"
    local = _locals(frame)
    known = [*given, *local, *frame.f_globals, *dir(local.get("self"))]
    return did_you_mean(name, (n for n in known if isinstance(n, str) and not n.startswith("__")))
