"""`fa`. Folds go from left to right, whatever their flags say."""

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation, Region

from gpuopt.dialects import fa
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import bit_width
from gpuopt.interpreter.faults import Fault, fault, require_room, undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning, yields
from gpuopt.interpreter.numbers import from_bytes, wrapped
from gpuopt.interpreter.versions import Version
from gpuopt.support.source import Position


def common_length(rows: Sequence[Sequence[Any]], complaint: str, at: Position | None) -> int:
    """The length of every row, or 0 if there are none."""
    for row in rows:
        if len(row) != len(rows[0]):
            lengths = f"{len(rows[0])} and {len(row)}"
            raise Fault(f"{complaint}: it is ragged, with rows of length {lengths}", at)
    return len(rows[0]) if rows else 0


class Elements:
    """What a body yields for each index below a length, less what it skips.

    It runs the body as it is asked for each one. A generator would too, but would recurse in C.
    """

    def __init__(self, machine: Machine, body: Region, length: int):
        self.machine, self.body, self.indices = machine, body, range(length)
        self.masked = keep_condition(body) is not None

    def at(self, i: int) -> PythonValues | None:
        values = self.machine.run_ssacfg_region(self.body, (i,))
        return values if not self.masked else values[1:] if values[0] else None

    def all(self) -> list[PythonValues]:
        return [values for i in self.indices if (values := self.at(i)) is not None]

    def fold(
        self, combine: Region, total: PythonValues, history: list[PythonValues] | None = None
    ) -> PythonValues:
        for i in self.indices:
            if (values := self.at(i)) is not None:
                total = self.machine.run_ssacfg_region(combine, total + values)
                if history is not None:
                    history.append(total)
        return total


def _columns(op: Operation, rows: Sequence[Sequence[Any]]) -> PythonValues:
    return tuple([row[field] for row in rows] for field in range(len(op.results)))


def _rows(arrays: Sequence[Sequence[Any]]) -> list[PythonValues]:
    return list(zip(*arrays, strict=False))


def _element(op: Operation, array: Sequence[Any], position: int) -> Any:
    if not 0 <= position < len(array):
        raise undefined(op, f"reads element {position} of {len(array)}")
    return array[position]


def _updated(op: Operation, array: Sequence[Any], path: Sequence[int], element: Any) -> Version:
    old = _element(op, array, path[0])
    new = _updated(op, old, path[1:], element) if path[1:] else element
    return Version.of(array).changed(path[0], new)


def _counts(op: Operation, bins: int, keys: Iterable[int]) -> PythonValues:
    require_room(op, bins)
    counts = [0] * bins
    for key in keys:
        if 0 <= key < bins:
            counts[key] += 1
    width = bit_width(fa.element_of(op.results[0].type))
    return ([wrapped(count, width) for count in counts],)


