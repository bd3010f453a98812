"""Memory accesses, one element or one vector at a time."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import DenseArrayBase, IntegerType, VectorType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from gpuopt.dialects import place, simd, simt
from gpuopt.dialects.types import byte_width, f32, i32, i64
from gpuopt.dialects.upstream.llvm import ExtractElementOp
from gpuopt.passes.llvm.emitter import MONOTONIC, stored_type
from gpuopt.passes.llvm.lowering import SCRATCH_ALIGNMENT, Function, Rules
from gpuopt.passes.llvm.scalars import compute
from gpuopt.passes.rewriting import error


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


def _alloca(f: Function, op: memref.AllocaOp) -> Sequence[SSAValue]:
    """It is aligned for any vector that fits. A lone variable then needs no realigned frame."""
    element, count = scratch_shape(f, op)
    size = max(count, 1) * byte_width(i64 if isinstance(element, llvm.LLVMPointerType) else element)
    return [f.alloca(element, count, min(1 << size.bit_length() - 1, SCRATCH_ALIGNMENT))]


def _table(f: Function, op: place.TableOp) -> Sequence[SSAValue]:
    """It holds the numbers' bits, which keeps those of a NaN."""
    width = byte_width(op.content.elt_type)
    bits = np.frombuffer(op.content.data.data, f"<i{width}").tolist()
    return [f.table(bits or [0], IntegerType(8 * width))]


def _load(f: Function, op: memref.LoadOp) -> Sequence[SSAValue]:
    with f.touching(f.lowering.kinds.get(op)):
        return [f.load(address(f, op, op.memref, *op.indices), f.types(op)[0])]


def _store(f: Function, op: memref.StoreOp) -> Sequence[SSAValue]:
    with f.touching(f.lowering.kinds.get(op)):
        f.store(f[op.value], address(f, op, op.memref, *op.indices))
    return []


def atomic_store(f: Function, op: simt.StoreOp) -> Sequence[SSAValue]:
    value = f[op.value]
    f.store(value, address(f, op, op.target, op.index), byte_width(value.type), MONOTONIC)
    return []


def _is_aligned(f: Function, op: simd.IsAlignedOp) -> Sequence[SSAValue]:
    size = op.lanes.value.data * byte_width(place.element_of(op.source))
    bits = f.address_bits(address(f, op, op.source, op.index))
    return [f.compare("eq", f.binary(llvm.AndOp, bits, size - 1), 0)]


def _prefetch(f: Function, op: simd.PrefetchOp) -> Sequence[SSAValue]:
    read, second_level_cache, data = (f.constant(n, i32) for n in (0, 2, 1))
    arguments = [address(f, op, op.source, op.index), read, second_level_cache, data]
    return f.put(llvm.CallIntrinsicOp("llvm.prefetch", arguments, [])).results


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
    type_ = lanes.type if op.lanes.value.data > 1 else lanes.element
    f.store(f.load(lanes.source, type_, size), lanes.target, size)
    return []


_GATHER_FLAGS = 0x0102040810204080
"""Multiplying 8 bytes, each 0 or 1, by this leaves them as the bits of the top byte."""


def _compress(f: Function, op: simd.CompressOp) -> Sequence[SSAValue]:
    """Look up the permutation for the flags. LLVM makes one shuffle of the lanes that it picks."""
    lanes = _Lanes(f, op, simd.LANES)
    flags = f.load(address(f, op, op.keep, op.source_index), i64, 1)
    mask = f.binary(llvm.LShrOp, f.binary(llvm.MulOp, flags, _GATHER_FLAGS), 56)
    row, floats = VectorType(i32, [simd.LANES]), VectorType(f32, [simd.LANES])
    table_row = f.load(f.address(_permutations(f), row, mask), row, 4)
    # Given the loaded row itself, LLVM would load its lanes one by one and miss the shuffle.
    order = f.opaque(table_row, floats)
    packed = vector = f.load(lanes.source, lanes.type, lanes.width)
    for lane in (f.constant(number, i32) for number in range(simd.LANES)):
        picked = f.value(ExtractElementOp(vector, f.value(ExtractElementOp(order, lane))))
        packed = f.value(llvm.InsertElementOp(packed, picked, lane))
    f.store(packed, lanes.target, lanes.width)
    return [f.intrinsic("ctpop", i64, mask)]


def _permutations(f: Function) -> SSAValue:
    lanes, masks = range(simd.LANES), range(2**simd.LANES)
    table = [lane for mask in masks for lane in sorted(lanes, key=lambda n: ~mask >> n & 1)]
    return f.table(table, i32)


def _scan(f: Function, op: simd.ScanOp) -> Sequence[SSAValue]:
    """A loop over vectors, in which a step waits for the one before through one operation only."""
    lanes, count = _Lanes(f, op, simd.LANES), simd.LANES

    def shuffle(low: SSAValue, high: SSAValue, picks: Sequence[int]) -> SSAValue:
        mask = DenseArrayBase.from_list(i32, picks)
        return f.value(llvm.ShuffleVectorOp(low, high, mask, lanes.type))

    def splat(scalar: SSAValue) -> SSAValue:
        one = f.value(llvm.InsertElementOp(blank, scalar, f.constant(0, i32)))
        return shuffle(one, one, [0] * count)

    def join(left: SSAValue, right: SSAValue) -> SSAValue:
        joined = compute(f, op.operator.data, left.type, left, right)
        assert joined is not None
        return joined

    blank = f.value(llvm.UndefOp(lanes.type))
    neutral = splat(f[op.neutral])
    test, body, after = Block(arg_types=[i64, lanes.type]), Block(), Block()
    f.jump(test, f.constant(0), splat(f[op.carry]))
    f.start(test)
    step, carry = test.args
    f.branch(f.compare("slt", step, f[op.vectors]), body, after)
    f.start(body)
    prefixes = f.load(f.address(lanes.source, lanes.type, step), lanes.type, lanes.width)
    for shifted in ([8, 0, 1, 2, 12, 4, 5, 6], [8, 9, 0, 1, 12, 13, 4, 5]):
        prefixes = join(shuffle(prefixes, neutral, shifted), prefixes)
    # Each half now has its own prefixes. Crossing between halves is slow, so it is done once.
    own_half = shuffle(prefixes, prefixes, [3, 3, 3, 3, 7, 7, 7, 7])
    other_half = shuffle(own_half, own_half, [4, 5, 6, 7, 0, 1, 2, 3])
    before = shuffle(carry, join(carry, other_half), [0, 1, 2, 3, 12, 13, 14, 15])
    f.store(join(before, prefixes), f.address(lanes.target, lanes.type, step), lanes.width)
    total = join(own_half, other_half)
    f.jump(test, f.binary(llvm.AddOp, step, 1), join(carry, total))
    f.start(after)
    return [f.value(ExtractElementOp(carry, f.constant(0, i32)))]


MEMORY: Rules = {
    memref.AllocaOp: _alloca,
    place.TableOp: _table,
    memref.LoadOp: _load,
    memref.StoreOp: _store,
    place.WindowOp: lambda f, op: [address(f, op, op.source, op.offset)],
    simd.IsAlignedOp: _is_aligned,
    simd.PrefetchOp: _prefetch,
    simd.CopyOp: _copy,
    simd.CompressOp: _compress,
    simd.ScanOp: _scan,
}
