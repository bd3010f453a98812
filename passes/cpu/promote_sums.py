from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import ACCESSES, is_store, place_of
from gpuopt.passes.analysis.aliases import may_alias
from gpuopt.passes.analysis.induction import Induction, bounds_of, limits_of
from gpuopt.passes.cpu.nests import only_inner_loop
from gpuopt.passes.cpu.spread_nests import SETTLED, open_nests
from gpuopt.passes.rewriting import erase, instead_if, remark
from gpuopt.passes.utils.copies import Copies, copied, copy_ops


@dataclass(frozen=True)
class PromoteSums(ModulePass):
    """Carry through a nest's inner loop the total that it keeps in memory, and store it once.

    That is only right if the loop does not read the total through another name. Where that cannot
    be seen, the buffers are compared before the nest.

        par.for %m on host { ^bb0(%i): scf.for %j ... { y[i] = y[i] + x[i, j] } }

    becomes, if the inner loop runs and x is not y,

        par.for %m on host { ^bb0(%i): y[i] = scf.for %j ... iter_args(%s = y[i]) { %s + x[i, j] } }
    """

    name = "promote-sums"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in open_nests(op):
            inner = only_inner_loop(loop) if isinstance(loop, par.ForOp) else None
            if isinstance(inner, scf.ForOp) and not inner.results:
                _version(loop, inner)


def _total_in(inner: scf.ForOp) -> tuple[memref.LoadOp, memref.StoreOp] | None:
    """The load and the store of one fixed place, if each turn makes them and no other store."""
    stores = list(filter(is_store, nested_ops(inner)))
    if len(stores) != 1 or not isinstance(store := stores[0], memref.StoreOp):
        return None
    if store.parent_op() is not inner or Induction(inner).slope(store.indices[0]) != 0:
        return None
    for load in inner.body.ops:
        if isinstance(load, memref.LoadOp) and tuple(load.operands) == tuple(place_of(store)):
            return (load, store) if load.is_before_in_block(store) else None
    return None


def _buffer_of(access: Operation, loop: Operation) -> SSAValue | None:
    source = place_of(access)[0].owner
    if isinstance(source, place.AcquireOp) and not loop.is_ancestor(source):
        return source.buffer
    return None


def _version(loop: par.Loop, inner: scf.ForOp) -> None:
    if (total := _total_in(inner)) is None or (own := _buffer_of(total[1], loop)) is None:
        return
    others = [op for op in nested_ops(inner) if isinstance(op, ACCESSES) and op not in total]
    rivals: dict[SSAValue, None] = {}
    for other in (_buffer_of(op, loop) for op in others):
        if other is None or other is own:
            return
        if may_alias(other, own, loop):
            rivals[other] = None
    if rivals and own.type != place.records:
        return
    remark(inner, "its total is kept in a register")
    b = Builder.before(loop)
    start, stop = (Induction(loop).at(b, end, b.index(0)) for end in limits_of(inner))
    is_right = start < stop
    for rival in rivals:
        is_right &= ~b.emit(place.SameOp(own, rival))
    copy = loop.clone()
    with instead_if(b, is_right, loop, SETTLED):
        b.insert(copy)
    _promote(nested_ops(copy)[nested_ops(loop).index(inner)])


def _promote(inner: Operation) -> None:
    assert isinstance(inner, scf.ForOp)
    total = _total_in(inner)
    assert total is not None
    b, (load, store), (*ops, _) = Builder.before(inner), total, inner.body.ops
    start, stop = bounds_of(b, inner)
    memory, position = b.memory(store.memref), Induction(inner).at(b, store.indices[0], start)

    def step(j: Value, old: Value) -> list[Value]:
        copies: Copies = {inner.body.block.args[0]: (start + j).ssa, load.res: old.ssa}
        return copied(b, copy_ops(b, (op for op in ops if op not in total), copies), [store.value])

    (memory[position],) = b.accumulate(stop - start, [memory[position]], step)
    erase(inner)
