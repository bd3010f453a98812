"""The arrays of one kernel: making them, and finding those that a pointer may point into."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import BytesAttr, DenseArrayBase, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Memory, Value, unwrap
from gpuopt.dialects.types import i1
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.lowering.addresses import Address, Choice, Storage, Targets
from gpuopt.frontends.opencl.lowering.identities import Identities
from gpuopt.frontends.opencl.types import Array, Pointer, Space, Type, unit_of
from gpuopt.support.errors import CompileError

MOST_PRIVATE_BYTES = 512 << 10
"""What a CUDA thread can have."""

Action = Callable[[Storage], Sequence[Value]]


class Storages:
    """Arrays are made where the builder is now, and what all items share, at `outside`."""

    def __init__(self, b: Builder, outside: InsertPoint):
        self.b = b
        self.outside = outside
        self.storages: dict[core.Variable, Storage] = {}
        self.escaped: dict[Space, Targets] = defaultdict(lambda: Targets([None]))
        """What a pointer that has been in memory or in an integer may point into."""
        self.identities = Identities(b)
        self._count = 0
        self._private_bytes = 0
        self._marker = b.insert(_placeholder([]))
        self._deferred: list[tuple[Operation, Choice, Action]] = []

    @property
    def top(self) -> InsertPoint:
        return InsertPoint.before(self._marker)

    def adopt(self, variable: core.Variable, memory: Memory, length: Value) -> Storage:
        """An array that the variable is, or points to."""
        self._count += 1
        title = f"'{variable.name}'" if variable.name else "an unnamed array"
        self.b.value(memory.ssa).named(variable.name)
        held = variable.type.target if isinstance(variable.type, Pointer) else variable.type
        return Storage(self._count, title, _innermost(held), memory, length)

    def local(self, variable: core.Variable, count: Value) -> Storage:
        """One of `count` elements, which must be known outside."""
        type_ = variable.type
        assert isinstance(type_, Pointer | Array)
        element = type_.target if isinstance(type_, Pointer) else type_.element
        unit = unit_of(element)
        with self.b.at(self.outside):
            length = count * max(element.size // unit.size, 1)
        with self.b.at(self.top):
            return self.adopt(variable, self.b.local(unit.ir, length), length)

    def address_of(self, variable: core.Variable, content: bytes | None = None) -> Address:
        """All the inlined copies of a function share its arrays, as only one runs at a time.

        A constant is given its `content` the first time.
        """
        if variable not in self.storages:
            with self.b.located(variable.position):
                self.storages[variable] = self._allocate(variable, content)
        return Address(self.storages[variable], is_inside=bool(variable.type.size))

    def _allocate(self, variable: core.Variable, content: bytes | None) -> Storage:
        b, type_, unit = self.b, variable.type, unit_of(variable.type)
        is_local, count = variable.qualifiers.space is Space.LOCAL, type_.size // unit.size
        with b.at(self.outside):
            length = b.index(count)
        with b.at(self.top):
            if content is not None:
                table = DenseArrayBase(unit.ir, BytesAttr(content))
                memory = b.memory(b.emit(place.TableOp(table)).ssa)
            elif is_local:
                memory = b.local(unit.ir, length)
            else:
                self._reserve(variable)
                memory = b.scratch(unit.ir, count)
        storage = self.adopt(variable, memory, length)
        storage.element = _innermost(type_)
        storage.is_shared, storage.is_writable = is_local, content is None
        return storage

    def _reserve(self, variable: core.Variable) -> None:
        self._private_bytes += variable.type.size
        if self._private_bytes > MOST_PRIVATE_BYTES:
            limit = f"the limit of {MOST_PRIVATE_BYTES >> 10} KiB"
            raise CompileError(f"a work-item's private memory exceeds {limit}", variable.position)

    def at_target(
        self, address: Address, results: Sequence[Attribute], action: Action
    ) -> Sequence[Value]:
        """Do something to the array that the address is in. If that is open, do it in `finish`."""
        if isinstance(address.base, Storage):
            return action(address.base)
        choice = address.base or Choice(address.number(self.b), Targets([None]))
        op = self.b.insert(_placeholder(results))
        self._deferred.append((op, choice, action))
        return self.b.values(op.results)

    def finish(self) -> None:
        # Last first, since an action may use what an earlier placeholder gives.
        for op, choice, action in reversed(self._deferred):
            with self.b.at(InsertPoint.before(op)), self.b.located(op):
                results = self._dispatch(choice, op.result_types, action)
            Rewriter.replace_op(op, [], unwrap(results))
        Rewriter.erase_op(self._marker)

    def _dispatch(
        self, choice: Choice, results: Sequence[Attribute], action: Action
    ) -> Sequence[Value]:
        b, number, candidates = self.b, choice.number, choice.targets.resolve()
        arrays = [storage for storage in candidates if storage is not None]
        if None in candidates:
            tests = (number.eq(storage.number) for storage in arrays)
            is_valid = reduce(Value.__or__, tests, b.constant(0, i1))
            b.check(is_valid, "this pointer is null, or points to no array")
        if not arrays:
            return [b.constant(0, type_) for type_ in results]
        arms = [(partial(number.eq, s.number), partial(action, s)) for s in arrays[:-1]]
        return b.cases(arms, partial(action, arrays[-1]))


def _placeholder(results: Sequence[Attribute]) -> Operation:
    return UnrealizedConversionCastOp.create(result_types=results)


def _innermost(type_: Type) -> Type:
    while isinstance(type_, Array):
        type_ = type_.element
    return type_
