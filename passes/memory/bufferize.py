from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, par
from gpuopt.dialects.builder import Value, unwrap
from gpuopt.dialects.place import Access, BufferType
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import index, is_scalar
from gpuopt.passes.functions.seal_entries import SealEntries
from gpuopt.passes.functions.split_tuples import SplitTuples
from gpuopt.passes.memory.array_values import ArrayValues, Item, RaggedAtJoin, as_view, scalars
from gpuopt.passes.memory.growth import Appender
from gpuopt.passes.memory.own_arrays import OwnArrays
from gpuopt.passes.memory.rows import collect, keep_on_host
from gpuopt.passes.memory.views import Dense, View, allocate, size
from gpuopt.passes.rewriting import contains, error, users
from gpuopt.passes.utils.sides import on_side_of


@dataclass(frozen=True)
class Bufferize(ModulePass):
    """Give arrays buffers, and turn traversals into `par` loops, or `scf` ones if they must be.

    Slices and rows share their array's buffer. Across calls, conditionals and loops, arrays of one
    type all travel as a buffer with offset and extents, unless one of them may be ragged.

        %ys = fa.generate %n { ^bb0(%i): ... fa.yield %y }

    becomes

        %ys = place.alloc %n
        %m = place.acquire write %ys
        par.for %n { ^bb0(%i): ... memref.store %y, %m[%i] }
    """

    name = "bufferize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for inner in nested_ops(op):
            if inner.dialect_name() == "fn":
                raise error(inner, "closures must be removed before bufferize: run optimize")
        for prerequisite in (SealEntries(), SplitTuples(), OwnArrays()):
            prerequisite.apply(ctx, op)
        ragged_types: set[Attribute] = set()
        while True:
            try:
                return _Bufferizer(ragged_types).convert_module(op)
            except RaggedAtJoin as found:
                ragged_types.add(found.type)


