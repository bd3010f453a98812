"""Rebuilding functions while each value of some types becomes several values of others."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseArrayBase, FunctionType, ModuleOp, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import erase, error

T = TypeVar("T")

_SEGMENTS = "operandSegmentSizes"


class Converter(ABC, Generic[T]):
    """Copies functions op by op, keeping for each old value a `T` that stands for it.

    An op that `convert` does not treat specially is copied with its operands, results and block
    arguments flattened, which suits calls, control flow and any other variadic op.
    """

    def __init__(self) -> None:
        self.b = Builder(InsertPoint.at_end(Block()))
        self.known: dict[SSAValue, T] = {}

    @abstractmethod
    def parts(self, type_: Attribute) -> Sequence[Attribute]:
        """The types that a value of this type is passed as."""

    @abstractmethod
    def flatten(self, value: SSAValue) -> Sequence[Value]:
        """An old value as new ones of the types that `parts` gives."""

    @abstractmethod
    def unflatten(self, type_: Attribute, parts: Sequence[Value]) -> T:
        """The inverse of `flatten`."""

    def convert(self, op: Operation) -> Sequence[T]:
        """Build what stands for `op`, and return what stands for its results."""
        properties = dict(op.properties)
        if isinstance(segments := properties.get(_SEGMENTS), DenseArrayBase):
            types = iter(op.operand_types)
            sizes = [len(self.all_parts(islice(types, int(n)))) for n in segments.get_values()]
            properties[_SEGMENTS] = DenseArrayBase.from_list(i32, sizes)
        copy = op.create(
            operands=unwrap(self.flatten_all(op.operands)),
            result_types=self.all_parts(op.result_types),
            properties=properties,
            attributes=op.attributes,
            regions=[self.convert_region(region) for region in op.regions],
        )
        parts = [self.b.emit(copy)] if len(copy.results) == 1 else self.b.emit_all(copy)
        return self.unflatten_all(op.result_types, parts)

    def convert_module(self, module: ModuleOp) -> None:
        """Replace each function that has a value to convert. If this fails, nothing has changed."""
        old = [op for op in module.ops if isinstance(op, func.FuncOp) and self.concerns(op)]
        new = [self.convert_function(function) for function in old]
        for before, after in zip(old, new, strict=True):
            module.body.block.insert_op_before(after, before)
            erase(before)

    def concerns(self, function: func.FuncOp) -> bool:
        types = {*function.function_type.inputs, *function.function_type.outputs}
        types.update(result.type for op in nested_ops(function) for result in op.results)
        return any(list(self.parts(type_)) != [type_] for type_ in types)

    def convert_function(self, function: func.FuncOp) -> func.FuncOp:
        old = function.function_type
        type_ = FunctionType.from_lists(self.all_parts(old.inputs), self.all_parts(old.outputs))
        with self.b.located(function):
            body = self.convert_region(function.body)
        return self.function_like(function, type_, body)

    @staticmethod
    def function_like(old: func.FuncOp, type_: FunctionType, body: Region) -> func.FuncOp:
        new = func.FuncOp(old.sym_name.data, type_, body, old.sym_visibility)
        new.attributes, new.location = dict(old.attributes), old.location
        return new

    def convert_region(self, region: Region) -> Region:
        if not region.blocks:
            return Region()
        if len(region.blocks) > 1:
            assert region.parent is not None
            raise error(region.parent, "branches between blocks are not supported: use scf")
        old = region.block
        new = Block(arg_types=self.all_parts(old.arg_types))
        with self.b.inside(new):
            self.bind(old.args, self.unflatten_all(old.arg_types, self.b.values(new.args)))
            self.convert_ops(old.ops)
        return Region(new)

    def convert_ops(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            with self.b.located(op):
                self.bind(op.results, self.convert(op))

    def bind(self, old: Sequence[SSAValue], new: Sequence[T]) -> None:
        for value, converted in zip(old, new, strict=True):
            self.known[value] = converted
            if value.name_hint is not None:
                self.name(converted, value.name_hint)

    @abstractmethod
    def name(self, converted: T, hint: str) -> None:
        """Carry a name over, for the sake of printed IR."""

    def all_parts(self, types: Iterable[Attribute]) -> list[Attribute]:
        return [part for type_ in types for part in self.parts(type_)]

    def flatten_all(self, values: Iterable[SSAValue]) -> list[Value]:
        return [part for value in values for part in self.flatten(value)]

    def unflatten_all(self, types: Iterable[Attribute], parts: Iterable[Value]) -> list[T]:
        rest: Iterator[Value] = iter(parts)
        return [self.unflatten(t, list(islice(rest, len(self.parts(t))))) for t in types]


class Splitter(Converter[Sequence[Value]]):
    """A converter for which a value is nothing but the list of its parts."""

    def flatten(self, value: SSAValue) -> Sequence[Value]:
        return self.known[value]

    def unflatten(self, type_: Attribute, parts: Sequence[Value]) -> Sequence[Value]:
        return parts

    def name(self, converted: Sequence[Value], hint: str) -> None:
        for part in converted:
            part.named(hint)
