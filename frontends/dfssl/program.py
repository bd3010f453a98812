"""The functions of the module. A Python function becomes one for each kind of arguments.

Its result is a pattern, so a constant or a part of an argument costs nothing to return. A recursive
call is first taken never to return. The function is then staged again with what it was seen to
return, until that stays the same.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, place
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.locations import to_position
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.frontends.dfssl import boundary
from gpuopt.frontends.dfssl.boundary import Parameter
from gpuopt.frontends.dfssl.conversions import error
from gpuopt.frontends.dfssl.definitions import Definition, by_name, record
from gpuopt.frontends.dfssl.flow import Flow, Junction, Variables
from gpuopt.frontends.dfssl.paths import Arm
from gpuopt.frontends.dfssl.values import Leaf, Record, Staged
from gpuopt.frontends.kit import GeneratedFunctions
from gpuopt.frontends.kit.diagnostics import too_deep
from gpuopt.support.limits import MAX_INSTANTIATION_DEPTH, MAX_NESTING

_MOST_SPECIALISED = 32
"""Beyond so many versions of a function, it takes as parameters the numbers that differ."""
_MOST_VERSIONS = 4096
_PURE_DIALECTS = (*ARITHMETIC, "scf", "func", "ub")
_HARMLESS = (check.ThatOp, memref.LoadOp, place.AcquireOp, place.TableOp)


@dataclass(eq=False)
class Version:
    """A function, for one kind of arguments."""

    definition: Definition
    in_task: bool
    symbol: str = ""
    variables: Variables = field(default_factory=dict)
    """Those that it starts with."""
    parameters: list[Leaf] = field(default_factory=list)
    """Their leaves. They stand for the op's own while it may yet be staged again."""
    result: Junction = field(default_factory=Junction)
    written: frozenset[Hashable] = frozenset()
    """The origins of the buffers that it may write."""
    loop_heads: dict[Hashable, Variables] = field(default_factory=dict)
    """What each of its loops turned out to carry when it was last staged."""
    op: func.FuncOp | None = None
    is_recursive: bool = False
    needs: set[Version] = field(default_factory=set)
    """The unfinished ones whose results it has taken for granted."""
    inputs: Sequence[int] = ()
    """The parameters that it uses."""
    outputs: Sequence[int] = ()
    """For each slot of the result, which of the op's results it is."""


