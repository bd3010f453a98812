"""The functions of the module. A Python function becomes one for each kind of arguments.

Its result is a pattern, so a constant or a part of an argument costs nothing to return. A recursive
call is first taken never to return. The function is then staged again with what it was seen to
return, until that stays the same.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.frontends.dfssl.conversions import error, value_of
from gpuopt.frontends.dfssl.definitions import Definition, by_name, record
from gpuopt.frontends.dfssl.flow import Flow, Junction, Variables
from gpuopt.frontends.dfssl.paths import Arm
from gpuopt.frontends.dfssl.patterns import Slot
from gpuopt.frontends.dfssl.types import INT
from gpuopt.frontends.dfssl.values import Constant, Leaf, Number, Record, Staged
from gpuopt.frontends.kit import GeneratedFunctions
from gpuopt.support.limits import MAX_INSTANTIATION_DEPTH

_MOST_SPECIALISED = 32
"""Beyond so many versions of a function, it takes as parameters the numbers that differ."""
_MOST_VERSIONS = 4096


@dataclass(frozen=True)
class _Parameter(Slot):
    number: int


@dataclass(eq=False)
class _Version:
    definition: Definition
    symbol: str
    given: Record
    """Its first variables, with a `_Parameter` for each leaf."""
    in_task: bool
    parameters: list[Leaf] = field(default_factory=list)
    result: Junction = field(default_factory=Junction)
    op: func.FuncOp | None = None
    is_recursive: bool = False
    needs: set[_Version] = field(default_factory=set)
    """The unfinished ones whose results it has taken for granted."""
    inputs: Sequence[int] = ()
    """The parameters that it uses."""
    outputs: Sequence[int] = ()
    """For each slot of the result, which of the op's results it is."""


