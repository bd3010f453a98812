"""Finds the values of a fragment's free names in the Python code that runs it."""

from collections.abc import Iterator, Mapping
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
            value = getattr(local["self"], name, _MISSING)
        if value is _MISSING and (value := frame.f_globals.get(name, _MISSING)) is _MISSING:
            known = [*given, *local, *frame.f_globals, *dir(local.get("self"))]
            hint = did_you_mean(name, (n for n in known if isinstance(n, str) and n[:2] != "__"))
            raise CompileError(f"'{name}' is not defined, here or in Python{hint}", names[name])
        values.append(value)
    return values


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """The frame, its caller, and so on."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def _locals(frame: FrameType) -> Mapping[str, object]:
    """A comprehension or a lambda also has those of the code that it stands in, while that runs."""
    code = frame.f_code
    if code.co_name in _EXPRESSIONS:
        for outer in frames_from(frame.f_back):
            if any(constant is code for constant in outer.f_code.co_consts):
                return {**_locals(outer), **frame.f_locals}
    return frame.f_locals
