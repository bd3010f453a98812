"""xDSL's decorators for the meaning of an op, typed for our machine."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from xdsl.interpreter import PythonValues, ReturnedValues, impl, impl_terminator
from xdsl.ir import Operation

from gpuopt.interpreter.machine import Machine

_Op = TypeVar("_Op", bound=Operation)
_Fact = TypeVar("_Fact")
_Meaning = Callable[[Any, Machine, _Op, PythonValues], PythonValues]


def meaning(kind: type[_Op]) -> Callable[[_Meaning[_Op]], Any]:
    """Marks the method that maps the operands of such an op to its results."""

    def mark(method: Any) -> Any:
        marked: Any = impl(kind)(method)
        marked.method = method  # It is quicker without xDSL's wrapping of the results.
        return marked

    return mark


def yields(kind: type[Operation]) -> Any:
    """The meaning of a terminator that hands its operands to the op around it."""
    marked: Any = impl_terminator(kind)(lambda _, machine, op, args: (ReturnedValues(args), ()))
    marked.only_yields = True
    return marked


class Facts(Generic[_Op, _Fact]):
    """Something about each op of a module, kept since asking xDSL is slower than running it."""

    def __init__(self, find: Callable[[_Op], _Fact]):
        self._find = find
        self._known: dict[int, _Fact] = {}

    def of(self, op: _Op) -> _Fact:
        try:
            return self._known[id(op)]
        except KeyError:
            return self._known.setdefault(id(op), self._find(op))


def no_effect(kind: type[Operation]) -> Any:
    return meaning(kind)(lambda _, machine, op, args: ())
