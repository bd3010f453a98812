"""Statements and calls to IR, in which only regions nest and nothing jumps.

`if (c) return; rest` becomes `if (c) return; else rest`. After any other statement that may jump,
what follows runs only if a flag says that it did not.
"""

from collections.abc import Sequence
from functools import partial

from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.frontends.kit.jumps import GOES_ON, NO_JUMPS, Exit, Exits
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.lowering.addresses import Address, Part, Storage, Usage
from gpuopt.frontends.opencl.lowering.identities import Origins
from gpuopt.frontends.opencl.lowering.loops import LoopLowering
from gpuopt.frontends.opencl.sites import Geometry
from gpuopt.frontends.opencl.types import BOOL, VOID, Pointer

_DEEPEST_REST = 12
"""How often what follows a jump is nested. Beyond that, its pieces stand side by side."""


class Lowering(LoopLowering):
    """Give each free variable a value, `run` a body, and `finish`."""

    def __init__(self, b: Builder, outside: InsertPoint, geometry: Geometry):
        super().__init__(b, outside, geometry)
        self._given: dict[core.Variable, Storage] = {}
        self._results: dict[core.Call, core.Variable] = {}
        self._depth = 0

    def bind(self, variable: core.Variable, values: Sequence[Part]) -> None:
        """Give a variable the value that has these leaves."""
        if variable.is_in_memory:
            address = self.accesses.address_of(variable)
            self.accesses.store(address, list(variable.type.leaves()), values)
        else:
            self.state[variable] = values

    def bind_array(
        self, variable: core.Variable, memory: Memory, length: Value, start: Value | None = None
    ) -> None:
        """Make a variable be or point to an array. `length` and `start` count its own scalars."""
        storage = self.accesses.adopt(variable, memory, length)
        storage.start = start
        self.accesses.identities.given[storage] = variable
        self._bind_storage(variable, storage)

    def bind_local(self, variable: core.Variable, count: Value) -> None:
        """Make a variable be or point to a new local array, of a length that is known outside."""
        self._bind_storage(variable, self.accesses.local(variable, count))

    def _bind_storage(self, variable: core.Variable, storage: Storage) -> None:
        self._given[variable] = storage
        if isinstance(variable.type, Pointer):
            self.bind(variable, [Address(storage)])
        else:
            self.accesses.storages[variable] = storage

    def run(self, body: core.Statement) -> None:
        with self.catching(Exit.RETURN, body):
            self.execute(body, NO_JUMPS)

    def finish(self, origins: Origins) -> dict[core.Variable, Usage]:
        """Complete the IR, and say what it does with each array that it was given."""
        self.accesses.finish()
        self.accesses.identities.finish(origins, self.accesses.outside)
        return {variable: storage.usage for variable, storage in self._given.items()}

    def call(self, node: core.Call, *, is_used: bool = True) -> Sequence[Part]:
        function, outer = node.function, self.result
        assert function.body is not None
        arguments = list(map(self.evaluate, node.arguments))
        for parameter, parts in zip(function.parameters, arguments, strict=True):
            self.home_of(parameter).write(parts)
        self.result = self._results.setdefault(node, core.Variable(node.position, "", node.type))
        may_give_nothing = is_used and node.type != VOID and Exit.NEXT in function.body.exits
        watching = frozenset({Exit.RETURN}) if may_give_nothing else NO_JUMPS
        with self.catching(Exit.RETURN, node):
            self.execute(function.body, watching)
            if may_give_nothing:
                self.b.check(self.jumped(watching), f"'{function.name}' ended without a result")
        self.state.forget(function.parameters)
        parts, self.result = self.take(self.result), outer
        return parts

    def execute(self, node: core.Statement, watching: Exits) -> None:
        with self.b.located(node.position):
            self.statement(node, watching)

    def statement(self, node: core.Statement, watching: Exits) -> None:
        match node:
            case core.Evaluate():
                self.discard(node.value)
            case core.Declare():
                self._declare(node.variable, node.value)
            case core.Block():
                self._sequence(node.items, watching)
                self.state.forget(s.variable for s in node.items if isinstance(s, core.Declare))
            case core.If():
                cases = [(test, partial(self.execute, body, watching)) for test, body in node.arms]
                self.choose(cases, partial(self.execute, node.otherwise, watching))
            case core.Loop():
                self.loop(node, watching)
            case core.Breakable():
                with self.catching(Exit.BREAK, node):
                    self.execute(node.body, watching - {Exit.BREAK})
            case core.Jump():
                self._jump(node, watching)
            case _:
                raise TypeError(f"{type(node).__name__} is not a statement of OpenCL C")

    def _declare(self, variable: core.Variable, value: core.Expression | None) -> None:
        if value is None and (variable.is_in_memory or variable.constant):
            return
        location = self.home_of(variable)
        if value is None:
            location.write(location.read())
        else:
            self.initialize(location, value)
        for part in self.state.get(variable) or ():
            if isinstance(part, Value) and part.constant is None:
                part.named(variable.name)

    def _jump(self, node: core.Jump, watching: Exits) -> None:
        if node.value is not None:
            parts = self.evaluate(node.value)
            if self.result is not None:
                self.home_of(self.result).write(parts)
        if node.exit in watching:
            self.state[self.flags[node.exit]] = [self.b.constant(1, BOOL.ir)]

    def _sequence(self, items: Sequence[core.Statement], watching: Exits) -> None:
        if self._depth >= _DEEPEST_REST:
            self._side_by_side(items, watching)
            return
        for number, item in enumerate(items, 1):
            if item.exits == GOES_ON or Exit.NEXT not in item.exits or number == len(items):
                self.execute(item, watching)
                if Exit.NEXT not in item.exits:
                    return
                continue
            rest = core.Block(items[number].position, items[number:])
            self._depth += 1
            if (joined := _with_rest_inside(item, rest)) is not None:
                self.execute(joined, watching)
            else:
                self.execute(item, watching | item.exits)
                self.unless_jumped(item.exits, partial(self.execute, rest, watching))
            self._depth -= 1
            return

    def _side_by_side(self, items: Sequence[core.Statement], watching: Exits) -> None:
        jumps = NO_JUMPS

        def run(piece: Sequence[core.Statement]) -> None:
            for item in piece:
                self.execute(item, watching | item.exits)

        start = 0
        for end, item in enumerate(items, 1):
            if item.exits != GOES_ON or end == len(items):
                self.unless_jumped(jumps, partial(run, items[start:end]))
                jumps, start = jumps | item.exits, end


def _with_rest_inside(item: core.Statement, rest: core.Block) -> core.If | None:
    """If only one arm of a conditional can go on, what follows belongs in that arm."""
    if not isinstance(item, core.If):
        return None
    bodies = [*(body for _, body in item.arms), item.otherwise]
    if sum(Exit.NEXT in body.exits for body in bodies) != 1:
        return None
    *bodies, otherwise = (
        core.Block(body.position, [body, *rest.items]) if Exit.NEXT in body.exits else body
        for body in bodies
    )
    arms = [(test, body) for (test, _), body in zip(item.arms, bodies, strict=True)]
    return core.If(item.position, arms, otherwise)
