"""The pieces that the CPU's skeletons share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xdsl.ir import Attribute, Block, Region

from gpuopt.dialects import check, par, place, simd
from gpuopt.dialects.builder import Builder, Memory, Operand, Value, unwrap
from gpuopt.dialects.locations import set_label
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, i1, index
from gpuopt.passes.analysis.loops import can_fault, is_heavy, is_long_loop
from gpuopt.passes.cpu.expand_math import wants_lanes
from gpuopt.passes.cpu.lockstep import planned_lanes
from gpuopt.passes.cpu.unroll_and_jam import MOST_JAMMED, loop_to_jam
from gpuopt.passes.cpu.work import CHUNK_WORK, PLENTY, work_of_iteration
from gpuopt.passes.utils.streams import Body

MOST_CHUNKS = 1024
SHORTEST_LIGHT_CHUNK = 16384
_LIGHT_CHUNK_WORK = 4 * CHUNK_WORK
"""Light bodies vectorise."""
BATCH = 256
"""Short enough that computing overlaps with prefetching, and too long for LLVM to unroll."""
_CACHE_LINE = 64
_PLACES = 4
_LOOK_AHEAD = 3 * BATCH
_CACHE_BYTES = 16 << 20
"""Output beyond this size would only push useful data out of the caches."""


def chunk_size(b: Builder, loop: par.Loop) -> Value:
    """Long enough to be worth handing to a thread, and a whole number of what runs together.

    The number of threads decides neither what a chunk sums nor which iterations run together, so it
    changes no float.
    """
    length, each = b.value(loop.length), work_of_iteration(b, loop)
    if not is_heavy(*loop.regions):
        wanted = b.ceil_div(_LIGHT_CHUNK_WORK, each * _PLACES * BATCH) * (_PLACES * BATCH)
        grain = b.min(wanted, SHORTEST_LIGHT_CHUNK)
        return b.max(b.ceil_div(length, grain * MOST_CHUNKS), 1) * grain
    size = b.max(b.ceil_div(length, MOST_CHUNKS), b.ceil_div(CHUNK_WORK, each))
    is_small, (together, shortest) = length < size * 2, _together(loop)
    # LLVM vectorises no loop around a long one, so no chunk then has a scalar end of its own.
    is_free = isinstance(loop, par.ForOp) and any(map(is_long_loop, nested_ops(loop)))
    whole = share_of_threads(b, length, each) if is_free else size
    size = b.select(length < shortest, size, b.ceil_div(whole, together) * together)
    return b.select(is_small, b.max(length, 1), size)


def share_of_threads(b: Builder, length: Value, each: Value) -> Value:
    """Work that can be foreseen needs few chunks to balance, and fewer still if it is soon over."""
    share = b.ceil_div(length, b.emit(par.ThreadsOp()))
    chunks = b.select(b.min(share, PLENTY) * each < PLENTY, b.index(4), 16)
    size = b.ceil_div(share, b.select(each < PLENTY, chunks, 64))
    return b.max(size, b.ceil_div(CHUNK_WORK // 4, each))


def _together(loop: par.Loop) -> tuple[int, int]:
    """How many iterations will run together, and from which length that outweighs more chunks."""
    if (lanes := planned_lanes(loop)) is not None:
        return lanes, lanes // 2
    return (MOST_JAMMED, 16 * MOST_JAMMED) if loop_to_jam(loop) else (1, 0)


@contextmanager
def chunks(
    b: Builder, length: Value, size: Value, label: str = ""
) -> Iterator[tuple[Value, Value, Value]]:
    """Run the `with` block on threads. It gets a chunk's number, start and length."""
    count, block = b.ceil_div(length, size), Block(arg_types=[index])
    with b.inside(block):
        number = b.value(block.args[0])
        start = number * size
        yield number, start, b.min(size, length - start)
        b.insert(par.YieldOp())
    set_label(b.insert(par.ChunksOp(count.ssa, Region(block))), label)


@contextmanager
def pieces(b: Builder, count: Value, size: int) -> Iterator[tuple[Value, Value]]:
    """Loop over `count` items, `size` at a time: where each piece starts, and its length."""
    with b.for_(0, count, size) as start:
        yield start, b.min(count - start, size)


