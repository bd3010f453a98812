from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, llvmx, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops, outwards
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i64
from gpuopt.passes.analysis.accesses import ACCESSES, is_store, origin, place_of, stored_by
from gpuopt.passes.analysis.aliases import may_alias
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import Induction, counts_by_one, trip_count
from gpuopt.passes.analysis.loops import is_long_loop
from gpuopt.passes.analysis.termination import may_be_endless
from gpuopt.passes.cpu.blocks import in_blocks
from gpuopt.passes.cpu.expand_math import wants_lanes
from gpuopt.passes.cpu.fission import Fission
from gpuopt.passes.cpu.gains import FEWEST_LANES, MOST_LANES, lanes_for
from gpuopt.passes.cpu.work import is_cold
from gpuopt.passes.rewriting import erase, find, remark, replace
from gpuopt.passes.utils.copies import copied, copy_ops
from gpuopt.passes.utils.sequential import independent
from gpuopt.passes.utils.symbols import Functions

_FEWEST_ITERATIONS = 4


@dataclass(frozen=True)
class Lockstep(ModulePass):
    """Run a batch of iterations together through their inner loops, each in a lane of a vector.

    This is for the loops that LLVM's vectoriser gives up on: those with inner loops, checks or most
    maths. No iteration's arithmetic is regrouped. Of a loop whose iterations depend on each
    other, the part that only computes runs ahead, a batch at a time, and the rest follows in order.

        scf.for %i = %c0 to %n iter_args(%sum = %zero) { %steps = scf.while ...  add }

    becomes

        scf.for %batch ... {
          scf.for %i ... { %steps = scf.while ...  store } {llvmx.lanes = 32}
          scf.for %i ... iter_args(%sum = ...) { load  add }
        }
    """

    name = "lockstep"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            # A loop that moves along an array is the likeliest to be long. Inner ones come first.
            for is_next in (_is_of_items, _walks_along, lambda _: True):
                for loop in filter(is_next, _open_loops(function)):
                    if _is_free(loop):
                        _attempt(loop)


def planned_lanes(loop: Operation) -> int | None:
    """How many iterations of a parallel loop this pass will run together, if any."""
    if (lanes := lanes_for(loop)) is None:
        return None
    rivals = (inner for inner in _open_loops(loop) if _walks_along(inner) >= _walks_along(loop))
    able = (r for r in rivals if llvmx.INDEPENDENT in r.attributes or _is_worth_it(_ops_ahead(r)))
    return None if any(map(lanes_for, able)) else lanes


def _open_loops(root: Operation) -> list[scf.ForOp]:
    def is_short(loop: scf.ForOp) -> bool:
        fewest = _FEWEST_ITERATIONS if _is_of_items(loop) else FEWEST_LANES
        return (turns := trip_count(loop)) is not None and turns < fewest

    cold = {op for branch in filter(is_cold, nested_ops(root)) for op in nested_ops(branch)}
    loops = [loop for loop in reversed(find(root, scf.ForOp)) if loop not in cold]
    return [loop for loop in loops if counts_by_one(loop) and not is_short(loop)]


def _is_of_items(loop: Operation) -> bool:
    return llvmx.ITEMS in loop.attributes


def _walks_along(loop: Operation) -> bool:
    induction = Induction(loop)
    return any(
        induction.slope(place_of(op)[-1]) == 1 for op in loop.regions[0].ops if type(op) in ACCESSES
    )


def is_settled(op: Operation) -> bool:
    """Whether it lies in a loop for which the way of running has been chosen."""
    return any(llvmx.LANES in outer.attributes for outer in outwards(op))


def _is_free(loop: scf.ForOp) -> bool:
    if not isinstance(loop.get_toplevel_object(), ModuleOp) or is_settled(loop):
        return False
    return not any(llvmx.LANES in op.attributes for op in nested_ops(loop))


def _attempt(loop: scf.ForOp) -> None:
    if llvmx.INDEPENDENT not in loop.attributes:
        _run_ahead(loop)
    elif (lanes := lanes_for(loop)) is not None:
        _set_lanes(loop, lanes)


