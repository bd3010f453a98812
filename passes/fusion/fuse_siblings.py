from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.accesses import buffer_behind, is_own_element
from gpuopt.passes.analysis.effects import is_functional
from gpuopt.passes.fusion.fillers import Filler, reads_own_elements
from gpuopt.passes.rewriting import find, move_before, replace, terminator
from gpuopt.passes.scalar.dead_code import remove_dead_code
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.copies import Copies
from gpuopt.passes.utils.folds import side_by_side
from gpuopt.passes.utils.remarks import remark_fused
from gpuopt.passes.utils.symbols import Functions

_FURTHEST = 64
"""How many ops ahead a partner is sought, which keeps the search linear."""
_MOST_VALUES = 8
"""That one iteration stores or yields. More would not leave registers for several in flight."""
_HARMLESS = (check.ThatOp, place.AllocOp, place.AcquireOp, place.WindowOp)


@dataclass(frozen=True)
class FuseSiblings(ModulePass):
    """Make one loop of those that go through the same array, so that it is read once.

    A map joins any other loop, and a reduction or a scan one of its own kind. So does a map whose
    result the other loop reads element by element, if that result is needed later too.

        par.for %n { %x = memref.load %xs[%i]  ...  memref.store %y, %ys[%i] }
        %sum = par.reduce %n { %y = memref.load %ys[%i]  par.yield %y }

    becomes

        %sum = par.reduce %n { %x = memref.load %xs[%i]  ...  store %y  par.yield %y }
    """

    name = "fuse-siblings"

    prefixes: bool = True
    """Whether maps may join scans and filters. They should not where those run their body twice."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        for function in Functions(op).values():
            fused = False
            for loop in find(function, par.Loop):
                while loop.parent is not None and (merged := self._fuse_with_next(loop)):
                    loop, fused = merged, True
            if fused and len(function.body.blocks) == 1:
                simplify(function)

    def _fuse_with_next(self, loop: par.Loop) -> par.Loop | None:
        """The ops on the way that need what the first loop makes are put after the second."""
        if (first := Filler.of(loop)) is None:
            return None
        pending: set[SSAValue] = {*loop.results, *first.outputs}
        delayed, op = list[Operation](), loop.next_op
        for _ in range(_FURTHEST):
            if op is None or op.next_op is None:
                break
            second = Filler.of(op)
            if not (second or isinstance(op, _HARMLESS) or is_functional(type(op))):
                break
            needs = pending.intersection(inputs_of(op))
            if second and self._can_fuse(first, second, needs):
                merged = _merge(first, second)
                move_before(merged.next_op or merged, *delayed)
                return merged
            if needs:
                pending.update(op.results, second.outputs if second else ())
                delayed.append(op)
            op = op.next_op
        return None

    def _can_fuse(self, first: Filler, second: Filler, needs: set[SSAValue]) -> bool:
        one, other = first.loop, second.loop
        if one.length is not other.length or one.attributes != other.attributes:
            return False
        stored = {buffer_behind(store.memref) for store in first.stores}
        if not all(buffer in stored and reads_own_elements(other, buffer) for buffer in needs):
            return False
        values = sum(len(f.stores) + len(terminator(f.loop.body).operands) for f in (first, second))
        shares = bool(needs or first.inputs & second.inputs)
        return shares and values <= _MOST_VALUES and self._kinds_agree(one, other)

    def _kinds_agree(self, one: par.Loop, other: par.Loop) -> bool:
        if isinstance(one, par.ForOp) or isinstance(other, par.ForOp):
            ordered = par.ScanOp, par.CompactOp
            return self.prefixes or not any(isinstance(loop, ordered) for loop in (one, other))
        if not (isinstance(one, par.Fold) and isinstance(other, type(one))):
            return False
        keeps_all = all(keep_condition(loop.body) is None for loop in (one, other))
        return keeps_all and (isinstance(one, par.ScanOp) or one.commutative == other.commutative)


def _merge(first: Filler, second: Filler) -> par.Loop:
    one, other, b = first.loop, second.loop, Builder.before(second.loop)
    remark_fused(one, other)
    host = other if isinstance(one, par.ForOp) else one
    body = b.region([index], lambda i: _run_both(b, first, second, i), type(terminator(host.body)))
    merged: par.Loop
    if isinstance(one, par.Fold) and isinstance(other, par.Fold):
        merged = _both_folds(b, one, other, body)
    else:
        regions = [body, *(region.clone() for region in host.regions[1:])]
        merged = type(host).create(
            operands=host.operands,
            result_types=host.result_types,
            properties=dict(host.properties),
            regions=regions,
        )
    merged.attributes.update(host.attributes)
    results = b.insert(merged).results
    remove_dead_code(merged)
    replace(other, results[len(results) - len(other.results) :])
    replace(one, results[: len(one.results)])
    return merged


def _run_both(b: Builder, first: Filler, second: Filler, i: Value) -> list[Value]:
    """The stores come last, where a skeleton can make them in bulk."""
    yielded: list[Value] = []
    known: dict[SSAValue | None, SSAValue] = {}  # Each buffer's element for this iteration.
    for filler in (first, second):
        loop, copies = filler.loop, Copies({filler.loop.body.block.args[0]: i.ssa})
        for op in list(loop.body.ops)[:-1]:
            if isinstance(op, memref.StoreOp):
                known[buffer_behind(op.memref)] = copies.get(op.value, op.value)
                continue
            b.copy(op, copies)
            for load in (inner for inner in op.walk() if isinstance(inner, memref.LoadOp)):
                buffer, copy = buffer_behind(load.memref), copies[load.res]
                if buffer in known and is_own_element(load, loop):
                    copy.replace_all_uses_with(known[buffer])
                    copies[load.res] = known[buffer]
                elif buffer is not None and load is op and is_own_element(load, loop):
                    known[buffer] = copy
        yielded += b.values(copies.get(value, value) for value in terminator(loop.body).operands)
    for store in (*first.stores, *second.stores):
        b.memory(store.memref)[i] = b.value(known[buffer_behind(store.memref)])
    return yielded


def _both_folds(b: Builder, one: par.Fold, other: par.Fold, body: Region) -> par.Fold:
    neutral, split = [*one.neutral, *other.neutral], len(one.neutral)
    join = side_by_side(b, one.combine, other.combine, par.YieldOp)
    commutes = bool(one.commutative and other.commutative)
    if not (isinstance(one, par.ScanOp) and isinstance(other, par.ScanOp)):
        return par.ReduceOp(one.length, neutral, body, join, commutative=commutes)
    fields = [*one.fields.get_values(), *(split + field for field in other.fields.get_values())]
    into = [*one.into, *other.into]
    return par.ScanOp(one.length, neutral, into, fields, body, join, commutative=commutes)
