"""Dead-code elimination that also drops what a conditional or a loop yields and nobody reads.

It marks from the effects outwards, so a value that only feeds itself around a loop is dead too.
"""

from functools import cache

from xdsl.dialects import memref
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue, SSAValues
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, RecursiveMemoryEffect

from gpuopt.dialects import place, rec
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.channels import Channel, Slot, channels, element_channels
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.rewriting import erase

_ALLOCATIONS = (
    place.AllocOp,
    place.ConstantOp,
    place.OwnOp,
    place.NewOp,
    place.CopyOp,
    memref.AllocaOp,
    rec.CellOp,
)


@cache
def _only_gives_results(kind: type[Operation]) -> bool:
    if is_functional(kind) or kind in _ALLOCATIONS or kind is place.AcquireOp:
        return True
    return kind.has_trait(MemoryReadEffect) and not kind.has_trait(MemoryWriteEffect)


@cache
def _is_transparent(kind: type[Operation]) -> bool:
    return kind.has_trait(RecursiveMemoryEffect)


class _Liveness:
    def __init__(self, function: Operation):
        self.ops: set[Operation] = set()
        self.values: set[SSAValue] = set()
        self.channels: dict[Operation, list[Channel]] = {}
        self._channel_of: dict[SSAValue, Channel] = {}
        self._passed_on: set[Slot] = set()
        self._effectful: set[Operation] = set()
        self._pending: list[SSAValue] = []
        for op in reversed(nested_ops(function)):
            if self._has_effect(op):
                self._effectful.add(op)
            if op.regions and (found := channels(op) or element_channels(op)):
                self.channels[op] = found
                for channel in found:
                    self._passed_on.update(channel.sources)
                    self._channel_of.update(dict.fromkeys(channel.targets, channel))
        self._mark(function)
        while self._pending:
            self._mark_value(self._pending.pop())

    def _has_effect(self, op: Operation) -> bool:
        kind = type(op)
        if _only_gives_results(kind) or is_terminator(kind):
            return False
        return not _is_transparent(kind) or any(
            i in self._effectful for i in direct_ops(*op.regions)
        )

    def _mark(self, op: Operation) -> None:
        if op in self.ops:
            return
        self.ops.add(op)
        self._pending += (v for k, v in enumerate(op.operands) if (op, k) not in self._passed_on)
        for inner in direct_ops(*op.regions):
            if inner in self._effectful or is_terminator(type(inner)):
                self._mark(inner)

    def _mark_value(self, value: SSAValue) -> None:
        if value in self.values:
            return
        self.values.add(value)
        if isinstance(value, OpResult):
            self._mark(value.op)
        if channel := self._channel_of.get(value):
            self._pending += channel.targets
            self._pending += (op.operands[k] for op, k in channel.sources)


def remove_dead_code(function: Operation) -> None:
    live = _Liveness(function)
    dead = [
        channel
        for op, found in live.channels.items()
        for channel in found
        if op in live.ops and channel.targets[0] not in live.values
    ]
    slots = {slot for channel in dead for slot in channel.sources}
    for op in dict.fromkeys(op for channel in dead for op, _ in channel.sources):
        op.operands = [v for k, v in enumerate(op.operands) if (op, k) not in slots]
    for op in nested_ops(function):
        if op not in live.ops and op.parent is not None:
            erase(op)
    _remove({target for channel in dead for target in channel.targets})


def _remove(values: set[SSAValue]) -> None:
    for value in values:
        if isinstance(value, BlockArgument):
            value.block.erase_arg(value)
    for op in {value.op for value in values if isinstance(value, OpResult)}:
        op.results = SSAValues(result for result in op.results if result not in values)
        for number, result in enumerate(op.results):
            result.index = number