class Program:
    def __init__(
        self,
        definitions: Sequence[Definition],
        stage: Callable[[Program, Definition, Variables, bool], Arm],
    ):
        """`stage` stages a function's body, given its variables and whether it is in a task."""
        self.module = ModuleOp([])
        self.b = Builder.for_module(self.module)
        self.generated = GeneratedFunctions(self.b, self.module)
        self.definitions = definitions
        self.written: set[Hashable] = set()
        """The origins of the buffers that may be written."""
        self.memo: dict[Hashable, object] = {}
        """What built-in functions have worked out once for the whole program."""
        self._stage = stage
        self._versions: dict[Hashable, _Version] = {}
        self._by_symbol: dict[str, _Version] = {}
        self._first: dict[Definition, _Version] = {}
        self._counts = Counter[Definition]()
        self._unfinished: list[_Version] = []

    def call(self, definition: Definition, variables: Variables, in_task: bool) -> Flow:
        """The ways back from it: a return, and an exit."""
        given, arguments = self._abstract(definition, record(variables))
        key = definition, given, in_task
        if (version := self._versions.get(key)) is None:
            version = self._versions[key] = self._declare(*key)
        if version in self._unfinished:
            version.is_recursive = True
            version.needs.add(version)
            version.outputs = range(len(list(version.result.slots())))
        elif version.op is None:
            self._define(version)
        if self._unfinished:
            self._unfinished[-1].needs |= version.needs
        slots = dict(zip(version.outputs, version.result.slots(), strict=True))
        passed = [arguments[number].value for number in version.inputs]
        results = self.b.call(version.symbol, passed, [slot.type.ir for slot in slots.values()])
        result = _rebased(version.result, version.parameters, arguments)
        return result.unpack(results[number] for number in version.outputs)

    def _abstract(self, definition: Definition, given: Record) -> tuple[Record, list[Leaf]]:
        """What the callee may know of its variables, and the leaves that it is passed."""
        earlier = next((v for v in reversed(self._unfinished) if v.definition is definition), None)
        if earlier is None and self._counts[definition] >= _MOST_SPECIALISED:
            earlier = self._first[definition]
        numbers: dict[Staged, int] = {}
        leaves: list[Leaf] = []

        def parameter(leaf: Staged) -> Staged | None:
            if not isinstance(leaf, Leaf):
                return None
            if leaf not in numbers or (earlier and isinstance(leaf, Number)):
                numbers[leaf] = len(leaves)
                leaves.append(leaf)
            return _Parameter(leaf.type, numbers[leaf])

        general = self._generalised(given, earlier.given) if earlier else given
        return given.with_parts(part.transformed(parameter) for part in general.parts), leaves

    def _generalised(self, value: Staged, earlier: Staged) -> Staged:
        if isinstance(value, Constant) and value != earlier:
            fits = value.type != INT or INT.holds(value.number)
            return Number(value.type, value_of(self.b, value)) if fits else value
        if value.parts and value.label == earlier.label:
            return value.with_parts(map(self._generalised, value.parts, earlier.parts))
        return value

    def _declare(self, definition: Definition, given: Record, in_task: bool) -> _Version:
        name, count = definition.name, len(self._versions)
        if sum(v.definition is definition for v in self._unfinished) >= MAX_INSTANTIATION_DEPTH:
            limit = f"beyond the limit of {MAX_INSTANTIATION_DEPTH} levels"
            raise error(self.b, f"'{name}' calls itself with ever new kinds of arguments, {limit}")
        if count >= _MOST_VERSIONS:
            raise error(self.b, f"the program has over {_MOST_VERSIONS} versions of its functions")
        version = _Version(definition, f"{name}.{count}", given, in_task)
        self._counts[definition] += 1
        self._first.setdefault(definition, version)
        self._by_symbol[version.symbol] = version
        return version

    def _define(self, version: _Version) -> None:
        b, block = self.b, Block()
        formal = {p.number: p for p in version.given.walk() if isinstance(p, _Parameter)}
        old = version.parameters
        version.parameters = [
            p.holding(b.value(block.insert_arg(p.type.ir, p.number))) for p in formal.values()
        ]
        version.result = _rebased(version.result, old, version.parameters)
        version.inputs = range(len(formal))

        def actual(part: Staged) -> Staged | None:
            return version.parameters[part.number] if isinstance(part, _Parameter) else None

        variables = {name: x.transformed(actual) for name, x in by_name(version.given).items()}
        for name, value in variables.items():
            if isinstance(value, Leaf):
                value.value.named(name)
        with b.at(InsertPoint.at_end(block)), b.located(version.definition.position):
            arm = self._settle(version, variables)
            arm.splice(b)
            self._finish(version, block, arm.flow)

    def _settle(self, version: _Version, variables: Variables) -> Arm:
        self._unfinished.append(version)
        while True:
            arm = self._stage(self, version.definition, variables, version.in_task)
            assumed, version.result = version.result, version.result.add(arm.flow, arm.is_inner)
            if version not in version.needs or version.result == assumed:
                break
            arm.discard()
            for other in self._versions.values():
                if version in other.needs:
                    other.op = None
        self._unfinished.pop()
        for other in self._versions.values() if version in version.needs else ():
            if version in other.needs:
                other.needs = (other.needs | version.needs) - {version}
        return arm

    def _finish(self, version: _Version, block: Block, flow: Flow) -> None:
        b = self.b
        results = unwrap(version.result.pack(b, flow))
        distinct = results if version.is_recursive else list(dict.fromkeys(results))
        b.return_(*b.values(distinct))
        version.outputs = range(len(results))
        if not version.is_recursive:
            version.outputs = list(map(distinct.index, results))
            version.inputs = [arg.index for arg in block.args if arg.uses]
            for arg in [arg for arg in block.args if not arg.uses]:
                block.erase_arg(arg)
        types = block.arg_types, [result.type for result in distinct]
        version.op = func.FuncOp(version.symbol, types, Region(block), "private")
        version.op.location = b.location

    def callees(self, root: Block | Operation) -> Iterator[func.FuncOp | None]:
        """Those that it may reach. None stands for one that is not finished."""
        seen: set[str] = set()
        pending = [root]
        while pending:
            for op in pending.pop().walk():
                name = op.callee.root_reference.data if isinstance(op, func.CallOp) else ""
                if name in self._by_symbol and name not in seen:
                    seen.add(name)
                    yield (callee := self._by_symbol[name].op)
                    pending += [callee] if callee else []


def _rebased(result: Junction, old: Sequence[Leaf], new: Sequence[Leaf]) -> Junction:
    """The leaves of a result are parameters, which it may have given other types."""
    values = {x.value.ssa: y.value for x, y in zip(old, new, strict=False)}

    def change(part: Staged) -> Staged | None:
        return replace(part, value=values[part.value.ssa]) if isinstance(part, Leaf) else None

    return Junction(Flow(result.ways).changed(lambda value: value.transformed(change)).ways)
