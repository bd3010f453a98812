"""Running regions and calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.interpreter import Interpreter, InterpreterFunctions, PythonValues, Successor
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.interpreter.faults import Fault, fault, undefined

MOST_NESTED_CALLS = 200_000


class Closure(NamedTuple):
    body: Region
    captured: Mapping[SSAValue, Any]
    """The values from outside the body that it uses."""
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
    boxes: list[PythonValues] = field(default_factory=list)
    cancelled: bool = False


_Step = tuple[Any, InterpreterFunctions, Operation, Sequence[SSAValue], Sequence[SSAValue]]


class Machine(Interpreter):
    """One thread of control. Unlike its base class it has lexical scopes, and lets faults through.

    All values of a call live in one dictionary, which is sound because each is defined only once.
    """

    def __init__(self, module: ModuleOp, meanings: Iterable[InterpreterFunctions]):
        super().__init__(module, index_bitwidth=64)
        for functions in meanings:
            self.register_implementations(functions)
        self.values: dict[SSAValue, Any] = {}
        self.run = Run()
        self.thread: Any = None
        """In a kernel, this thread's place in it."""
        self._depth = 0
        self._steps: dict[Block, list[_Step]] = {}
        self._symbols: dict[Operation, Operation] = {}

    def fork(self, run: Run, thread: object = None) -> Machine:
        """Another thread of control, for the same module."""
        other = copy(self)
        other.values, other.run, other.thread, other._depth = {}, run, thread, 0
        return other

    def knows(self, op: Operation) -> bool:
        return type(op) in self._impls._impl_dict

    def symbol(self, user: Operation, name: SymbolRefAttr) -> Operation:
        if user not in self._symbols:
            found = SymbolTable.lookup_symbol(user, name)
            if found is None or not found.regions[0].blocks:
                raise undefined(user, f"names {name}, which has no body")
            self._symbols[user] = found
        return self._symbols[user]

    def get_values(self, values: Iterable[SSAValue]) -> PythonValues:
        return tuple([self.values[value] for value in values])

    def set_values(self, pairs: Iterable[tuple[SSAValue, Any]]) -> None:
        self.values.update(pairs)

    def run_ssacfg_region(
        self, region: Region, args: Sequence[Any], name: str = ""
    ) -> PythonValues:
        values, block = self.values, region.first_block
        while block is not None:
            if self.run.cancelled:
                raise Cancelled
            values.update(zip(block.args, args, strict=True))
            end = None
            for meaning, owner, op, operands, results in self._steps.get(block) or self._plan(
                block
            ):
                outputs, end = meaning(owner, self, op, tuple([values[v] for v in operands]))
                if results:
                    values.update(zip(results, outputs, strict=True))
            if not isinstance(end, Successor):
                return end.values if end else ()
            block, args = end
        return ()

    def _plan(self, block: Block) -> list[_Step]:
        meanings = self._impls._impl_dict
        steps: list[_Step] = []
        for op in block.ops:
            owner, meaning = meanings[type(op)]
            steps.append((meaning, owner, op, tuple(op.operands), tuple(op.results)))
        self._steps[block] = steps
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