def _set_lanes(loop: scf.ForOp, lanes: int) -> None:
    """A batch takes as long as a few iterations alone, which matters if they have loops."""
    remark(loop, f"vectorised: {lanes} iterations run in lockstep")
    if not _is_of_items(loop) and any(map(is_long_loop, nested_ops(loop))):
        b = Builder.before(loop)
        start, stop = b.values(loop.operands[:2])
        spare = b.select(start < stop, (stop - start) % lanes, 0)
        rest = leave_over(loop, stop - b.select(spare < _FEWEST_ITERATIONS, spare, 0))
        rest.attributes[llvmx.LANES] = IntegerAttr(1, i64)
    loop.attributes[llvmx.LANES] = IntegerAttr(lanes, i64)


def leave_over(loop: scf.ForOp, middle: Value) -> scf.ForOp:
    """Give the iterations from `middle` on to a copy of the loop."""
    rest = Builder.after(loop).insert(loop.clone())
    rest.operands[0] = loop.operands[1] = middle.ssa
    return rest


def _run_ahead(loop: scf.ForOp) -> None:
    ahead = _ops_ahead(loop)
    if not (_is_worth_it(ahead) and (cut := Fission(loop, ahead)).is_possible):
        return
    b, made = Builder.before(loop), []

    def batch(first: Value, count: Value, *carried: Value) -> Sequence[Value]:
        room = b.scratches(cut.types, MOST_LANES)
        with independent(b, 0, count) as k:
            cut.begin(b, first + k, room, k)
        made.append(b.previous)

        def follow(k: Value, *carried: Value) -> list[Value]:
            copies = cut.resume(b, first + k, room, k)
            copies.update(zip(loop.body.block.args[1:], unwrap(carried), strict=True))
            return copied(b, copy_ops(b, cut.rest, copies), yielded(loop.body))

        return b.accumulate(count, carried, follow)

    batches = in_blocks(b, loop, MOST_LANES, batch)
    assert isinstance(made[0], scf.ForOp)
    if (lanes := lanes_for(made[0])) is None:
        erase(batches)
    else:
        replace(loop, batches.results)
        _set_lanes(made[0], lanes)


def _is_worth_it(ahead: Sequence[Operation]) -> bool:
    return any(is_long_loop(op) or wants_lanes(op) for top in ahead for op in top.walk())


def _ops_ahead(loop: scf.ForOp) -> list[Operation]:
    """Those that need nothing from earlier iterations, if all of these are sure to run to the end.

    So there are none if the loop has an effect that shows at once, or a check that must wait.
    """
    ops = nested_ops(loop)
    plain = (*ACCESSES, scf.IfOp, scf.ForOp, scf.WhileOp, check.ThatOp)
    if not all(isinstance(op, plain) or only_reads(op) for op in ops):
        return []
    stores = list(filter(is_store, ops))
    late: set[SSAValue] = set(loop.body.block.args[1:])

    def must_wait(op: Operation) -> bool:
        if not late.isdisjoint(op.operands) or op in stores:
            return True
        return isinstance(op, ACCESSES) and any(_may_feed(store, op, loop) for store in stores)

    ahead = []
    for top in list(loop.body.ops)[:-1]:
        inside = list(top.walk())
        if not any(map(must_wait, inside)):
            ahead.append(top)
        elif any(map(_may_stop, inside)):
            return []
        else:
            late.update(top.results)
    return ahead


def _may_stop(op: Operation) -> bool:
    return isinstance(op, check.ThatOp) or may_be_endless(op)


def _may_feed(store: Operation, load: Operation, loop: scf.ForOp) -> bool:
    """Whether the load may see what the store wrote."""
    written, read = place_of(store), place_of(load)
    is_same = tuple(written) == tuple(read) and stored_by(store).type == load.results[0].type
    if is_same and Induction(loop).slope(read[-1]) in (1, -1):
        return not (
            load.parent is store.parent is loop.body.block and load.is_before_in_block(store)
        )
    a, b = origin(written[0]), origin(read[0])
    if isinstance(a.owner, place.AcquireOp) and isinstance(b.owner, place.AcquireOp):
        return may_alias(a.owner.buffer, b.owner.buffer, loop)
    known = (memref.AllocaOp, place.AcquireOp)
    return a is b or not (isinstance(a.owner, known) and isinstance(b.owner, known))
