"""An instance of each function for each set of types that it is called with.

As with C++'s templates, a generic body is checked once for each of them.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from gpuopt.frontends.fugl import syntax, types
from gpuopt.frontends.fugl.checker.annotations import Annotations
from gpuopt.frontends.fugl.checker.generics import variables_in
from gpuopt.frontends.fugl.core import Expression, Instance, Variable
from gpuopt.frontends.fugl.modules import Declared, Namespace
from gpuopt.frontends.fugl.types import UNKNOWN, VOID, Type
from gpuopt.frontends.kit import did_you_mean
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_INSTANTIATION_DEPTH
from gpuopt.support.source import Position

_MOST_GUESSES = 8
_MOST_INSTANCES = 20_000
_MOST_OPEN = 1000
_MOST_SUGGESTIONS = 40


class Signature(NamedTuple):
    parameters: tuple[Type, ...]
    result: Type | None
    variables: Sequence[str]


class Program:
    def __init__(self, top: Namespace, check_body: Callable[[Program, Instance], Expression]):
        self.top, self._check_body = top, check_body
        self.errors: list[tuple[str, Position | None]] = []
        self.instances: dict[Hashable, Instance] = {}
        self._signatures: dict[Declared, Signature] = {}
        self._waiting: deque[Instance] = deque()
        self._open: list[Instance] = []
        self._inferred: list[Instance] = []
        self._guesses: dict[str, Type] = {}
        self._guessed: set[Instance] = set()
        self._generic_count = 0
        self.annotations = Annotations(top, self.report, self.suggest)

    def report(self, message: str, position: Position | None) -> None:
        if self._open and (given := self._open[-1].types) and not types.is_unknown(*given.values()):
            meanings = ", ".join(f"{name} = {type_}" for name, type_ in given.items())
            message += f" (with {meanings}, for the call at {self._open[-1].origin})"
            message += "".join(map(self.annotations.doubt, given))
        self.errors.append((message, position))

    def suggest(self, name: str, known: Iterable[str]) -> str:
        """A search takes as long as the program is, so errors that few will read get none."""
        return did_you_mean(name, known) if len(self.errors) < _MOST_SUGGESTIONS else ""

    def recover(self, error: CompileError) -> None:
        if isinstance(error, Fatal):
            raise error
        self.report(error.message, error.position)

    def check_all(self) -> None:
        """A generic function is checked with unknown types too, in case nothing calls it."""
        for declared in self.top.declarations():
            if isinstance(declared.syntax, syntax.Function):
                parameters, result, variables = self.signature(declared)
                unknown: dict[str, Type] = dict.fromkeys(variables, UNKNOWN)
                parameters = tuple(types.substitute(t, lambda _: UNKNOWN) for t in parameters)
                result = result and types.substitute(result, lambda _: UNKNOWN)
                self.instance(declared, unknown, parameters, result, declared.syntax.position)
        while self._waiting:
            if (instance := self._waiting.popleft()).body is None and instance.result is None:
                self.result_of(instance)
            elif instance.body is None:
                self._check(instance)

    def signature(self, declared: Declared) -> Signature:
        if declared not in self._signatures:
            node, home = declared.syntax, declared.home
            assert isinstance(node, syntax.Function)
            parameters = self.annotations.parameters(node.parameters, home, None)
            result = self.annotations.resolve(node.result, home, None) if node.result else None
            variables = variables_in(*parameters, result or VOID)
            self._signatures[declared] = Signature(parameters, result, variables)
        return self._signatures[declared]

    def instance(
        self,
        declared: Declared,
        meanings: dict[str, Type],
        parameters: Sequence[Type],
        result: Type | None,
        origin: Position,
    ) -> Instance:
        key = (declared, *parameters, result)
        if key not in self.instances:
            node = declared.syntax
            assert isinstance(node, syntax.Function)
            depth = self._open[-1].depth + 1 if meanings and self._open else 0
            self._generic_count += depth > 0
            if depth > MAX_INSTANTIATION_DEPTH or self._generic_count > _MOST_INSTANCES:
                limit = f"{MAX_INSTANTIATION_DEPTH} levels, or of {_MOST_INSTANCES:,} instances"
                raise Fatal(f"generic instantiation exceeds the limit of {limit}", origin)
            names = (parameter.name for parameter in node.parameters)
            variables = list(map(Variable.parameter, names, parameters))
            symbol = declared.name + (_spelling(parameters, result) if meanings else "")
            new = Instance(
                declared, symbol, node.is_gpu, variables, result, meanings, origin, depth
            )
            self.instances[key] = new
            self._waiting.append(new)
        return self.instances[key]

    def result_of(self, instance: Instance) -> Type:
        """A recursive call takes a guess. All that rests on a wrong one is checked again."""
        if instance.result is not None:
            return instance.result
        if instance in self._open:
            self._guessed.add(instance)
            return self._guesses.get(instance.symbol, UNKNOWN)
        if len(self._open) >= _MOST_OPEN:
            message = f"more than the limit of {_MOST_OPEN:,} return types depend on each other"
            raise Fatal(f"{message}: declare this one", instance.declared.syntax.position)
        for _ in range(_MOST_GUESSES):
            counts = len(self.errors), len(self.instances), len(self._inferred)
            self._guessed.discard(instance)
            result = self._check(instance).type
            guess = self._guesses.get(instance.symbol)
            if instance not in self._guessed or result == guess or (guess and result is UNKNOWN):
                instance.result = result
                self._inferred.append(instance)
                return result
            self._guesses[instance.symbol] = VOID if result is UNKNOWN else result
            self._undo(*counts)
        self.report("cannot infer what this returns: declare it", instance.declared.syntax.position)
        instance.result = UNKNOWN
        return UNKNOWN

    def _undo(self, errors: int, instances: int, inferred: int) -> None:
        del self.errors[errors:]
        for stale in self._inferred[inferred:]:
            stale.result = stale.body = None
            self._waiting.append(stale)
        del self._inferred[inferred:]
        dropped = {self.instances.popitem()[1] for _ in range(len(self.instances) - instances)}
        if dropped:
            self._waiting = deque(other for other in self._waiting if other not in dropped)

    def _check(self, instance: Instance) -> Expression:
        self._open.append(instance)
        instance.body = self._check_body(self, instance)
        self._open.pop()
        return instance.body


def _spelling(parameters: Sequence[Type], result: Type | None) -> str:
    if result is None:
        return f"({', '.join(map(str, parameters))})"
    return str(types.Function(tuple(parameters), result))


class Fatal(CompileError):
    """An error after which checking cannot go on."""
