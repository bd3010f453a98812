"""The types that a program writes, and the records that it declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import TypeAlias

from gpuopt.frontends.fugl import syntax, types
from gpuopt.frontends.fugl.modules import Declared, Member, Namespace
from gpuopt.frontends.fugl.types import Type
from gpuopt.frontends.kit import strong_components
from gpuopt.support.errors import CompileError
from gpuopt.support.graphs import is_cycle
from gpuopt.support.limits import MAX_NESTING
from gpuopt.support.source import Position

Report: TypeAlias = Callable[[str, Position], None]
Suggest: TypeAlias = Callable[[str, Iterable[str]], str]

_MOST_PARTS = 10_000
"""Each field is a value of its own in the IR, and each level can double their number."""


class Annotations:
    def __init__(self, top: Namespace, report: Report, suggest: Suggest):
        self.report, self.suggest = report, suggest
        self.records = {
            declared: types.Record(declared.name)
            for declared in top.declarations()
            if isinstance(declared.syntax, syntax.Record)
        }
        self._measure = cache(self._measured)
        for declared, record in self.records.items():
            assert isinstance(declared.syntax, syntax.Record)
            record.names, record.fields = self._fields(declared.syntax.fields, declared.home, {})
        self._find_cycles()

    def resolve(self, node: syntax.Type, home: Namespace, known: Mapping[str, Type] | None) -> Type:
        """`known` gives the type variables. If it is None, any unknown name is one."""
        match node:
            case syntax.ArrayType():
                return types.Array(self.resolve(node.element, home, known))
            case syntax.DeviceType():
                array = self.resolve(node.array, home, known)
                if not (isinstance(array, types.Array) or array is types.UNKNOWN):
                    self.report(f"only an array can be 'gpu', not {array}", node.position)
                return types.placed(array, True)
            case syntax.TupleType():
                return types.Tuple(*self._fields(node.fields, home, known))
            case syntax.FunctionType():
                parameters = self.parameters(node.parameters, home, known)
                return types.Function(parameters, self.resolve(node.result, home, known))
        return self._named(node, home, known)

    def parameters(
        self, nodes: Sequence[syntax.Typed], home: Namespace, known: Mapping[str, Type] | None
    ) -> tuple[Type, ...]:
        self.require_distinct(nodes)
        resolved = [(node, self.resolve(node.type, home, known)) for node in nodes]
        return tuple(types.Mutable(type_) if node.mutable else type_ for node, type_ in resolved)

    def require_distinct(self, nodes: Sequence[syntax.Typed | syntax.Binding]) -> None:
        seen = set()
        for node in nodes:
            if node.name and node.name in seen:
                self.report(f"'{node.name}' is declared twice", node.position)
            seen.add(node.name)

    def require_modest(self, type_: Type, position: Position) -> None:
        size, depth = self._measured(type_)
        if size > _MOST_PARTS or depth > MAX_NESTING:
            limit = f"{MAX_NESTING} levels" if depth > MAX_NESTING else f"{_MOST_PARTS:,} parts"
            raise CompileError(f"the type of this exceeds the limit of {limit}", position)

    def _measured(self, type_: Type) -> tuple[int, int]:
        """Only records are remembered, since hashing another type takes as long as measuring it."""
        inner = [
            (1, 0)
            if isinstance(t, types.Record) and t.recursive
            else (self._measure if isinstance(t, types.Record) else self._measured)(t)
            for t in types.parts(type_)
        ]
        return 1 + sum(size for size, _ in inner), max((depth + 1 for _, depth in inner), default=0)

    def _fields(
        self, nodes: Sequence[syntax.Typed], home: Namespace, known: Mapping[str, Type] | None
    ) -> tuple[tuple[str, ...], tuple[Type, ...]]:
        self.require_distinct(nodes)
        for node in filter(lambda node: node.mutable, nodes):
            self.report("a field cannot be mutable; a whole variable can", node.position)
        fields = (self.resolve(node.type, home, known) for node in nodes)
        return tuple(node.name for node in nodes), tuple(fields)

    def _named(
        self, node: syntax.TypeName, home: Namespace, known: Mapping[str, Type] | None
    ) -> Type:
        first, *rest = node.path
        member: Member | None = home.find(first)
        for name in rest:
            member = member.members.get(name) if isinstance(member, Namespace) else None
        if isinstance(member, Declared) and member in self.records:
            return self.records[member]
        if not rest and (found := types.NAMED_TYPES.get(first) or (known or {}).get(first)):
            return found
        if not rest and known is None:
            return types.Variable(first)
        name = ".".join(node.path)
        self.report(f"there is no type '{name}'{self._suggestion(name)}", node.position)
        return types.UNKNOWN

    def doubt(self, variable: str) -> str:
        """The end of a message, if this type variable looks like a misspelt type."""
        suggestion = self._suggestion(variable) if len(variable) > 2 else ""
        return suggestion and f"; '{variable}' is a type variable{suggestion}"

    def _suggestion(self, name: str) -> str:
        return self.suggest(name, chain(types.NAMED_TYPES, map(str, self.records.values())))

    def _find_cycles(self) -> None:
        def graph(through: tuple[type, ...]) -> dict[types.Record, list[types.Record]]:
            return {
                record: [
                    inner
                    for field in record.fields
                    for inner in types.within(field, lambda t: isinstance(t, through))
                    if isinstance(inner, types.Record)
                ]
                for record in self.records.values()
            }

        at = {record: declared.syntax.position for declared, record in self.records.items()}
        holds = graph((types.Tuple,))
        for cycle in strong_components(holds):
            if is_cycle(cycle, holds):
                first = cycle[0]
                self.report(
                    f"'{first}' contains itself, other than in an array or a function", at[first]
                )
        reaches = graph((types.Tuple, types.Array, types.Function, types.Mutable))
        for cycle in strong_components(reaches):
            for record in cycle:
                record.recursive = is_cycle(cycle, reaches)
            for record in cycle:
                self.require_modest(record, at[record])
