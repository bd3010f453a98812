"""Memory accesses, one element or one vector at a time."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import (
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import llvmx, place, simd
from gpuopt.dialects.builder.memory import ARITH_ADDI
from gpuopt.dialects.types import byte_width, i32, i64
from gpuopt.passes.llvm.emitter import PTR, stored_type
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.scalars import compute
from gpuopt.passes.rewriting import error

SCRATCH_ALIGNMENT = 32


def element_type(f: Function, memory: SSAValue, op: Operation) -> Attribute:
    return f.lowering.type(place.element_of(memory), op)


def address(f: Function, op: Operation, memory: SSAValue, *indices: SSAValue) -> SSAValue:
    if len(indices) != 1:
        raise error(op, "only a memref of one dimension can be lowered to LLVM")
    return f.address(f[memory], element_type(f, memory, op), f[indices[0]])


def scratch_shape(f: Function, op: memref.AllocaOp) -> tuple[Attribute, int]:
    if op.dynamic_sizes:
        raise error(op, "the size of a memref.alloca must be a constant")
    return stored_type(element_type(f, op.memref, op)), op.memref.type.element_count()


def _load(f: Function, op: memref.LoadOp) -> Sequence[SSAValue]:
    return [f.load(address(f, op, op.memref, *op.indices), f.types(op)[0])]


def _store(f: Function, op: memref.StoreOp) -> Sequence[SSAValue]:
    f.store(f[op.value], address(f, op, op.memref, *op.indices))
    return []


def _atomic(f: Function, op: memref.AtomicRMWOp) -> Sequence[SSAValue]:
    if op.kind.value.data != ARITH_ADDI:
        raise error(op, "only an atomic integer addition can be lowered to LLVM")
    return [f.value(llvmx.AtomicAddOp(address(f, op, op.memref, *op.indices), f[op.value]))]


def _is_aligned(f: Function, op: simd.IsAlignedOp) -> Sequence[SSAValue]:
    size = op.lanes.value.data * byte_width(place.element_of(op.source))
    bits = f.address_bits(address(f, op, op.source, op.index))
    return [f.compare("eq", f.binary(llvm.AndOp, bits, size - 1), 0)]


class _Lanes:
    """The two ends of a vector transfer."""

    def __init__(self, f: Function, op: simd.CopyOp | simd.CompressOp | simd.ScanOp, lanes: int):
        self.element = stored_type(element_type(f, op.source, op))
        self.width = byte_width(self.element)
        self.type = VectorType(self.element, [lanes])
        self.source = address(f, op, op.source, op.source_index)
        self.target = address(f, op, op.target, op.target_index)


def _copy(f: Function, op: simd.CopyOp) -> Sequence[SSAValue]:
    lanes = _Lanes(f, op, op.lanes.value.data)
    size = lanes.width * op.lanes.value.data
    f.store(f.load(lanes.source, lanes.type, size), lanes.target, size)
    return []


_GATHER_FLAGS = 0x0102040810204080
"""Multiplying 8 bytes, each 0 or 1, by this leaves them as the bits of the top byte."""
_PERMUTATIONS = "gpuopt_compress_table"


def _compress(f: Function, op: simd.CompressOp) -> Sequence[SSAValue]:
    """Look up the permutation for the flags. LLVM makes one shuffle of the lanes that it picks."""
    lanes = _Lanes(f, op, simd.LANES)
    flags = f.load(address(f, op, op.keep, op.source_index), i64, 1)
    mask = f.binary(llvm.LShrOp, f.binary(llvm.MulOp, flags, _GATHER_FLAGS), 56)
    row = VectorType(i32, [simd.LANES])
    order = f.load(f.address(_permutations(f), row, mask), row, 4)
    packed = vector = f.load(lanes.source, lanes.type, lanes.width)
    for lane in (f.constant(number, i32) for number in range(simd.LANES)):
        picked = f.value(
            llvmx.ExtractElementOp(vector, f.value(llvmx.ExtractElementOp(order, lane)))
        )
        packed = f.value(llvm.InsertElementOp(packed, picked, lane))
    f.store(packed, lanes.target, lanes.width)
    return [f.intrinsic("ctpop", i64, mask)]


def _permutations(f: Function) -> SSAValue:
    if _PERMUTATIONS not in f.lowering.globals:
        lanes = range(simd.LANES)
        masks = range(2**simd.LANES)
        table = [lane for mask in masks for lane in sorted(lanes, key=lambda n: ~mask >> n & 1)]
        f.lowering.globals[_PERMUTATIONS] = table_op = llvm.GlobalOp(
            llvm.LLVMArrayType(IntAttr(len(table)), i32),
            _PERMUTATIONS,
            "internal",
            constant=True,
            value=DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(table)]), table),
            alignment=SCRATCH_ALIGNMENT,
        )
        table_op.location = f.location
    return f.value(llvm.AddressOfOp(_PERMUTATIONS, PTR))


def _scan(f: Function, op: simd.ScanOp) -> Sequence[SSAValue]:
    """Three shifts give the prefixes of 8 lanes. Only the last step waits for the carry."""
    lanes, count = _Lanes(f, op, simd.LANES), simd.LANES

    def shuffle(low: SSAValue, high: SSAValue, picks: Iterable[int]) -> SSAValue:
        mask = DenseArrayBase.from_list(i32, list(picks))
        return f.value(llvm.ShuffleVectorOp(low, high, mask, lanes.type))

    def splat(scalar: SSAValue) -> SSAValue:
        one = f.value(llvm.InsertElementOp(prefixes, scalar, f.constant(0, i32)))
        return shuffle(one, one, [0] * count)

    def join(left: SSAValue, right: SSAValue) -> SSAValue:
        if (joined := compute(f, op.operator.data, left.type, left, right)) is None:
            raise error(op, f"'{op.operator.data}' is not an operator that a scan can use")
        return joined

    prefixes = f.load(lanes.source, lanes.type, lanes.width)
    neutral = splat(f[op.neutral])
    for distance in (1, 2, 4):
        prefixes = join(
            shuffle(neutral, prefixes, range(count - distance, 2 * count - distance)), prefixes
        )
    f.store(join(splat(f[op.carry]), prefixes), lanes.target, lanes.width)
    total = f.value(llvmx.ExtractElementOp(prefixes, f.constant(count - 1, i32)))
    return [join(f[op.carry], total)]


MEMORY: Rules = {
    memref.AllocaOp: lambda f, op: [f.alloca(*scratch_shape(f, op), SCRATCH_ALIGNMENT)],
    memref.LoadOp: _load,
    memref.StoreOp: _store,
    memref.AtomicRMWOp: _atomic,
    place.WindowOp: lambda f, op: [address(f, op, op.source, op.offset)],
    simd.IsAlignedOp: _is_aligned,
    simd.CopyOp: _copy,
    simd.CompressOp: _compress,
    simd.ScanOp: _scan,
}
