from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import gpu, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import llvmx, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.kernels import X, device_functions, threads_of
from gpuopt.dialects.place import WORKGROUP_SPACE
from gpuopt.passes.analysis.accesses import bytes_of
from gpuopt.passes.analysis.induction import trip_count
from gpuopt.passes.gpu.kernels import FROM_GROUPS
from gpuopt.passes.rewriting import erase, find, users

MOST_UNROLLED_TRIPS = 64
_MOST_UNROLLED_OPS = 2048
_LONGEST_CHAIN = 16
_ACCESSES = (memref.LoadOp, memref.StoreOp)


@dataclass(frozen=True)
class SpreadPrivateArrays(ModulePass):
    """Keep a thread's own arrays out of device memory, where they would otherwise be spilled.

    One whose indices are all known once short loops are unrolled goes to registers. Any other gets
    a column of the work-group's memory, as far as `shared_bytes` go, so no two lanes share a bank.
    That memory is left alone if the program has laid it out itself.

        %own = memref.alloca() : memref<16xi32>  ...  memref.load %own[%d]

    becomes

        %own = memref.alloca() : memref<4096xi32, 3>  ...  memref.load %own[%d * 256 + %thread]
    """

    name = "spread-private-arrays"

    shared_bytes: int = 48 << 10
    """The most memory of a work-group that the columns may take."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in op.ops:
            if isinstance(module, gpu.ModuleOp) and llvmx.ARCH not in module.attributes:
                for function in device_functions(module):
                    if isinstance(function, gpu.FuncOp):
                        self._spread(function)

    def _spread(self, kernel: gpu.FuncOp) -> None:
        arrays = find(kernel, memref.AllocaOp)
        shared = [array for array in arrays if array.memref.type.memory_space == WORKGROUP_SPACE]
        room = self.shared_bytes - sum(map(bytes_of, shared))
        for array in arrays:
            if array in shared or array.dynamic_sizes or array.memref.type.get_num_dims() != 1:
                continue
            loops: set[scf.ForOp] = set()
            if all(_is_static(position, loops) for position in _positions(array.memref)):
                for loop in loops:
                    loop.attributes[llvmx.UNROLL] = UnitAttr()
                continue
            accesses = [a for a in users(array.memref) if isinstance(a, _ACCESSES)]
            is_plain = len(accesses) == len(users(array.memref))
            may_move = is_plain and FROM_GROUPS not in kernel.attributes
            if may_move and (size := bytes_of(array) * threads_of(kernel)) <= room:
                room -= size
                _give_column(kernel, array, accesses)


def _positions(memory: SSAValue) -> Iterator[SSAValue]:
    """Wherever a `memref` is an operand, the next one is a position in it."""
    for use in memory.uses:
        yield from use.operation.operands[use.index + 1 : use.index + 2]
        if isinstance(use.operation, place.WindowOp):
            yield from _positions(use.operation.result)


def unrolled_size(region: Region) -> int | None:
    """How many ops it has once its loops are unrolled, if they are all short."""
    size = 0
    for op in (op for block in region.blocks for op in block.ops):
        trips = trip_count(op) if isinstance(op, scf.ForOp) else 1
        inner = list(map(unrolled_size, op.regions))
        if (
            trips is None
            or trips > MOST_UNROLLED_TRIPS
            or None in inner
            or isinstance(op, scf.WhileOp)
        ):
            return None
        size += 1 + trips * sum(filter(None, inner))
    return size


def _is_static(position: SSAValue, loops: set[scf.ForOp], depth: int = 0) -> bool:
    """Whether it follows from the counters of loops that can be unrolled, which are noted."""
    owner = position.owner
    if isinstance(owner, Operation):
        computed = owner.dialect_name() == "arith" and depth < _LONGEST_CHAIN
        return computed and all(_is_static(x, loops, depth + 1) for x in owner.operands)
    assert isinstance(owner, Block)
    loop = owner.parent_op()
    if not isinstance(loop, scf.ForOp) or position is not owner.args[0]:
        return False
    loops.add(loop)
    trips, size = trip_count(loop), unrolled_size(loop.body)
    if llvmx.UNROLL in loop.attributes or trips is None or size is None:
        return loop.attributes.get(llvmx.UNROLL) == UnitAttr()
    return trips <= MOST_UNROLLED_TRIPS and trips * size <= _MOST_UNROLLED_OPS


def _give_column(
    kernel: gpu.FuncOp, array: memref.AllocaOp, accesses: list[memref.LoadOp | memref.StoreOp]
) -> None:
    type_, threads = array.memref.type, threads_of(kernel)
    b = Builder(InsertPoint.at_start(kernel.body.block), array.location)
    table = b.scratch(type_.element_type, type_.element_count() * threads, shared=True)
    column = b.emit(gpu.ThreadIdOp(X))
    for access in accesses:
        b = Builder.before(access)
        position = b.value(access.indices[0]) * threads + b.value(column.ssa)
        access.operands = [*access.operands[:-2], table.ssa, position.ssa]
    erase(array)
