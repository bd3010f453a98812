"""Expressions to IR. A value is a list of its leaves, or if its type is not split, its address."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.kit.branches import inverse
from gpuopt.frontends.opencl import arithmetic, core
from gpuopt.frontends.opencl.lowering import operators
from gpuopt.frontends.opencl.lowering.accesses import Accesses, PointerArgument, numbers
from gpuopt.frontends.opencl.lowering.addresses import Address, Part
from gpuopt.frontends.opencl.lowering.places import InMemory, InRegisters, Location, only_address
from gpuopt.frontends.opencl.lowering.state import Arm, State
from gpuopt.frontends.opencl.printing import Log
from gpuopt.frontends.opencl.sites import Geometry, Site
from gpuopt.frontends.opencl.types import (
    BOOL,
    ULONG,
    VOID,
    Array,
    Pointer,
    Record,
    Scalar,
    Type,
    Vector,
)
from gpuopt.support.errors import CompileError

_LONGEST_NESTED_CHAIN = 8

Case: TypeAlias = tuple[core.Expression, Arm]


class ExpressionLowering(ABC):
    def __init__(self, b: Builder, outside: InsertPoint, geometry: Geometry):
        """The builder is in the body for one item. `outside` is before the op around that."""
        self.b = b
        self.geometry = geometry
        self.accesses = Accesses(b, outside)
        self.state = State(b)
        self.log = Log(b, outside)

    @abstractmethod
    def call(self, node: core.Call, *, is_used: bool = True) -> Sequence[Part]: ...

    def evaluate(self, node: core.Expression) -> Sequence[Part]:
        with self.b.located(node.position):
            return self.expression(node)

    def discard(self, node: core.Expression) -> None:
        """A function may end without a result, if that is not used."""
        if isinstance(node, core.Call):
            with self.b.located(node.position):
                self.call(node, is_used=False)
        elif isinstance(node, core.Comma):
            for item in node.items:
                self.discard(item)
        else:
            self.evaluate(node)

    def scalar(self, node: core.Expression) -> Value:
        (value,) = numbers(self.evaluate(node))
        return value

    def expression(self, node: core.Expression) -> Sequence[Part]:
        b, type_ = self.b, node.type
        match node:
            case core.Constant():
                if isinstance(type_, Scalar):
                    return [b.constant(node.value, type_.ir)]
                return [Address(None)]
            case core.Place():
                return self.locate(node).read()
            case core.Chain():
                parts, so_far = self.evaluate(node.first), node.first.type
                for step in node.steps:
                    parts = self._apply(step, parts, so_far, self.evaluate(step.right))
                    so_far = step.result
                return parts
            case core.Convert(operand=operand) if type_ == VOID:
                self.discard(operand)
                return []
            case core.Convert(operand=operand):
                return operators.convert(self.accesses, self.evaluate(operand), operand.type, type_)
            case core.Assign():
                parts = self.evaluate(node.value)
                with b.located(node.target.position):
                    self.locate(node.target).write(parts)
                return parts
            case core.Update():
                return self._update(node)
            case core.AddressOf():
                location = self.locate(node.place, is_accessed=False)
                assert isinstance(location, InMemory) and isinstance(type_, Pointer)
                return [replace(location.address, is_inside=False).aligned(b, type_.target)]
            case core.Unary():
                change = arithmetic.negate if node.operator == "-" else inverse
                return [change(b, x) for x in numbers(self.evaluate(node.operand))]
            case core.Logical():
                return [self._logical(node)]
            case core.Conditional():
                return self._conditional(node)
            case core.Comma():
                for item in node.items[:-1]:
                    self.discard(item)
                return self.evaluate(node.items[-1])
            case core.Joined():
                return [part for item in node.parts for part in self.evaluate(item)]
            case core.Aggregate():
                return self._temporary(core.Variable(node.position, "", type_), node).read()
            case core.Call():
                return self.call(node)
            case core.Builtin():
                arguments = list(map(self._argument, node.arguments))
                site = Site(b, self.geometry, arguments, self.log)
                return node.overload.build(site)
        raise TypeError(f"{type(node).__name__} is not an expression of OpenCL C")

    def locate(self, node: core.Place, *, is_accessed: bool = True) -> Location:
        """Only an access needs its indices in range: `&a[n]` is a pointer like any other."""
        volatile = node.qualifiers.volatile
        match node:
            case core.Name(variable=variable):
                if variable.constant is not None and not variable.is_in_memory:
                    return self._temporary(variable, variable.constant)
                return self.home_of(variable)
            case core.Temporary():
                return self._temporary(node.variable, node.value)
            case core.Dereference():
                address = only_address(self.evaluate(node.pointer))
                return InMemory(self.accesses, address, node.type, volatile)
            case core.Element():
                address = self._element(node, is_accessed)
                return InMemory(self.accesses, address, node.type, volatile)
            case core.Member(record=record):
                location = self.locate(record, is_accessed=is_accessed)
                location = location.member(record.type, node.offset, node.type)
                if isinstance(location, InMemory):
                    return replace(location, volatile=volatile)
                return location
            case core.Swizzle(vector=vector):
                assert isinstance(vector.type, Vector)
                return self.locate(vector).select(node.components, vector.type.width)
        raise TypeError(f"{type(node).__name__} is not a place of OpenCL C")

    def home_of(self, variable: core.Variable, state: State | None = None) -> Location:
        if variable.is_in_memory:
            constant = None if variable in self.accesses.storages else variable.constant
            content = self._bytes_of(constant) if constant else None
            address = self.accesses.address_of(variable, content)
            return InMemory(self.accesses, address, variable.type, variable.qualifiers.volatile)
        return InRegisters(self.accesses, state or self.state, variable)

    def _bytes_of(self, constant: core.Expression) -> bytes:
        content = bytearray(constant.type.size)
        whole = core.Aggregate(constant.position, constant.type, [(0, constant)])
        for offset, part in whole.flattened():
            held = part.type if isinstance(part.type, Scalar) else ULONG
            if isinstance(part, core.Constant):
                number: int | float | None = part.value
            else:
                number = self.scalar(core.Convert(part.position, held, part)).constant
            if number is None:
                raise CompileError("this address must be a constant", part.position)
            content[offset : offset + held.size] = held.encode(number)
        return bytes(content)

    def _temporary(self, variable: core.Variable, value: core.Expression) -> Location:
        location = self.home_of(variable, State(self.b))
        self.initialize(location, value)
        return location

    def initialize(self, location: Location, value: core.Expression) -> None:
        if not isinstance(value, core.Aggregate):
            location.write(self.evaluate(value))
            return
        parts = [(offset, part.type, self.evaluate(part)) for offset, part in value.flattened()]
        if value.type.is_split:
            leaves = list(value.type.leaves())
            found = dict(zip((at for at, _ in leaves), self.accesses.zeros(leaves), strict=True))
            for offset, type_, values in parts:
                found.update(zip((at for at, _ in type_.leaves(offset)), values, strict=True))
            location.write(list(found.values()))
            return
        assert isinstance(location, InMemory)
        if not _covers([(offset, type_.size) for offset, type_, _ in parts], value.type.size):
            self.accesses.copy(location.address, None, value.type)
        for offset, type_, values in parts:
            location.member(value.type, offset, type_).write(values)

    def _element(self, node: core.Element, is_accessed: bool) -> Address:
        whole = self.locate(node.array, is_accessed=is_accessed)
        assert isinstance(whole, InMemory) and isinstance(node.index.type, Scalar)
        position = arithmetic.to_index(self.b, self.scalar(node.index), node.index.type)
        length = _checked_length(node.array) if is_accessed else None
        if length is not None:
            self.b.check_range(position, length, _title(node.array))
        is_inside = whole.address.is_inside and length is not None
        return replace(whole.address, is_inside=is_inside).advanced(position, node.type.size)

    def _apply(
        self, step: core.Step, left: Sequence[Part], given: Type, right: Sequence[Part]
    ) -> Sequence[Part]:
        with self.b.located(step.position):
            return operators.apply(self.accesses, step, left, given, right)

    def _update(self, node: core.Update) -> Sequence[Part]:
        right = self.evaluate(node.step.right)
        with self.b.located(node.target.position):
            location = self.locate(node.target)
            old = location.read()
            new = self._apply(node.step, old, node.type, right)
            new = operators.convert(self.accesses, new, node.step.result, node.type)
            location.write(new)
        return old if node.gives_old else new

    def _argument(self, node: core.Expression) -> list[Value] | PointerArgument:
        parts = self.evaluate(node)
        if isinstance(node.type, Pointer):
            return PointerArgument(self.accesses, only_address(parts), node.type)
        return numbers(parts)

    def _logical(self, node: core.Logical) -> Value:
        result, is_and = core.Variable(node.position, "", BOOL), node.operator == "&&"
        value = self.scalar(node.operands[0])
        for operand in node.operands[1:]:
            self.state[result] = [self.b.constant(not is_and, BOOL.ir)]
            arms: list[Arm] = [partial(self._set, result, operand), lambda: None]
            self.state.branch(value, *(arms if is_and else arms[::-1]))
            (value,) = numbers(self.take(result))
        return value

    def _conditional(self, node: core.Conditional) -> Sequence[Part]:
        if node.arms and isinstance(node.arms[0][0].type, Vector):
            arms = [(numbers(self.evaluate(t)), numbers(self.evaluate(x))) for t, x in node.arms]
            values = numbers(self.evaluate(node.otherwise))
            for masks, choices in reversed(arms):
                rows = zip(masks, choices, values, strict=True)
                values = [self.b.select(mask < 0, x, y) for mask, x, y in rows]
            return values
        held = node.type if node.type.is_split else Pointer(node.type)
        result = core.Variable(node.position, "", held)
        cases = [(test, partial(self._set, result, choice)) for test, choice in node.arms]
        self.choose(cases, partial(self._set, result, node.otherwise))
        return self.take(result)

    def _set(self, variable: core.Variable, value: core.Expression) -> None:
        self.state[variable] = self.evaluate(value)

    def take(self, variable: core.Variable) -> Sequence[Part]:
        """The value of a variable that is then no longer needed."""
        parts = self.home_of(variable).read()
        self.state.forget([variable])
        return parts

    def choose(self, cases: Sequence[Case], otherwise: Arm) -> None:
        """Run the first arm whose test holds. A long chain is halved, to keep the IR shallow."""
        if not cases:
            otherwise()
        elif len(cases) <= _LONGEST_NESTED_CHAIN:
            (test, then), *rest = cases
            self.state.branch(self.scalar(test), then, lambda: self.choose(rest, otherwise))
        else:
            middle, at = len(cases) // 2, cases[0][0].position
            missed = core.Variable(at, "", BOOL)
            self.choose(cases[:middle], partial(self._set, missed, core.Constant(at, BOOL, 1)))
            (condition,) = numbers(self.take(missed))
            self.state.branch(condition, lambda: self.choose(cases[middle:], otherwise))


def _covers(parts: Sequence[tuple[int, int]], size: int) -> bool:
    """Whether parts with these offsets and sizes, which may overlap, leave no byte out."""
    end = 0
    for offset, length in sorted(parts):
        if offset <= end:
            end = max(end, offset + length)
    return end == size


def _checked_length(array: core.Place) -> int | None:
    """A struct's last field, if it has one element, is an old way to write an open length."""
    if isinstance(array.type, Vector):
        return array.type.width
    assert isinstance(array.type, Array)
    if array.type.length == 1 and isinstance(array, core.Member):
        assert isinstance(array.record.type, Record)
        return None if array.record.type.fields[-1].name == array.name else 1
    return array.type.length


def _title(array: core.Place) -> str:
    match array:
        case core.Name(variable=core.Variable(name=name)) | core.Member(name=name) if name:
            return f"'{name}'"
        case core.Element():
            return f"a row of {_title(array.array).removeprefix('a row of ')}"
    return f"this '{array.type}'"
