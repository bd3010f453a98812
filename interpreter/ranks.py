"""Split arrays and collectives. Each shows everything to all ranks, which take what they need."""

from typing import Any, NamedTuple

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import fa, place
from gpuopt.dialects.place import Space
from gpuopt.dialects.types import bit_width
from gpuopt.interpreter.buffers import Buffer, View
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning
from gpuopt.interpreter.numbers import wrapped
from gpuopt.interpreter.versions import Version


class Split(NamedTuple):
    block: Any
    start: int
    length: int


def _from_all(machine: Machine, value: Any) -> list[Any]:
    machine.run.report_fault()
    return machine.run.ranks.all_gather(value) if machine.run.ranks else [value]


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, list | Version) else value


def _whole(machine: Machine, op: Operation, start: int, block: Any) -> list[Any]:
    elements: list[Any] = []
    for first, more in _from_all(machine, (start, _plain(block))):
        if first != len(elements):
            raise undefined(op, f"finds a block at {first}, after {len(elements)} elements")
        elements += more
    return elements


def _part(op: Operation, elements: list[Any], start: int, count: int) -> list[Any]:
    if not 0 <= start <= start + count <= len(elements):
        raise undefined(op, f"takes {count} elements from {start} on, of {len(elements)}")
    return elements[start : start + count]


def _sums(machine: Machine, integers: Any, width: int) -> list[int]:
    columns = zip(*_from_all(machine, list(integers)), strict=True)
    return [wrapped(sum(column), width) for column in columns]


@register_impls
class Collectives(InterpreterFunctions):
    @meaning(place.RankOp)
    def rank(self, machine: Machine, op: place.RankOp, args: PythonValues) -> PythonValues:
        return (ranks.own, ranks.count) if (ranks := machine.run.ranks) else (0, 1)

    @meaning(place.JoinOp)
    def join(self, machine: Machine, op: place.JoinOp, args: PythonValues) -> PythonValues:
        return (Split(*args),)

    @meaning(place.BlockOp)
    def block(self, machine: Machine, op: place.BlockOp, args: PythonValues) -> PythonValues:
        return tuple(args[0])

    @meaning(place.FetchOp)
    def fetch(self, machine: Machine, op: place.FetchOp, args: PythonValues) -> PythonValues:
        split, start, count = args
        return (_part(op, _whole(machine, op, split.start, split.block), start, count),)

    @meaning(place.GatherOp)
    def gather(self, machine: Machine, op: place.GatherOp, args: PythonValues) -> PythonValues:
        (split,) = args
        return (_part(op, _whole(machine, op, split.start, split.block), 0, split.length),)

    @meaning(place.TotalOp)
    def total(self, machine: Machine, op: place.TotalOp, args: PythonValues) -> PythonValues:
        return (_sums(machine, args[0], bit_width(fa.element_of(op.array.type))),)

    @meaning(place.ExchangeOp)
    def exchange(self, machine: Machine, op: place.ExchangeOp, args: PythonValues) -> PythonValues:
        fields = zip(op.values.types, *_from_all(machine, tuple(args)), strict=True)
        return tuple(Buffer(type_, values, valid={Space.HOST}) for type_, *values in fields)

    @meaning(place.CollectOp)
    def collect(self, machine: Machine, op: place.CollectOp, args: PythonValues) -> PythonValues:
        buffer, offset, start, count, *wanted = args
        held = View(buffer.alive(op).elements).read(op, offset, count) if count else []
        whole = _whole(machine, op, start, held)
        elements = _part(op, whole, *wanted[:2]) + _part(op, whole, *wanted[2:])
        return (Buffer(place.element_of(op.result), elements, valid={Space.HOST}),)

    @meaning(place.AddUpOp)
    def add_up(self, machine: Machine, op: place.AddUpOp, args: PythonValues) -> PythonValues:
        (memory, count), width = args, bit_width(place.element_of(op.memory))
        memory.write(op, 0, _sums(machine, memory.read(op, 0, count), width))
        return ()
