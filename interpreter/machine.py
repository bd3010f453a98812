"""Running regions and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    PythonValues,
    ReturnedValues,
    Successor,
)
from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.dialects import place
from gpuopt.interpreter.faults import Fault, fault, undefined
from gpuopt.interpreter.formulas import Formula
from gpuopt.interpreter.plain_variables import PlainVariable, plain_variable
from gpuopt.interpreter.task_state import Task
from gpuopt.interpreter.translation import Meaning, Translated, translate
from gpuopt.support.stack import Abandoned

if TYPE_CHECKING:
    from gpuopt.runtime.ranks.communicator import Ranks

MOST_NESTED_CALLS = 200_000


class Closure(NamedTuple):
    body: Region
    captured: Mapping[int, Any]
    """The values from outside the body that it uses, by their `id`."""
    given: Sequence[Any] = ()
    """Its first arguments."""


class TailCall(Exception):
    """Leaves a function, so that the call which ends it can take its place on the stack."""


@dataclass
class Run:
    """What all the threads of one call share."""

    fault: Fault | None = None
    """The first that a guard has contained."""
    cancelled: bool = False
    files: ExitStack = field(default_factory=ExitStack)
    ranks: Ranks | None = None
    """The processes that make it together, of which only the first prints."""

    def report_fault(self) -> None:
        """Comes where compiled code would read the fault record."""
        if self.fault:
            raise self.fault


class Machine(Interpreter):
    """One thread of control. Unlike its base class it has lexical scopes, and lets faults through.

    Each block is translated to Python when it is first run. The values that pass between the blocks
    of a call live in one dictionary, which is sound because each is defined only once. They go by
    their `id`, which hashes faster than they do. An op with no registered meaning may have a
    formula, which is several times faster to run.
    """

    def __init__(
        self,
        module: ModuleOp,
        meanings: Iterable[InterpreterFunctions],
        formula_of: Callable[[Operation], Formula | None],
    ):
        super().__init__(module, index_bitwidth=64)
        for functions in meanings:
            self.register_implementations(functions)
        self.values: dict[int, Any] = {}
        self.run = Run()
        self.thread: Any = None
        """In a kernel, this thread's place in it."""
        self.task = Task()
        self._depth = 0
        self._formula_of = formula_of
        self._translated: dict[int, Translated] = {}
        self._variables: dict[Operation, PlainVariable | None] = {}
        self._symbols: dict[Operation, Operation] = {}

    def fork(self, run: Run, thread: object = None) -> Machine:
        """Another thread of control, for the same module."""
        other = copy(self)
        other.values, other.run, other.thread, other._depth = {}, run, thread, 0
        other.task = Task()
        return other

    @property
    def counts_references(self) -> bool:
        return place.COUNTED in self.module.attributes

    def knows(self, op: Operation) -> bool:
        return type(op) in self._impls._impl_dict or self._formula_of(op) is not None

    def formula_of(self, op: Operation) -> Formula | None:
        return None if type(op) in self._impls._impl_dict else self._formula_of(op)

    def meaning_of(self, op: Operation) -> Meaning:
        owner, registered = self._impls._impl_dict[type(op)]
        if method := getattr(registered, "method", None):
            return lambda machine, args: method(owner, machine, op, args)

        def unwrapped(machine: Machine, args: PythonValues) -> PythonValues | Successor:
            results, end = registered(owner, machine, op, args)
            return end.values if isinstance(end, ReturnedValues) else end or results

        return unwrapped

    def only_yields(self, op: Operation) -> bool:
        return hasattr(self._impls._impl_dict[type(op)][1], "only_yields")

    def variable_of(self, op: Operation) -> PlainVariable | None:
        """The one that the op makes, loads or stores, if it is plain."""
        new = op.buffer.owner if isinstance(op, place.Field) else op
        if not isinstance(new, place.NewOp):
            return None
        if new not in self._variables:
            self._variables[new] = plain_variable(new)
        return self._variables[new]

    def symbol(self, user: Operation, name: SymbolRefAttr) -> Operation:
        if user not in self._symbols:
            found = SymbolTable.lookup_symbol(user, name)
            if found is None or not found.regions[0].blocks:
                raise undefined(user, f"names {name}, which has no body")
            self._symbols[user] = found
        return self._symbols[user]

    def get_values(self, values: Iterable[SSAValue]) -> PythonValues:
        return tuple([self.values[id(value)] for value in values])

    def set_values(self, pairs: Iterable[tuple[SSAValue, Any]]) -> None:
        self.values.update((id(value), given) for value, given in pairs)

    def run_ssacfg_region(
        self, region: Region, args: Sequence[Any], name: str = ""
    ) -> PythonValues:
        block = region.first_block
        while block is not None:
            if self.run.cancelled:
                raise Abandoned
            if (run := self._translated.get(id(block))) is None:
                run = self._translated[id(block)] = translate(block, self)
            end = run(self, self.values, args)
            if not isinstance(end, Successor):
                return end
            block, args = end
        return ()

    def call(self, function: Closure, arguments: Sequence[Any]) -> PythonValues:
        if self._depth == MOST_NESTED_CALLS:
            assert function.body.parent is not None
            raise fault(function.body.parent, "stack exhausted: the recursion is too deep")
        caller = self.values
        self._depth += 1
        try:
            while True:
                self.values = dict(function.captured)
                try:
                    return self.run_ssacfg_region(function.body, (*function.given, *arguments))
                except TailCall as tail:
                    function, arguments = tail.args
        finally:
            self.values = caller
            self._depth -= 1
