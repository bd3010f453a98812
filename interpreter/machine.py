"""Running regions and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.interpreter import Interpreter, InterpreterFunctions, PythonValues, Successor
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.interpreter.faults import Fault, fault, undefined
from gpuopt.interpreter.task_state import Task

MOST_NESTED_CALLS = 200_000


class Closure(NamedTuple):
    body: Region
    captured: Mapping[int, Any]
    """The values from outside the body that it uses, by their `id`."""
    given: Sequence[Any] = ()
    """Its first arguments."""


class TailCall(Exception):
    """Leaves a function, so that the call which ends it can take its place on the stack."""


class Cancelled(BaseException):
    """Whoever was waiting for the run has gone."""


@dataclass
class Run:
    """What all the threads of one call share."""

    fault: Fault | None = None
    """The first that a guard has contained."""
    cancelled: bool = False
    files: ExitStack = field(default_factory=ExitStack)


Formula: TypeAlias = Callable[..., Any]
"""Gives the one result of an op from its operands alone."""


class Step(NamedTuple):
    """An op, made ready to run. Values go by their `id`, which hashes faster than they do."""

    formula: Formula | None
    operands: Callable[[dict[int, Any]], PythonValues]
    results: Sequence[int]
    op: Operation
    owner: InterpreterFunctions | None = None
    meaning: Any = None


def _getter(values: Sequence[SSAValue]) -> Callable[[dict[int, Any]], PythonValues]:
    match keys := list(map(id, values)):
        case []:
            return lambda known: ()
        case [key]:
            return lambda known: (known[key],)
    return itemgetter(*keys)


class Machine(Interpreter):
    """One thread of control. Unlike its base class it has lexical scopes, and lets faults through.

    All values of a call live in one dictionary, which is sound because each is defined only once.
    An op with no registered meaning may have a formula, which is several times faster to run.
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
        self._plans: dict[int, tuple[list[int], list[Step]]] = {}
        self._symbols: dict[Operation, Operation] = {}

    def fork(self, run: Run, thread: object = None) -> Machine:
        """Another thread of control, for the same module."""
        other = copy(self)
        other.values, other.run, other.thread, other._depth = {}, run, thread, 0
        other.task = Task()
        return other

    def knows(self, op: Operation) -> bool:
        return type(op) in self._impls._impl_dict or self._formula_of(op) is not None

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
        values, block = self.values, region.first_block
        while block is not None:
            if self.run.cancelled:
                raise Cancelled
            parameters, steps = self._plans.get(id(block)) or self._plan(block)
            if parameters:
                values.update(zip(parameters, args, strict=True))
            end = None
            for formula, operands, results, op, owner, meaning in steps:
                if formula:
                    values[results[0]] = formula(*operands(values))
                else:
                    outputs, end = meaning(owner, self, op, operands(values))
                    if results:
                        values.update(zip(results, outputs, strict=True))
            if type(end) is not Successor:
                return end.values if end else ()
            block, args = end
        return ()

    def _plan(self, block: Block) -> tuple[list[int], list[Step]]:
        return self._plans.setdefault(id(block), (list(map(id, block.args)), self._steps(block)))

    def _steps(self, block: Block) -> list[Step]:
        steps = []
        for op in block.ops:
            registered = self._impls._impl_dict.get(type(op), ())
            formula = None if registered else self._formula_of(op)
            results = list(map(id, op.results))
            steps.append(Step(formula, _getter(op.operands), results, op, *registered))
        return steps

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