class _Bufferizer(ArrayValues):
    def concerns(self, function: func.FuncOp) -> bool:
        return super().concerns(function) or contains(function, fa.Traversal, fa.ForAllOp)

    def convert(self, op: Operation) -> Sequence[Item]:
        if not isinstance(op, (fa.LiteralOp, fa.Traversal, fa.ForAllOp)):
            return super().convert(op)
        with on_side_of(self.b, op):
            return self.produce(op)

    def produce(self, op: fa.LiteralOp | fa.Traversal | fa.ForAllOp) -> Sequence[Item]:
        match op:
            case fa.ForAllOp():
                return self.forall(op)
            case fa.LiteralOp():
                return [self.literal(op)]
            case fa.GenerateOp():
                return self.generate(op) if keep_condition(op.body) is None else self.compact(op)
            case fa.GenerateHistogramOp():
                return [self.histogram(op)]
            case fa.FoldTraversal() if not (op.associative and all(map(is_scalar, op.init.types))):
                return self.fold_in_sequence(op)
            case fa.GenerateReduceOp():
                return self.reduce(op)
        assert isinstance(op, fa.GenerateScanOp)
        return self.scan(op)

    def literal(self, op: fa.LiteralOp) -> View:
        b, items = self.b, [self.known[element] for element in op.elements]
        rank, leaf = fa.rank_and_leaf(op.result.type)
        rows = [item for item in items if isinstance(item, Dense)]
        shapes = {tuple(_identity(extent) for extent in row.shape) for row in rows}
        if rank > 1 and items and (len(rows) < len(items) or len(shapes) > 1):
            appender = Appender.empty(b, rank, leaf)
            for element in op.elements:
                appender.append(self.view(element))
            return appender.finish()
        inner = rows[0].shape if rows else [b.index(0)] * (rank - 1)
        array = allocate(b, [b.index(len(items)), *inner], leaf)
        if rows:
            for number, row in enumerate(rows):
                row.copy_to(b, b.acquire(array.buffer, Access.READWRITE), size(b, inner) * number)
        else:
            memory = b.acquire(array.buffer, Access.WRITE)
            for number, value in enumerate(scalars(items)):
                memory[number] = value
        return array

    def generate(self, op: fa.GenerateOp) -> Sequence[View]:
        body = Block(arg_types=[index])
        with self.b.inside(body):
            items = self.run(op.body, self.b.value(body.args[0]))
        return collect(self.b, op, self.scalar(op.length), body, items)

    def forall(self, op: fa.ForAllOp) -> Sequence[Item]:
        """`own-arrays` has made sure that the body leaves the carried arrays where they are."""
        carried = self.unflatten_all(op.carried.types, self.flatten_all(op.carried))
        body, count = Block(arg_types=[index]), len(op.generated)
        with self.b.inside(body):
            items = self.run(op.body, self.b.value(body.args[0]), *carried)[:count]
        length = self.scalar(op.length)
        return [*collect(self.b, op, length, body, items), *carried]

    def compact(self, op: fa.GenerateOp) -> Sequence[View]:
        if not all(is_scalar(value.type) for value in yielded(op.body)):
            raise error(op, "a traversal that skips elements can only yield scalars")
        buffers, fields = self.outputs(op)

        def kept(i: Value) -> list[Value]:
            keep, *elements = scalars(self.run(op.body, i))
            return [keep, *(elements[field] for field in fields)]

        into = [self.b.acquire(buffers[field], Access.WRITE).ssa for field in fields]
        body = self.b.region([index], kept, par.YieldIfOp)
        count = self.b.emit(par.CompactOp(self.scalar(op.length).ssa, into, body))
        return [Dense(buffer, self.b.index(0), [count]) for buffer in buffers]

    def outputs(self, op: fa.Traversal) -> tuple[list[Value], list[int]]:
        """A buffer for each result, and which results are read. The others get no memory."""
        fields = [r.index for r in op.results if _is_read(r)]
        leaves = [fa.element_of(type_) for type_ in op.result_types]
        return [
            self.b.alloc(self.scalar(op.length), leaf)
            if field in fields
            else self.b.undefined(BufferType(leaf))
            for field, leaf in enumerate(leaves)
        ], fields

    def histogram(self, op: fa.GenerateHistogramOp) -> View:
        b, bins = self.b, self.scalar(op.bins)
        counts = allocate(b, [bins], op.result.type.element, zeroed=True)
        memory = b.acquire(counts.buffer, Access.READWRITE)
        body = self.unmasked(op, [b.index(-1)])
        b.insert(par.HistogramOp(self.scalar(op.length).ssa, bins.ssa, memory.ssa, body))
        return counts

    def unmasked(self, op: fa.Traversal, ignored: Sequence[Value]) -> Region:
        """The body, yielding `ignored` in place of the elements that it skips."""

        def elements(i: Value) -> list[Value]:
            values = scalars(self.run(op.body, i))
            if keep_condition(op.body) is None:
                return values
            return [self.b.select(values[0], *p) for p in zip(values[1:], ignored, strict=True)]

        return self.b.region([index], elements, par.YieldOp)

    def on_scalars(self, region: Region) -> Region:
        end = par.YieldOp if keep_condition(region) is None else par.YieldIfOp
        return self.b.region(
            region.block.arg_types, lambda *xs: scalars(self.run(region, *xs)), end
        )

    def reduce(self, op: fa.GenerateReduceOp) -> Sequence[Value]:
        neutral = self.flatten_all(op.init)
        return self.b.emit_all(
            par.ReduceOp(
                self.scalar(op.length).ssa,
                unwrap(neutral),
                self.unmasked(op, neutral),
                self.on_scalars(op.combine),
                commutative=op.commutative is not None,
            )
        )

    def scan(self, op: fa.GenerateScanOp) -> Sequence[View]:
        b, length = self.b, self.scalar(op.length)
        buffers, fields = self.outputs(op)
        count = b.emit(
            par.ScanOp(
                length.ssa,
                unwrap(self.flatten_all(op.init)),
                [b.acquire(buffers[field], Access.WRITE).ssa for field in fields],
                fields,
                self.on_scalars(op.body),
                self.on_scalars(op.combine),
                commutative=op.commutative is not None,
            )
        )
        if keep_condition(op.body) is None:
            return [Dense(buffer, b.index(0), [length], whole=True) for buffer in buffers]
        return [Dense(buffer, b.index(0), [count]) for buffer in buffers]

    def fold_in_sequence(self, op: fa.FoldTraversal) -> Sequence[Item]:
        """A loop that carries the accumulators, and first of all how many elements it has seen."""
        b, types, length = self.b, op.init.types, self.scalar(op.length)
        history = _History(self, op) if isinstance(op, fa.GenerateScanOp) else None
        masked = keep_condition(op.body) is not None

        def absorb(state: Sequence[Value], elements: Sequence[Item]) -> list[Value]:
            items = self.run(op.combine, *self.unflatten_all(types, state[1:]), *elements)
            if history is not None:
                history.record(state[0], items)
            pairs = zip(items, types, strict=True)
            return [state[0] + 1, *(part for pair in pairs for part in self.flatten_item(*pair))]

        def step(i: Value, *state: Value) -> list[Value]:
            elements = self.run(op.body, i)
            if not masked:
                return absorb(state, elements)
            (keep,) = scalars(elements[:1])
            return b.if_else(keep, lambda: absorb(state, elements[1:]), lambda: state)

        count, *final = b.accumulate(length, [b.index(0), *self.flatten_all(op.init)], step)
        if history is None:
            return self.unflatten_all(types, final)
        loop = count.ssa.owner
        assert isinstance(loop, Operation)
        return history.finish(loop, count if masked else length, whole=not masked)


class _History:
    """Where a sequential scan keeps its accumulators."""

    def __init__(self, converter: _Bufferizer, op: fa.GenerateScanOp):
        self.b, length = converter.b, converter.scalar(op.length)
        self.outputs: list[Value | Appender] = [
            self.b.alloc(length if _is_read(result) else 0, leaf)
            if rank == 1
            else Appender.empty(self.b, rank, leaf)
            for result in op.results
            for rank, leaf in [fa.rank_and_leaf(result.type)]
        ]
        self.read = [_is_read(result) for result in op.results]

    def record(self, position: Value, items: Sequence[Item]) -> None:
        for output, item, read in zip(self.outputs, items, self.read, strict=True):
            if isinstance(output, Appender):
                output.append(as_view(item))
            elif read:
                self.b.acquire(output, Access.READWRITE)[position] = scalars([item])[0]

    def finish(self, loop: Operation, count: Value, *, whole: bool) -> list[View]:
        if any(isinstance(output, Appender) for output in self.outputs):
            keep_on_host(loop)
        return [
            output.finish()
            if isinstance(output, Appender)
            else Dense(output, self.b.index(0), [count], whole=whole and read)
            for output, read in zip(self.outputs, self.read, strict=True)
        ]


def _is_read(array: SSAValue) -> bool:
    return not all(isinstance(user, fa.LengthOp) for user in users(array))


def _identity(value: Value) -> object:
    return value.ssa if value.constant is None else value.constant
