from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TupleType
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import fa, fn, rec
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i32, i64
from gpuopt.passes.conversion import Splitter
from gpuopt.passes.rewriting import find
from gpuopt.passes.symbols import Functions
from gpuopt.support.graphs import strong_components


@dataclass(frozen=True)
class Defunctionalize(ModulePass):
    """Turn the closures that are chosen at run time into data (Reynolds, 1972).

    A closure becomes a tuple: the number of its function among those of its type, then a field
    for the captures of each. Captures that may contain a closure of their own type are boxed.

        %f = fn.closure @add(%k : i32)
        %y = fn.apply %g(%x)

    becomes

        %f = rec.make(%one, %undefined, %captures)
        %y = func.call @apply(%g, %x)      // which switches on the number
    """

    name = "defunctionalize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        converter = _ClosureConverter(op)
        converter.convert_module(op)
        converter.add_dispatchers()


class _Variant(NamedTuple):
    callee: str
    captures: tuple[Attribute, ...]


def _variant(op: fn.ClosureOp) -> _Variant:
    return _Variant(op.callee.root_reference.data, op.captures.types)


def _closure_types(types: Sequence[Attribute]) -> Iterator[fn.ClosureType]:
    for type_ in types:
        _, leaf = fa.rank_and_leaf(type_)
        if isinstance(leaf, fn.ClosureType):
            yield leaf
        elif isinstance(leaf, TupleType):
            yield from _closure_types(leaf.types.data)


class _ClosureConverter(Splitter):
    def __init__(self, module: ModuleOp):
        super().__init__()
        self.functions = Functions(module)
        self.dispatchers: dict[fn.ClosureType, tuple[str, Operation]] = {}
        self.variants: dict[fn.ClosureType, list[_Variant]] = defaultdict(list)
        for op in find(module, fn.ClosureOp):
            if _variant(op) not in self.variants[op.result.type]:
                self.variants[op.result.type].append(_variant(op))
        holds = {
            type_: [t for v in variants for t in _closure_types(v.captures) if t in self.variants]
            for type_, variants in self.variants.items()
        }
        self.cycles = {t: set(cycle) for cycle in strong_components(holds) for t in cycle}

    def is_boxed(self, type_: fn.ClosureType, variant: _Variant) -> bool:
        return not self.cycles[type_].isdisjoint(_closure_types(variant.captures))

    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        match type_:
            case fn.ClosureType():
                fields = [
                    i64 if self.is_boxed(type_, v) else rec.tuple_type(self.all_parts(v.captures))
                    for v in self.variants[type_]
                ]
                return [rec.tuple_type([i32, *fields])]
            case fa.ArrayType():
                return [fa.ArrayType(*self.parts(type_.element))]
            case TupleType():
                return [rec.tuple_type(self.all_parts(type_.types))]
        return [type_]

    def convert(self, op: Operation) -> Sequence[Sequence[Value]]:
        if isinstance(op, fn.ClosureOp):
            return [[self._make(op)]]
        if isinstance(op, fn.ApplyOp):
            type_ = op.function.type
            assert isinstance(type_, fn.ClosureType)
            if type_ not in self.dispatchers:
                self.dispatchers[type_] = self.functions.fresh_name("apply"), op
            name, results = self.dispatchers[type_][0], self.all_parts(op.result_types)
            return [[v] for v in self.b.call(name, self.flatten_all(op.operands), results)]
        return super().convert(op)

    def _make(self, op: fn.ClosureOp) -> Value:
        b, type_, captures = self.b, op.result.type, self.flatten_all(op.captures)
        number = self.variants[type_].index(_variant(op))
        fields = [b.undefined(field) for field in rec.fields_of(*self.parts(type_))]
        fields[0] = b.constant(number, i32)
        if self.is_boxed(type_, _variant(op)):
            fields[1 + number] = b.emit(rec.BoxOp(unwrap(captures)))
        else:
            fields[1 + number] = b.record(*captures)
        return b.record(*fields)

    def add_dispatchers(self) -> None:
        for type_, (name, first_use) in self.dispatchers.items():
            block = Block(arg_types=self.all_parts([type_, *type_.inputs]))
            b = Builder(InsertPoint.at_end(block), first_use.location)
            closure, *arguments = b.values(block.args)
            results = self.all_parts(type_.outputs)
            branches = [
                partial(self._call, b, type_, number, closure, arguments)
                for number in range(len(self.variants[type_]))
            ]
            if branches:
                b.return_(*b.switch(b.field(closure, 0), branches))
            else:  # No closure of this type is ever made, so nothing calls this.
                b.return_(*map(b.undefined, results))
            self.functions.add(name, Region(block), results, first_use)

    def _call(
        self, b: Builder, type_: fn.ClosureType, number: int, closure: Value, arguments: list[Value]
    ) -> list[Value]:
        variant, field = self.variants[type_][number], b.field(closure, 1 + number)
        if self.is_boxed(type_, variant):
            captures = b.emit_all(rec.UnboxOp(field.ssa, self.all_parts(variant.captures)))
        else:
            captures = b.fields(field)
        return b.call(variant.callee, [*captures, *arguments], self.all_parts(type_.outputs))