@contextmanager
def batches(b: Builder, body: Body, start: Value, count: Value) -> Iterator[tuple[Value, Value]]:
    """Like `pieces`, for `count` iterations from `start`, with later input on its way."""
    with pieces(b, count, BATCH) as (first, length):
        prefetch_ahead(b, body, start + first)
        yield first, length


@contextmanager
def interleaved_batches(b: Builder, count: Value) -> Iterator[tuple[Value, Value]]:
    """Batches from several places in turn, for each of which the processor prefetches by itself.

    A batch past the end has a length below 1.
    """
    each = b.ceil_div(count, _PLACES * BATCH)
    with b.for_(0, each * _PLACES) as turn:
        first = (turn % _PLACES * each + turn // _PLACES) * BATCH
        yield first, b.min(count - first, BATCH)


def prefetch_ahead(b: Builder, body: Body, start: Value) -> None:
    """Ask for the input that will be needed a few batches after the one at `start`."""
    prefetch(b, body, start + _LOOK_AHEAD)


def prefetch(b: Builder, body: Body, start: Value) -> None:
    """Ask for the input of a batch of iterations, which need not exist."""
    for stream in body.loads:
        position = stream.position(b, start)
        with b.for_(0, BATCH, _CACHE_LINE // byte_width(stream.type), unroll=True) as offset:
            b.insert(simd.PrefetchOp(stream.op.memref, (position + offset).ssa))


def in_order(b: Builder, section: Callable[[], Sequence[Value]]) -> list[Value]:
    """Run `section` after the earlier chunks have run theirs."""
    region = b.region([], section, par.YieldOp)
    assert region.block.last_op is not None
    return b.emit_all(par.OrderedOp(region, region.block.last_op.operand_types))


@contextmanager
def temporary(
    b: Builder, length: Value, element: Attribute, *, zeroed: bool = False
) -> Iterator[Memory]:
    buffer = b.alloc(length, element, zeroed=zeroed)
    yield b.acquire(buffer, place.Access.READWRITE, place.Space.HOST)
    b.insert(place.ReleaseOp(buffer.ssa))


def write_out(
    b: Builder,
    count: Value,
    source: tuple[Memory, Operand],
    target: tuple[Memory, Value],
    of: Value,
) -> None:
    """Copy part of an output that has `of` elements in all."""
    bypass = of > _CACHE_BYTES // byte_width(target[0].element_type)
    places = [source[0].ssa, b.index(source[1]).ssa, target[0].ssa, target[1].ssa]
    b.insert(simd.StreamOp(count.ssa, bypass.ssa, *places))


def for_each(
    b: Builder,
    body: Body,
    start: Value,
    count: Value,
    consume: Callable[[Value, list[Value]], None],
    safe: Sequence[Value],
) -> None:
    """Call `consume(j, outputs)` for iteration `start + j` of the body, for each j below `count`.

    An early exit would keep the loop from vectorising. So a light body that fails a check gives the
    `safe` outputs, and the first that did is run again afterwards, to fault in earnest. A body that
    will run in lockstep anyway needs none of this.
    """
    region, slow = body.region, any(map(wants_lanes, nested_ops(body.region)))
    if body.writes or is_heavy(region) or not can_fault(region) or slow:
        with b.for_(0, count) as j:
            consume(j, body.emit(b, start + j))
        return

    def step(j: Value, first_failed: Value) -> list[Value]:
        attempt = b.region([], lambda: [b.constant(1, i1), *body.emit(b, start + j)], check.YieldOp)
        fallback = unwrap([b.constant(0, i1), *safe])
        passed, *outputs = b.emit_all(check.GuardOp(fallback, attempt, quiet=True))
        consume(j, outputs)
        return [b.min(first_failed, b.select(passed, count, j))]

    (first_failed,) = b.accumulate(count, [count], step)
    with b.if_(first_failed < count):
        body.emit(b, start + first_failed)
        # It may pass this time, if a multiplication and an addition were fused only in one copy.
        b.check(b.constant(0, i1), "a check failed on a float that is within rounding of passing")
