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
from gpuopt.dialects.types import i32
from gpuopt.passes.functions.slots import Layout, lay_out
from gpuopt.passes.rewriting import error, find
from gpuopt.passes.utils.conversion import Splitter
from gpuopt.passes.utils.symbols import Functions
from gpuopt.support.graphs import strong_components

_MOST_UNBOXED_IN_CYCLE = 4
"""Closures of such a type capture each other, so a wide one would widen all their functions."""


@dataclass(frozen=True)
class Defunctionalize(ModulePass):
    """Turn the closures that are chosen at run time into data (Reynolds, 1972).

    A closure becomes a tuple: the number of its function among those of its type, then fields
    for the captures. Captures that may contain a closure of their own type are boxed.

        %f = fn.closure @add(%k : i32)
        %y = fn.apply %g(%x)

    becomes

        %f = rec.make(%one, %undefined, %k)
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
        self.variants: dict[fn.ClosureType, dict[_Variant, int]] = defaultdict(dict)
        self.layouts: dict[fn.ClosureType, Layout] = {}
        for op in find(module, fn.ClosureOp):
            numbers = self.variants[op.result.type]
            numbers.setdefault(_variant(op), len(numbers))
        holds = {
            type_: [t for v in variants for t in _closure_types(v.captures) if t in self.variants]
            for type_, variants in self.variants.items()
        }
        self.cycles = {t: set(cycle) for cycle in strong_components(holds) for t in cycle}
        self.recursive = {t for t, held in holds.items() if not self.cycles[t].isdisjoint(held)}

    def is_boxed(self, type_: fn.ClosureType, variant: _Variant) -> bool:
        if len(variant.captures) > _MOST_UNBOXED_IN_CYCLE and type_ in self.recursive:
            return True
        return not self.cycles[type_].isdisjoint(_closure_types(variant.captures))

    def layout(self, type_: fn.ClosureType) -> Layout:
        if type_ not in self.layouts:
            fields = [
                [rec.box] if self.is_boxed(type_, v) else self.all_parts(v.captures)
                for v in self.variants[type_]
            ]
            self.layouts[type_] = lay_out(fields)
        return self.layouts[type_]

    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        match type_:
            case fn.ClosureType():
                return [rec.tuple_type([i32, *self.layout(type_).types])]
            case fa.ArrayType():
                return [fa.ArrayType(*self.parts(type_.element))]
            case TupleType():
                return [rec.tuple_type(self.all_parts(type_.types))]
        return [type_]

    def convert(self, op: Operation) -> Sequence[Sequence[Value]]:
        if isinstance(op, (fn.LambdaOp, fn.LetRecOp)):
            raise error(op, "this function has not been lifted: run lift-lambdas first")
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
        number = self.variants[type_][_variant(op)]
        if self.is_boxed(type_, _variant(op)):
            captures = [b.emit(rec.BoxOp(unwrap(captures)))]
        return b.record(b.constant(number, i32), *self.layout(type_).pack(b, number, captures))

    def add_dispatchers(self) -> None:
        for type_, (name, first_use) in self.dispatchers.items():
            block = Block(arg_types=self.all_parts([type_, *type_.inputs]))
            b = Builder(InsertPoint.at_end(block), first_use.location)
            closure, *arguments = b.values(block.args)
            results = self.all_parts(type_.outputs)
            branches = [
                partial(self._call, b, type_, variant, closure, arguments)
                for variant in self.variants[type_]
            ]
            if branches:
                b.return_(*b.switch(b.field(closure, 0), branches))
            else:  # No closure of this type is ever made, so nothing calls this.
                b.return_(*map(b.undefined, results))
            self.functions.add(name, Region(block), results, first_use)

    def _call(
        self,
        b: Builder,
        type_: fn.ClosureType,
        variant: _Variant,
        closure: Value,
        arguments: list[Value],
    ) -> list[Value]:
        slots = self.layout(type_).slots[self.variants[type_][variant]]
        captures = [b.field(closure, 1 + slot) for slot in slots]
        if self.is_boxed(type_, variant):
            captures = b.emit_all(rec.UnboxOp(captures[0].ssa, self.all_parts(variant.captures)))
        return b.call(variant.callee, [*captures, *arguments], self.all_parts(type_.outputs))
