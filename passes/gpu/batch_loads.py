from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, llvmx, par, place, simd
from gpuopt.dialects.builder import Builder, Memory, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, index
from gpuopt.passes.cpu.to_loops import run_in_order
from gpuopt.passes.gpu.private_arrays import MOST_UNROLLED_TRIPS, unrolled_size
from gpuopt.passes.gpu.tiles import VECTOR_BYTES
from gpuopt.passes.induction import Induction, counts_by_one, trip_count
from gpuopt.passes.memory.hoist_acquires import may_alias
from gpuopt.passes.rewriting import contains, defined_in, find, rewrite

BATCHED = "gpu.batched"
"""Marks the two loops that this pass makes of one, which it then leaves alone."""

_BATCH_BYTES = 64
_MOST_TRIPS = 16
_MOST_OPS = 2048


@dataclass(frozen=True)
class BatchLoads(ModulePass):
    """In the loops that a thread of a kernel runs, load the input of several iterations at once.

    The loads are then in flight together, and neighbouring ones move as 128-bit vectors.

        scf.for %j = %c0 to %n { %x = memref.load %xs[%j] ... }

    becomes

        scf.for %j = %c0 to %whole step %c16 {
          simd.copy 4 %xs[%j] to %held[%c0] ...
          scf.for %k = %c0 to %c16 { %x = memref.load %held[%k] ... }      // unrolled
        }
        scf.for %j = %whole to %n { %x = memref.load %xs[%j] ... }
    """

    name = "batch-loads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in find(op, par.Loop):
            if kernel.on_device:
                run_in_order(kernel)
                rewrite(kernel, scf.ForOp, _batch)


def _batch(b: Builder, loop: scf.ForOp) -> Sequence[Value] | None:
    trips, size = trip_count(loop), unrolled_size(loop.body)
    is_short = trips is not None and trips <= MOST_UNROLLED_TRIPS
    if is_short or size is None or BATCHED in loop.attributes or not counts_by_one(loop):
        return None
    induction = Induction(loop)
    loads = _foreseeable_loads(loop, induction)
    held_bytes = sum(max(byte_width(load.res.type), 4) for load in loads) or _BATCH_BYTES
    most = min(_BATCH_BYTES // held_bytes, _MOST_OPS // size, _MOST_TRIPS)
    if most < 2:
        return None
    count = 1 << most.bit_length() - 1
    start, stop = induction.bounds(b)
    whole = b.select(start < stop, stop - (stop - start) % count, start)

    def batch(first: Value, *carried: Value) -> list[Value]:
        held = {load: _fetch(b, load, induction, first, count) for load in loads}

        def iteration(k: Value, *carried: Value) -> list[Value]:
            mapping = dict[SSAValue, SSAValue](
                zip(loop.body.block.args, unwrap([first + k, *carried]), strict=True)
            )
            for load, memory in held.items():
                falls = induction.slope(load.indices[0]) == -1
                mapping[load.res] = memory[count - 1 - k if falls else k].ssa
            *ops, end = loop.body.block.ops
            for op in (op for op in ops if op not in held):
                b.copy(op, mapping)
            return b.values(mapping.get(value, value) for value in end.operands)

        results = b.accumulate(count, carried, iteration)
        assert b.previous is not None
        b.previous.attributes[llvmx.UNROLL] = UnitAttr()
        return results

    body = b.region([index, *loop.iter_args.types], batch, scf.YieldOp)
    batches = b.insert(scf.ForOp(start.ssa, whole.ssa, b.index(count).ssa, loop.iter_args, body))
    loop.operands = [whole.ssa, loop.ub, loop.step, *batches.results]
    loop.attributes[BATCHED] = batches.attributes[BATCHED] = UnitAttr()
    return None


def _foreseeable_loads(loop: scf.ForOp, induction: Induction) -> list[memref.LoadOp]:
    """Those that every iteration makes before any check, of memory that the loop leaves alone."""
    writers = (memref.StoreOp, memref.AtomicRMWOp)
    written = [_origin(op.memref) for op in nested_ops(loop) if isinstance(op, writers)]
    found = []
    for op in loop.body.ops:
        if isinstance(op, (check.ThatOp, func.CallOp)) or contains(op, check.ThatOp, func.CallOp):
            break
        if isinstance(op, memref.LoadOp) and len(op.indices) == 1:
            moves = not defined_in(op.memref, loop) and induction.slope(op.indices[0])
            if moves and _is_left_alone(_origin(op.memref), written, loop):
                found.append(op)
    return found


def _origin(memory: SSAValue) -> object:
    while isinstance(memory.owner, place.WindowOp):
        memory = memory.owner.source
    return memory.owner


def _is_left_alone(source: object, written: Sequence[object], loop: Operation) -> bool:
    return isinstance(source, place.AcquireOp) and all(
        isinstance(target, memref.AllocaOp)
        or (
            isinstance(target, place.AcquireOp)
            and not may_alias(target.buffer, source.buffer, loop)
        )
        for target in written
    )


def _fetch(
    b: Builder, load: memref.LoadOp, induction: Induction, first: Value, count: int
) -> Memory:
    """What `count` iterations from `first` load, in the order of their addresses if they adjoin."""
    held, source = b.scratch(load.res.type, count), b.memory(load.memref)
    slope = induction.slope(load.indices[0])
    if slope not in (1, -1):
        with b.for_(0, count, unroll=True) as k:
            held[k] = source[induction.at(b, load.indices[0], first + k)]
        return held
    lowest = induction.at(b, load.indices[0], first if slope == 1 else first + (count - 1))

    def copy(lanes: int) -> None:
        with b.for_(0, count, lanes, unroll=True) as k:
            b.insert(simd.CopyOp(lanes, source.ssa, (lowest + k).ssa, held.ssa, k.ssa))

    lanes = min(VECTOR_BYTES // byte_width(load.res.type), count)
    with b.if_(b.emit(simd.IsAlignedOp(lanes, source.ssa, lowest.ssa))):
        copy(lanes)
    with b.else_():
        copy(1)
    return held