class Program:
    def __init__(self, definitions: Sequence[Definition], stage: Callable[[Program, Version], Arm]):
        self.module = ModuleOp([])
        self.b = Builder.for_module(self.module)
        self.generated = GeneratedFunctions(self.b, self.module)
        self.definitions = definitions
        self.memo: dict[Hashable, object] = {}
        """What built-in functions have worked out once for the whole program."""
        self._stage = stage
        self._versions: dict[Hashable, Version] = {}
        self._by_symbol: dict[str, Version] = {}
        self._counts = Counter[Definition]()
        self._cyclic: set[Definition] = set()
        self._latest: dict[tuple[Definition, bool], Staged] = {}
        """What each was given by the call that made its newest version."""
        self._unfinished: list[Version] = []

    def call(self, caller: Version, key: tuple[Definition, bool], variables: Variables) -> Flow:
        """The ways back from a function that is, or is not, in a task: a return, and an exit."""
        version, arguments = self._version(key, record(variables))
        if version in self._unfinished:
            version.is_recursive = True
            version.needs.add(version)
            version.outputs = range(len(list(version.result.slots())))
        elif version.op is None:
            self._define(version)
        position = to_position(self.b.source_location)
        caller.needs |= version.needs
        caller.written |= boundary.for_caller(version.written, arguments, position)
        slots = dict(zip(version.outputs, version.result.slots(), strict=True))
        passed = [arguments[number].value for number in version.inputs]
        results = self.b.call(version.symbol, passed, [slot.type.ir for slot in slots.values()])
        result = boundary.returned(version.result, version.parameters, arguments, position)
        return result.unpack(results[number] for number in version.outputs)

    def _version(self, key: tuple[Definition, bool], given: Staged) -> tuple[Version, list[Leaf]]:
        """The one for these variables, and the leaves that it is passed."""
        definition, around = key[0], [version.definition for version in self._unfinished]
        if definition in around:
            self._cyclic.update(around[around.index(definition) :])
        is_general = definition in self._cyclic or self._counts[definition] >= _MOST_SPECIALISED
        if is_general and key in self._latest:
            given = boundary.generalised(self.b, given, self._latest[key])
        formal, arguments = boundary.abstracted(given, shares_numbers=not is_general)
        if (key, formal) not in self._versions:
            self._require_room(definition, around.count(definition))
            self._versions[key, formal] = self._declare(Version(*key), formal)
            self._latest[key] = formal
        return self._versions[key, formal], arguments

    def _require_room(self, definition: Definition, depth: int) -> None:
        if depth >= MAX_INSTANTIATION_DEPTH:
            what = f"'{definition.name}' calls itself with ever new kinds of arguments"
            raise error(self.b, f"{what}, beyond the limit of {MAX_INSTANTIATION_DEPTH} levels")
        if len(self._unfinished) >= MAX_NESTING:
            raise too_deep(to_position(self.b.source_location), "this call")
        if len(self._versions) >= _MOST_VERSIONS:
            raise error(self.b, f"the program has over {_MOST_VERSIONS} versions of its functions")

    def _declare(self, version: Version, formal: Staged) -> Version:
        version.symbol = f"{version.definition.name}.{len(self._versions)}"
        self._by_symbol[version.symbol] = version
        self._counts[version.definition] += 1
        slots = {p.number: p for p in formal.walk() if isinstance(p, Parameter)}.values()
        values = self.b.values(Block(arg_types=[slot.type.ir for slot in slots]).args)
        leaves = version.parameters = [*map(Parameter.holding, slots, values)]
        given = formal.transformed(lambda x: leaves[x.number] if isinstance(x, Parameter) else None)
        assert isinstance(given, Record)
        version.variables = by_name(given)
        for name, value in version.variables.items():
            if isinstance(value, Leaf):
                value.value.named(name)
        return version

    def _define(self, version: Version) -> None:
        b, block = self.b, Block()
        version.inputs = range(len(version.parameters))
        with b.at(InsertPoint.at_end(block)), b.located(version.definition.position):
            arm = self._settle(version)
            arm.splice(b)
            self._finish(version, block, arm.flow)

    def _settle(self, version: Version) -> Arm:
        self._unfinished.append(version)
        while True:
            assumed = version.result, _parameters_in(version.written)
            arm = self._stage(self, version)
            version.result = version.result.add(arm.flow, arm.is_inner)
            found = version.result, _parameters_in(version.written)
            if version not in version.needs or found == assumed:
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

    def _finish(self, version: Version, block: Block, flow: Flow) -> None:
        """One that recurses has been called already, so it keeps all parameters and results."""
        b = self.b
        results = unwrap(version.result.pack(b, flow))
        distinct = results if version.is_recursive else list(dict.fromkeys(results))
        b.return_(*b.values(distinct))
        stand_ins = unwrap(leaf.value for leaf in version.parameters)
        version.outputs = range(len(results))
        if not version.is_recursive:
            version.outputs = list(map(distinct.index, results))
            version.inputs = [number for number, value in enumerate(stand_ins) if value.uses]
        for value in (stand_ins[number] for number in version.inputs):
            value.replace_all_uses_with(block.insert_arg(value.type, len(block.args)))
        types = block.arg_types, [result.type for result in distinct]
        version.op = func.FuncOp(version.symbol, types, Region(block), "private")
        version.op.location = b.location

    def reached(self, block: Block) -> list[Operation] | None:
        """Its ops, and those of all that it may call. None if some are not staged yet."""
        callees = list(self.callees(block))
        if None in callees:
            return None
        return [*block.walk(), *(op for callee in callees if callee for op in callee.walk())]

    def only_computes(self, block: Block) -> bool:
        """Whether it is known to do no more than read, work out values and check them."""
        ops = self.reached(block)
        return ops is not None and all(
            op.dialect_name() in _PURE_DIALECTS or isinstance(op, _HARMLESS) for op in ops
        )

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


def _parameters_in(origins: frozenset[Hashable]) -> set[int]:
    return {origin for origin in origins if isinstance(origin, int)}
