from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, ffi, rec, text
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.analysis.footprints import Does, Footprint, Footprints
from gpuopt.passes.rewriting import contains, error, replace, rewrite
from gpuopt.passes.utils.remarks import remark_in_sequence
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions

_ARRAY_LOOPS = (fa.Primitive, fa.Traversal, fa.ForAllOp)
_EFFECTS = (text.PrintOp, text.ShowOp, text.ReadOp, ffi.CallOp, rec.StoreOp, fa.ForAllOp)


@dataclass(frozen=True)
class OrderEffects(ModulePass):
    """Make a plain loop of each array op whose body has an effect, so that it runs in order.

    Reading a variable counts only with `heap`, which is for the variables that `promote-cells` has
    left. Until then a `forall` may change them, too.

        %ys = fa.map %xs { ^bb0(%x): text.print %s  fa.yield %y }

    becomes

        %ys = scf.for ... iter_args(%a = %empty) { text.print %s  %b = fa.append %a, %y ... }
    """

    name = "order-effects"

    heap: bool = False
    """Whether reading a variable counts as an effect."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not contains(op, *_EFFECTS):
            return
        footprints = Footprints(Functions(op))

        def order(b: Builder, loop: Operation) -> None:
            if isinstance(loop, _ARRAY_LOOPS) and (why := self._effect(loop, footprints.of(loop))):
                put_in_order(loop, why)

        rewrite(op, Operation, order)

    def _effect(self, loop: Operation, footprint: Footprint) -> str | None:
        updates = isinstance(loop, fa.ForAllOp)
        if Does.PRINT in footprint.does:
            return "it prints"
        if footprint.writes and (self.heap or not updates):
            return "it changes a variable" + " that lives on the heap" * updates
        if footprint.reads and self.heap and not updates:
            return "it reads a variable that lives on the heap"
        if Does.LAUNCH in footprint.does and not wants_device(loop):
            return "it starts work on the device"
        return None


def put_in_order(op: Operation, why: str) -> None:
    remark_in_sequence(op, why)
    replace(op, unwrap(_as_loop(Builder.before(op), op)))


def _as_loop(b: Builder, op: Operation) -> Sequence[Value]:
    match op:
        case fa.Primitive():
            return _primitive(b, op)
        case fa.GenerateOp() if keep_condition(op.body) is None:
            carried = []
        case fa.ForAllOp():
            carried = b.values(op.carried)
        case _:
            raise error(op, f"the body of '{op.name}' must have no effect")
    count = len(op.results) - len(carried)

    def step(i: Value, *state: Value) -> list[Value]:
        values = b.inline(op.regions[0], i, *state[count:])
        return [*map(b.append, state[:count], values), *values[count:]]

    return b.accumulate(b.value(op.operands[0]), [*_empty(b, op, count), *carried], step)


def _empty(b: Builder, op: Operation, count: int) -> list[Value]:
    return [b.array([], fa.element_of(type_)) for type_ in op.result_types[:count]]


def _primitive(b: Builder, op: fa.Primitive) -> Sequence[Value]:
    length, count = reduce(b.min, map(b.length, b.values(op.inputs))), len(op.results)

    def at(i: Value) -> list[Value]:
        return [b.emit(fa.ExtractOp(array, i.ssa)) for array in op.inputs]

    def mapped(i: Value, *arrays: Value) -> list[Value]:
        return list(map(b.append, arrays, b.inline(op.body, *at(i))))

    def filtered(i: Value, *arrays: Value) -> list[Value]:
        (keep,) = b.inline(op.body, *at(i))
        return b.if_else(keep, lambda: list(map(b.append, arrays, at(i))), lambda: arrays)

    def folded(i: Value, *totals: Value) -> list[Value]:
        return b.inline(op.body, *totals, *at(i))

    def from_first(i: Value, *totals: Value) -> list[Value]:
        return b.if_else(i.eq(0), lambda: at(i), lambda: folded(i, *totals))

    def scanned(i: Value, *state: Value) -> list[Value]:
        totals = from_first(i, *state[count:])
        return [*map(b.append, state[:count], totals), *totals]

    if not isinstance(op, fa.Fold):
        step = mapped if isinstance(op, fa.MapOp) else filtered
        return b.accumulate(length, _empty(b, op, count), step)
    if isinstance(op, fa.ReduceOp) and op.init:
        return b.accumulate(length, b.values(op.init), folded)
    nothing = [b.undefined(fa.element_of(array.type)) for array in op.inputs]
    if isinstance(op, fa.ScanOp):
        return b.accumulate(length, [*_empty(b, op, count), *nothing], scanned)[:count]
    b.check(length > 0, "cannot reduce an empty array")
    return b.accumulate(length, nothing, from_first)
