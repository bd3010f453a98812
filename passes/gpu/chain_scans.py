from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.accesses import buffer_behind, is_own_element, written_by
from gpuopt.passes.analysis.effects import is_functional, is_speculatable
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.gpu.chains import Reader, chain_kernel
from gpuopt.passes.gpu.kernels import Kernels
from gpuopt.passes.gpu.tiles import Tuning
from gpuopt.passes.rewriting import contains, erase, find, move_before, replace, users
from gpuopt.passes.utils.remarks import remark_fused
from gpuopt.passes.utils.streams import Body
from gpuopt.support.choices import offer

_TUNING = Tuning(128, thread_bytes=64, shared_bytes=36 << 10, ahead_bytes=2 << 20)
_MOST_BYTES = 32
"""Of what the two loops give for one element."""
_BETWEEN = (place.AllocOp, place.AcquireOp, place.ReleaseOp, check.ThatOp)


@dataclass(frozen=True)
class ChainScans(ModulePass):
    """Make one CUDA kernel of a scan and the map, filter or reduction that alone reads its result.

    The prefixes then stay in shared memory. The reader must take each element in its own iteration.

        par.scan %n on device into(%sums) { ... }
        par.compact %n on device into(%kept) { ^bb0(%i): %s = memref.load %sums[%i] ... }

    becomes

        gpu.launch_func @kernels::@scan_and_read ...
    """

    name = "chain-scans"

    threads: int = 0
    """Of a work-group, if not 0: a power of two."""
    thread_bytes: int = 0
    """How much input a thread has on its way, if not 0."""
    shared_bytes: int = 0
    """The most that a tile may take, if not 0."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels, tuning = Kernels(op), _TUNING.changed_by(self)
        for scan in find(op, par.ScanOp):
            if (reader := _next_loop(scan)) is not None and _can_chain(scan, reader):
                offer(self.name, *Tuning.ALTERNATIVES, *Tuning.TILES)
                _chain(kernels, scan, reader, tuning)


def _between(scan: par.ScanOp) -> list[Operation]:
    """The ops after it that need not wait for it."""
    found, op = [], scan.next_op
    while op and op.next_op and (isinstance(op, _BETWEEN) or is_functional(type(op))):
        if isinstance(op, place.AcquireOp) and op.space != scan.space:
            break
        found.append(op)
        op = op.next_op
    return found


def _next_loop(scan: par.ScanOp) -> Reader | None:
    op = [scan, *_between(scan)][-1].next_op
    return op if scan.on_device and isinstance(op, Reader) and op.on_device else None


def _can_chain(scan: par.ScanOp, reader: Reader) -> bool:
    loops = scan, reader
    if keep_condition(scan.body) is not None or scan.count.uses or scan.length is not reader.length:
        return False
    if not all(map(is_speculatable, scan.combine.ops)):
        return False
    if any(is_heavy(*loop.regions) or contains(loop, par.UpdateOp) for loop in loops):
        return False
    if sum(byte_width(v.type) for loop in loops for v in yielded(loop.body)) > _MOST_BYTES:
        return False
    buffers = [buffer_behind(memory) for memory in scan.into]
    if not (
        buffers and all(buffer and _is_handed_over(buffer, scan, reader) for buffer in buffers)
    ):
        return False
    return not _clash(scan, reader)


def _clash(scan: par.ScanOp, reader: Reader) -> bool:
    """A tile's reader runs before later tiles are scanned."""

    def touched(loop: par.Loop) -> list[SSAValue]:
        return [v for v in inputs_of(loop) if isinstance(v.type, MemRefType)]

    written = [*written_by(reader), *(reader.into if isinstance(reader, par.CompactOp) else ())]
    pairs = [(w, m) for w in written for m in touched(scan) if m not in scan.into]
    pairs += [(w, m) for w in written_by(scan) for m in touched(reader)]
    return any(may_overlap(*pair, reader) for pair in pairs)


def _is_handed_over(buffer: SSAValue, scan: par.ScanOp, reader: Reader) -> bool:
    """Whether the reader takes its own elements, and nobody else will see the prefixes."""
    if not isinstance(buffer.owner, place.AllocOp) or buffer.owner.parent is not scan.parent:
        return False
    acquires = [op for op in users(buffer) if isinstance(op, place.AcquireOp)]
    uses = [op for acquire in acquires for op in users(acquire.result) if op is not scan]
    inside = [op for op in uses if reader.is_ancestor(op)]
    accesses = memref.LoadOp, memref.StoreOp
    if not all(isinstance(op, accesses) and is_own_element(op, reader) for op in inside):
        return False
    if stores := [op for op in inside if isinstance(op, memref.StoreOp)]:
        return stores == [s.op for s in Body(reader, all_stores=True).stores if s.op in stores]
    is_temporary = all(isinstance(op, (place.AcquireOp, place.ReleaseOp)) for op in users(buffer))
    return bool(inside) and is_temporary and inside == uses


def _chain(kernels: Kernels, scan: par.ScanOp, reader: Reader, tuning: Tuning) -> None:
    remark_fused(scan, reader)
    buffers: Sequence[SSAValue] = list(filter(None, map(buffer_behind, scan.into)))
    assert reader.next_op is not None
    move_before(reader.next_op, *(op for op in _between(scan) if isinstance(op, place.ReleaseOp)))
    b = Builder.before(reader)
    replace(reader, unwrap(chain_kernel(b, kernels, scan, reader, tuning)))
    erase(scan)
    for buffer in buffers:
        for acquire in users(buffer):
            if isinstance(acquire, place.AcquireOp) and not acquire.result.uses:
                erase(acquire)
        if all(isinstance(op, place.ReleaseOp) for op in users(buffer)):
            for op in (*users(buffer), buffer.owner):
                assert isinstance(op, Operation)
                erase(op)
