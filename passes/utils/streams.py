"""The body of a parallel loop, split so that a skeleton can move its elements in bulk."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.rewriting import defined_in


@dataclass(frozen=True)
class Stream:
    """A load or store that every iteration makes, each at the element after the one before."""

    op: memref.LoadOp | memref.StoreOp
    shifts: Sequence[SSAValue]
    """The invariant terms that are added to the loop's index."""

    @property
    def type(self) -> Attribute:
        return place.element_of(self.op.memref)

    def memory(self, b: Builder) -> Memory:
        return b.memory(self.op.memref)

    def position(self, b: Builder, i: Value) -> Value:
        return sum(b.values(self.shifts), i)


class Body:
    """Its streams, and the rest."""

    def __init__(self, loop: par.Loop, *, all_stores: bool = False):
        """Only a `par.for` has streams of stores, unless `all_stores` is set."""
        self.region = loop.body
        self.masked = keep_condition(loop.body) is not None
        self.types = [value.type for value in yielded(loop.body)]
        ops = list(loop.body.block.ops)[:-1]
        # A load may move up past what neither writes nor guards it, and a store down past
        # what touches no memory.
        self.loads = [stream for op in leading_loads(loop) if (stream := _stream(op, loop))]
        self.stores = _last_streams(loop) if all_stores or isinstance(loop, par.ForOp) else []
        stored = {stream.op for stream in self.stores}
        self._ops = [op for op in ops if op not in stored]
        self.writes = not all(only_reads(op) or isinstance(op, check.ThatOp) for op in self._all())
        """Whether it has effects other than faults and its streams."""

    def _all(self) -> list[Operation]:
        return [op for top in self._ops for op in (top, *nested_ops(top)) if not op.regions]

    def emit(self, b: Builder, i: Value, loaded: Sequence[Value] = ()) -> list[Value]:
        """Run iteration `i`: its terminator's operands, then the values that it would store.

        `loaded` stands for the load streams. If it is empty, they are loaded here.
        """
        mapping: dict[SSAValue, SSAValue] = {self.region.block.args[0]: i.ssa}
        mapping.update((s.op.results[0], v.ssa) for s, v in zip(self.loads, loaded, strict=False))
        for op in self._ops:
            if not (op.results and op.results[0] in mapping):
                b.copy(op, mapping)
        end = self.region.block.last_op
        assert end is not None
        outputs = [*end.operands, *(stream.op.operands[0] for stream in self.stores)]
        return b.values(mapping.get(output, output) for output in outputs)


def leading_loads(loop: par.Loop) -> list[memref.LoadOp]:
    """Those that every iteration makes before it writes or checks anything."""
    found = []
    for op in loop.body.ops:
        if isinstance(op, memref.LoadOp):
            found.append(op)
        elif not _may_cross(op, memref.LoadOp):
            break
    return found


def _last_streams(loop: par.Loop) -> list[Stream]:
    found: list[Stream] = []
    for op in reversed(loop.body.ops):
        if isinstance(op, memref.StoreOp) and (stream := _stream(op, loop)):
            found.insert(0, stream)
        elif not _may_cross(op, memref.StoreOp):
            break
    return found


def _stream(op: memref.LoadOp | memref.StoreOp, loop: par.Loop) -> Stream | None:
    shifts = _shifts(op.indices[0], loop) if len(op.indices) == 1 else None
    return Stream(op, shifts) if shifts is not None and _can_stream(op, loop) else None


def _can_stream(op: memref.LoadOp | memref.StoreOp, loop: par.Loop) -> bool:
    """An iteration that faults stores all the same. Only the loop's own output is sure of room."""
    if defined_in(op.memref, loop) or not is_scalar(place.element_of(op.memref)):
        return False
    source = op.memref.owner
    is_output = isinstance(source, place.AcquireOp) and source.access.data is place.Access.WRITE
    return isinstance(op, memref.LoadOp) or is_output or not can_fault(loop.body)


def _may_cross(op: Operation, kind: type[Operation]) -> bool:
    return all(
        kind is memref.LoadOp
        if isinstance(inner, memref.LoadOp)
        else isinstance(inner, scf.IfOp) or only_reads(inner)
        for inner in (op, *nested_ops(op))
    )


def _shifts(position: SSAValue, loop: par.Loop) -> list[SSAValue] | None:
    shifts = []
    while position is not loop.body.block.args[0]:
        op = position.owner
        if not isinstance(op, arith.AddiOp):
            return None
        fixed, position = sorted(op.operands, key=lambda operand: defined_in(operand, loop))
        if defined_in(fixed, loop):
            return None
        shifts.append(fixed)
    return shifts
