"""Writing one function of the `llvm` dialect, block by block."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TypeAlias

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    StringAttr,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuopt.dialects import llvmx
from gpuopt.dialects.folding import wrap
from gpuopt.dialects.types import i1, i8, i64

PTR = llvm.LLVMPointerType()
MONOTONIC, ACQUIRE, SEQUENTIAL = 2, 4, 7
"""LLVM's numbers for three atomic orderings."""

Index: TypeAlias = SSAValue | int

_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


def stored_type(type_: Attribute) -> Attribute:
    return i8 if type_ == i1 else type_


class Emitter:
    """Constants and stack slots go in the entry block, which then jumps to the rest."""

    def __init__(self, parameters: Sequence[Attribute], location: LocationAttr):
        self.location = location
        self.entry = Block(arg_types=parameters)
        self.region = Region(self.entry)
        self.block = self.entry
        self.constants: dict[tuple[str, Attribute], SSAValue] = {}
        self._kind: str | None = None
        start = Block()
        self._prologue_end = self.put(llvm.BrOp(start))
        self.start(start)

    def put(self, op: Operation) -> Operation:
        op.location = self.location
        if self._kind is not None and isinstance(op, (llvm.LoadOp, llvm.StoreOp)):
            op.attributes[llvmx.KIND] = StringAttr(self._kind)
        self.block.add_op(op)
        return op

    @contextmanager
    def touching(self, kind: str | None) -> Iterator[None]:
        """The loads and stores that are put meanwhile touch nothing of another kind."""
        outer, self._kind = self._kind, kind
        yield
        self._kind = outer

    def value(self, op: Operation) -> SSAValue:
        return self.put(op).results[0]

    def op(self, kind: type[Operation], result: Attribute, *operands: SSAValue) -> SSAValue:
        return self.value(kind.create(operands=operands, result_types=[result]))

    def in_prologue(self, op: Operation) -> SSAValue:
        op.location = self.location
        self.entry.insert_op_before(op, self._prologue_end)
        return op.results[0]

    def constant(self, number: int | float, type_: Attribute = i64) -> SSAValue:
        key = (repr(number), type_)
        if key not in self.constants:
            op: Operation
            if isinstance(type_, IntegerType):
                op = llvm.ConstantOp(IntegerAttr(wrap(int(number), type_), type_), type_)
            elif isinstance(type_, AnyFloat):
                op = llvm.ConstantOp(FloatAttr(float(number), type_), type_)
            else:
                op = llvm.ZeroOp.create(result_types=[type_])
            self.constants[key] = self.in_prologue(op)
        return self.constants[key]

    def operand(self, value: Index, type_: Attribute = i64) -> SSAValue:
        return self.constant(value, type_) if isinstance(value, int) else value

    def binary(self, kind: type[Operation], left: SSAValue, right: Index) -> SSAValue:
        return self.op(kind, left.type, left, self.operand(right, left.type))

    def compare(self, predicate: str, left: SSAValue, right: Index) -> SSAValue:
        number = IntegerAttr(_PREDICATES.index(predicate), i64)
        return self.value(llvm.ICmpOp(left, self.operand(right, left.type), number))

    def all(self, conditions: Sequence[SSAValue]) -> SSAValue:
        """Those after one that fails may be poison."""
        no = self.constant(0, i1)
        return reduce(lambda a, b: self.value(llvm.SelectOp(a, b, no)), conditions)

    def resize(self, value: SSAValue, type_: Attribute, *, signed: bool = False) -> SSAValue:
        assert isinstance(value.type, IntegerType) and isinstance(type_, IntegerType)
        if value.type == type_:
            return value
        if type_.bitwidth < value.type.bitwidth:
            return self.op(llvm.TruncOp, type_, value)
        return self.op(llvm.SExtOp if signed else llvm.ZExtOp, type_, value)

    def address_bits(self, pointer: SSAValue) -> SSAValue:
        return self.op(llvm.PtrToIntOp, i64, pointer)

    def intrinsic(self, name: str, result: Attribute, *arguments: SSAValue) -> SSAValue:
        return self.value(llvm.CallIntrinsicOp(f"llvm.{name}", arguments, [result]))

    def opaque(self, integer: SSAValue, floats: Attribute) -> SSAValue:
        """The same bits, of which LLVM knows nothing. Only floats have such a fence."""
        fenced = self.intrinsic(
            "arithmetic.fence", floats, self.op(llvm.BitcastOp, floats, integer)
        )
        return self.op(llvm.BitcastOp, integer.type, fenced)

    def alloca(self, element: Attribute, count: int, alignment: int = 8) -> SSAValue:
        return self.in_prologue(llvm.AllocaOp(self.constant(count), element, alignment))

    def address(self, base: SSAValue, element: Attribute, index: Index) -> SSAValue:
        if isinstance(index, int) and index == 0:
            return base
        assert isinstance(base.type, llvm.LLVMPointerType)
        dynamic, indices = [llvm.GEP_USE_SSA_VAL], [self.operand(index)]
        return self.value(llvm.GEPOp(base, dynamic, stored_type(element), indices, base.type))

    def load(
        self, address: SSAValue, type_: Attribute, alignment: int | None = None, ordering: int = 0
    ) -> SSAValue:
        value = self.value(llvm.LoadOp(address, stored_type(type_), alignment, ordering))
        return self.compare("ne", value, 0) if type_ == i1 else value

    def store(
        self, value: SSAValue, address: SSAValue, alignment: int | None = None, ordering: int = 0
    ) -> None:
        stored = self.resize(value, i8) if value.type == i1 else value
        self.put(llvm.StoreOp(stored, address, alignment, ordering))

    def store_slots(self, values: Sequence[SSAValue], slots: SSAValue | None = None) -> SSAValue:
        """Store values in consecutive 8-byte slots, by default new ones on the stack."""
        slots = self.alloca(i64, max(len(values), 1)) if slots is None else slots
        for number, value in enumerate(values):
            self.store(value, self.address(slots, i64, number))
        return slots

    def load_slots(self, slots: SSAValue, types: Sequence[Attribute]) -> list[SSAValue]:
        return [self.load(self.address(slots, i64, n), type_) for n, type_ in enumerate(types)]

    def start(self, block: Block) -> None:
        self.region.add_block(block)
        self.block = block

    def jump(self, target: Block, *arguments: SSAValue) -> Operation:
        return self.put(llvm.BrOp(target, *arguments))

    def branch(self, condition: SSAValue, then: Block, otherwise: Block) -> None:
        self.put(llvm.CondBrOp(condition, then, [], otherwise, []))

    @contextmanager
    def unless(self, condition: SSAValue) -> Iterator[Block]:
        """A side path, which must end in a terminator. It is given the block that comes next."""
        aside, onward = Block(), Block()
        self.branch(condition, onward, aside)
        self.start(aside)
        yield onward
        self.start(onward)


def function_attributes(*names: str) -> dict[str, Attribute | None]:
    return {"passthrough": ArrayAttr(map(StringAttr, names))}
