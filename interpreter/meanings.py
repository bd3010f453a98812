"""xDSL's decorators for the meaning of an op, typed for our machine."""

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.interpreter import PythonValues, ReturnedValues, impl, impl_terminator
from xdsl.ir import Operation

from gpuopt.interpreter.machine import Machine

_Op = TypeVar("_Op", bound=Operation)
_Meaning = Callable[[Any, Machine, _Op, PythonValues], PythonValues]


def meaning(kind: type[_Op]) -> Callable[[_Meaning[_Op]], Any]:
    """Marks the method that maps the operands of such an op to its results."""
    return impl(kind)  # type: ignore[return-value]


def yields(kind: type[Operation]) -> Any:
    """The meaning of a terminator that hands its operands to the op around it."""
    return impl_terminator(kind)(lambda _, machine, op, args: (ReturnedValues(args), ()))


def no_effect(kind: type[Operation]) -> Any:
    return impl(kind)(lambda _, machine, op, args: ())
