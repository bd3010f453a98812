"""Converting array values to views, wherever they are read, passed or joined."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeAlias

from xdsl.dialects import arith, func, scf, ub
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuopt.dialects import entries, fa, fn, place, text
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.locations import to_position
from gpuopt.dialects.place import Access
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import index
from gpuopt.passes.memory.growth import Appender, dense, reserve
from gpuopt.passes.memory.splits import Split, fetch, gather, total
from gpuopt.passes.memory.views import Dense, Ragged, View, from_parts, part_types
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.utils.conversion import Converter

Item: TypeAlias = Value | View | Split


class RaggedAtJoin(Exception):
    """A ragged array met a call, conditional or loop that passes arrays of its type as dense."""

    def __init__(self, type_: Attribute):
        self.type = type_


class ArrayValues(Converter[Item]):
    def __init__(self, ragged_types: set[Attribute]):
        super().__init__()
        self.ragged_types = ragged_types
        self.tabled: dict[SSAValue, View] = {}
        """Dense arrays that the loops around this point pass on as ragged ones."""

    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        if isinstance(type_, place.SplitType):
            return [*self.parts(place.array_of(type_)), index, index]
        rank, leaf = fa.rank_and_leaf(type_)
        return part_types(rank, leaf, ragged=type_ in self.ragged_types) if rank else [type_]

    def flatten(self, value: SSAValue) -> Sequence[Value]:
        return self.flatten_item(self.tabled.get(value) or self.known[value], value.type)

    def flatten_item(self, item: Item, type_: Attribute) -> Sequence[Value]:
        if isinstance(item, Value):
            return [item]
        if isinstance(item, Split):
            return [*self.flatten_item(item.block, place.array_of(type_)), item.start, item.length]
        if type_ in self.ragged_types:
            return item.ragged(self.b).parts()
        if isinstance(item, Ragged):
            raise RaggedAtJoin(type_)
        return item.parts()

    def unflatten(self, type_: Attribute, parts: Sequence[Value]) -> Item:
        if isinstance(type_, place.SplitType):
            return Split(as_view(self.unflatten(place.array_of(type_), parts[:-2])), *parts[-2:])
        rank, _ = fa.rank_and_leaf(type_)
        return from_parts(rank, parts, ragged=type_ in self.ragged_types) if rank else parts[0]

    def name(self, converted: Item, hint: str) -> None:
        (converted if isinstance(converted, Value) else converted.parts()[0]).named(hint)

    def scalar(self, value: SSAValue) -> Value:
        return scalars([self.known[value]])[0]

    def view(self, value: SSAValue) -> View:
        return as_view(self.known[value])

    def split(self, value: SSAValue) -> Split:
        item = self.known[value]
        assert isinstance(item, Split)
        return item

    def run(self, region: Region, *arguments: Item) -> list[Item]:
        """Convert a region at the current point, and return the operands of its terminator."""
        *ops, end = region.block.ops
        self.bind(region.block.args, arguments)
        self.convert_ops(ops)
        return [self.known[operand] for operand in end.operands]

    def convert_ops(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            outer = self.tabled
            if self.ragged_types and op.regions and not isinstance(op, scf.IfOp):
                with self.b.located(op):
                    self.tabled = outer | self._tables_for(op)
            super().convert_ops([op])
            self.tabled = outer

    def _tables_for(self, loop: Operation) -> dict[SSAValue, View]:
        """A table of rows takes a loop to make, so it is not left to each iteration."""
        passers = (op for op in nested_ops(loop) if op.dialect_name() != "fa")
        passed = dict.fromkeys(v for op in passers for v in op.operands if v not in self.tabled)
        return {
            array: self.view(array).ragged(self.b)
            for array in passed
            if array.type in self.ragged_types and not defined_in(array, loop)
        }

    def convert(self, op: Operation) -> Sequence[Item]:
        b = self.b
        match op:
            case fa.LengthOp():
                return [self.view(op.array).length]
            case fa.WidthOp():
                return [self.view(op.array).width(b, "cannot transpose this array")]
            case fa.ExtractOp():
                return [self.view(op.array).at(b, self.scalar(op.index))]
            case fa.SliceOp():
                return [self.view(op.array).slice(b, self.scalar(op.start), self.scalar(op.length))]
            case fa.StringOp():
                length = b.index(len(op.content.data.encode()))
                return [Dense(b.emit(place.ConstantOp(op.content)), b.index(0), [length])]
            case fa.Change():
                return [self._change(op)]
            case place.JoinOp():
                return [Split(self.view(op.block), self.scalar(op.start), self.scalar(op.length))]
            case place.BlockOp():
                split = self.split(op.split)
                return [split.block, split.start, split.length]
            case place.FetchOp():
                return [fetch(b, self.split(op.split), *map(self.scalar, (op.start, op.count)))]
            case place.GatherOp():
                return [gather(b, self.split(op.split))]
            case place.TotalOp():
                return [total(b, _row_at(b, self.view(op.array)))]
            case text.PrintOp():
                buffer, start, count = self.flatten(op.text)
                b.insert(text.WriteOp(b.acquire(buffer, Access.READ).ssa, start.ssa, count.ssa))
                return []
            case ub.PoisonOp():
                parts = [b.undefined(part) for part in self.parts(op.result.type)]
                if isinstance(op.result.type, fa.ArrayType):
                    parts[2] = b.index(0)  # Its length: it may be copied, as a row of an array.
            case arith.SelectOp():
                pairs = zip(self.flatten(op.lhs), self.flatten(op.rhs), strict=True)
                parts = [b.select(self.scalar(op.cond), *pair) for pair in pairs]
            case scf.IfOp():
                parts = self._conditional(op)
            case _:
                return super().convert(op)
        return self.unflatten_all(op.result_types, parts)

    def _change(self, op: fa.Change) -> View:
        b, view = self.b, self.view(op.array)
        if isinstance(op, fa.OwnOp):
            return view.own(b)
        if isinstance(op, fa.ReserveOp):
            return reserve(b, self._with_table(view), self.scalar(op.room))
        path, new = list(map(self.scalar, op.operands[1:-1])), self.known[op.operands[-1]]
        assert not isinstance(new, Split)
        if isinstance(op, fa.UpdateOp) and isinstance(new, Value):
            _row_at(b, view, path[:-1]).store(b, path[-1], new)
            return view
        if isinstance(view, Dense) and len(view.shape) == 1:
            return (
                view.append(b, new) if isinstance(new, Value) else view.extend(b, _row_at(b, new))
            )
        ragged = self._with_table(view)
        if isinstance(op, fa.UpdateOp) and op.fits:
            ragged.overwrite(b, path[0], _row_at(b, new))
            return ragged
        appender = Appender.resume(b, ragged)
        if isinstance(op, fa.ExtendOp):
            appender.extend(self.view(op.more))
        else:
            (appender.append if isinstance(op, fa.AppendOp) else appender.replace)(new, path)
        return appender.tidied(ragged.limit)

    def _with_table(self, rows: View) -> Ragged:
        ragged = rows.ragged(self.b)
        assert isinstance(ragged, Ragged)
        return ragged

    def _conditional(self, op: scf.IfOp) -> list[Value]:
        """A part that both branches share passes it by, so that a shape stays visibly invariant."""
        then, otherwise = map(self.convert_region, op.regions)
        types = self.all_parts(op.result_types)
        parts = self.b.emit_all(scf.IfOp(self.scalar(op.cond).ssa, types, then, otherwise))
        return [
            self.b.value(shared) if (shared := yielded(then)[k]) is yielded(otherwise)[k] else part
            for k, part in enumerate(parts)
        ]

    def convert_function(self, function: func.FuncOp) -> func.FuncOp:
        """An entry point takes and returns dense arrays, as `support.signature` lays them out."""
        signature = function.attributes.get(entries.SIGNATURE)
        if not isinstance(signature, fn.SignatureAttr):
            return super().convert_function(function)
        b, shapes = self.b, list(map(fa.rank_and_leaf, function.function_type.inputs))
        block = Block(arg_types=[t for rank, leaf in shapes for t in _argument_types(rank, leaf)])
        parameters = iter(b.values(block.args))
        with b.located(to_position(signature.at) or function), b.inside(block):
            arguments = [
                Dense(first, b.index(0), list(islice(parameters, rank))) if rank else first
                for (rank, _), first in zip(shapes, parameters, strict=False)
            ]
            results: list[Value] = []
            for item in self.run(function.body, *arguments):
                complaint = "cannot return this array"
                results += (
                    [item]
                    if isinstance(item, Value)
                    else dense(b, as_view(item), complaint).parts()
                )
            b.return_(*results)
        type_ = FunctionType.from_lists(block.arg_types, [result.type for result in results])
        return self.function_like(function, type_, Region(block))


def _row_at(b: Builder, array: Item, path: Sequence[Value] = ()) -> Dense:
    for position in path:
        array = as_view(array).at(b, position)
    assert isinstance(array, Dense)
    return array


def _argument_types(rank: int, leaf: Attribute) -> list[Attribute]:
    return [part_types(rank, leaf, ragged=False)[0], *[index] * rank] if rank else [leaf]


def as_view(item: Item) -> View:
    assert isinstance(item, Dense | Ragged)
    return item


def scalars(items: Sequence[Item]) -> list[Value]:
    values = [item for item in items if isinstance(item, Value)]
    assert len(values) == len(items)
    return values