@register_impls
class Arrays(InterpreterFunctions):
    yield_ = yields(fa.YieldOp)
    yield_if = yields(fa.YieldIfOp)

    @meaning(fa.LiteralOp)
    def literal(self, machine: Machine, op: fa.LiteralOp, args: PythonValues) -> PythonValues:
        return (list(args),)

    @meaning(fa.StringOp)
    def string(self, machine: Machine, op: fa.StringOp, args: PythonValues) -> PythonValues:
        return (from_bytes(op.content.data.encode()),)

    @meaning(fa.LengthOp)
    def length(self, machine: Machine, op: fa.LengthOp, args: PythonValues) -> PythonValues:
        return (len(args[0]),)

    @meaning(fa.WidthOp)
    def width(self, machine: Machine, op: fa.WidthOp, args: PythonValues) -> PythonValues:
        return (common_length(args[0], "cannot transpose this array", position_of(op)),)

    @meaning(fa.TransposeOp)
    def transpose(self, machine: Machine, op: fa.TransposeOp, args: PythonValues) -> PythonValues:
        common_length(args[0], "cannot transpose this array", position_of(op))
        return ([list(column) for column in _rows(args[0])],)

    @meaning(fa.ExtractOp)
    def extract(self, machine: Machine, op: fa.ExtractOp, args: PythonValues) -> PythonValues:
        return (_element(op, *args),)

    @meaning(fa.SliceOp)
    def slice(self, machine: Machine, op: fa.SliceOp, args: PythonValues) -> PythonValues:
        array, start, length = args
        if not 0 <= start <= start + length <= len(array):
            raise undefined(op, f"takes {length} elements from {start} on, of {len(array)}")
        return (array[start : start + length],)

    @meaning(fa.ReverseOp)
    def reverse(self, machine: Machine, op: fa.ReverseOp, args: PythonValues) -> PythonValues:
        return (args[0][::-1],)

    @meaning(fa.ExtendOp)
    def extend(self, machine: Machine, op: fa.ExtendOp, args: PythonValues) -> PythonValues:
        require_room(op, sum(map(len, args)))
        longer = Version.of(args[0])
        for element in list(args[1]):
            longer = longer.changed(len(longer), element)
        return (longer,)

    @meaning(fa.ConcatOp)
    def concat(self, machine: Machine, op: fa.ConcatOp, args: PythonValues) -> PythonValues:
        require_room(op, sum(map(len, args)))
        return ([element for array in args for element in array],)

    @meaning(fa.UpdateOp)
    def update(self, machine: Machine, op: fa.UpdateOp, args: PythonValues) -> PythonValues:
        return (_updated(op, args[0], args[1:-1], args[-1]),)

    @meaning(fa.AppendOp)
    def append(self, machine: Machine, op: fa.AppendOp, args: PythonValues) -> PythonValues:
        row, *path, element = args
        for position in path:
            row = _element(op, row, position)
        longer = Version.of(row).changed(len(row), element)
        return (_updated(op, args[0], args[1:-1], longer) if path else longer,)

    @meaning(fa.ReserveOp)
    def reserve(self, machine: Machine, op: fa.ReserveOp, args: PythonValues) -> PythonValues:
        return args[:1]

    @meaning(fa.OwnOp)
    def own(self, machine: Machine, op: fa.OwnOp, args: PythonValues) -> PythonValues:
        return args

    @meaning(fa.ForAllOp)
    def forall(self, machine: Machine, op: fa.ForAllOp, args: PythonValues) -> PythonValues:
        carried, count = args[1:], len(op.generated)
        require_room(op, args[0] * count)
        arrays: list[list[Any]] = [[] for _ in range(count)]
        for i in range(args[0]):
            values = machine.run_ssacfg_region(op.body, (i, *carried))
            for array, element in zip(arrays, values, strict=False):
                array.append(element)
            carried = values[count:]
        return (*arrays, *carried)

    @meaning(fa.MapOp)
    def map(self, machine: Machine, op: fa.MapOp, args: PythonValues) -> PythonValues:
        return _columns(op, [machine.run_ssacfg_region(op.body, row) for row in _rows(args)])

    @meaning(fa.FilterOp)
    def filter(self, machine: Machine, op: fa.FilterOp, args: PythonValues) -> PythonValues:
        return _columns(op, [r for r in _rows(args) if machine.run_ssacfg_region(op.body, r)[0]])

    @meaning(fa.ReduceOp)
    def reduce(self, machine: Machine, op: fa.ReduceOp, args: PythonValues) -> PythonValues:
        rows, total = _rows(args[: len(op.inputs)]), args[len(op.inputs) :]
        if not (total or rows):
            raise fault(op, "cannot reduce an empty array")
        total = total or rows.pop(0)
        for row in rows:
            total = machine.run_ssacfg_region(op.body, total + row)
        return total

    @meaning(fa.ScanOp)
    def scan(self, machine: Machine, op: fa.ScanOp, args: PythonValues) -> PythonValues:
        rows = _rows(args)
        for i in range(1, len(rows)):
            rows[i] = machine.run_ssacfg_region(op.body, rows[i - 1] + rows[i])
        return _columns(op, rows)

    @meaning(fa.HistogramOp)
    def histogram(self, machine: Machine, op: fa.HistogramOp, args: PythonValues) -> PythonValues:
        return _counts(op, *args)

    @meaning(fa.GenerateOp)
    def generate(self, machine: Machine, op: fa.GenerateOp, args: PythonValues) -> PythonValues:
        require_room(op, args[0])
        return _columns(op, Elements(machine, op.body, args[0]).all())

    @meaning(fa.GenerateReduceOp)
    def generate_reduce(
        self, machine: Machine, op: fa.GenerateReduceOp, args: PythonValues
    ) -> PythonValues:
        return Elements(machine, op.body, args[0]).fold(op.combine, args[1:])

    @meaning(fa.GenerateScanOp)
    def generate_scan(
        self, machine: Machine, op: fa.GenerateScanOp, args: PythonValues
    ) -> PythonValues:
        require_room(op, args[0])
        history: list[PythonValues] = []
        Elements(machine, op.body, args[0]).fold(op.combine, args[1:], history)
        return _columns(op, history)

    @meaning(fa.GenerateHistogramOp)
    def generate_histogram(
        self, machine: Machine, op: fa.GenerateHistogramOp, args: PythonValues
    ) -> PythonValues:
        length, bins = args
        return _counts(op, bins, [key for (key,) in Elements(machine, op.body, length).all()])
