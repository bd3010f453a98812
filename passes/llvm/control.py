"""Structured control flow, calls and checks, as branches."""

from collections.abc import Sequence
from itertools import combinations

from xdsl.dialects import func, llvm, scf
from xdsl.dialects.builtin import IntegerAttr, UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import check
from gpuopt.dialects.llvmx import INDEPENDENT, LANES, NO_SIGNED_WRAP, UNROLL
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i32, i64
from gpuopt.passes.analysis.accesses import ACCESSES, is_store, place_of
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.llvm import stopping
from gpuopt.passes.llvm.lockstep import counter_of, in_lockstep
from gpuopt.passes.llvm.lowering import Function, Guard, Rules, inner_name
from gpuopt.passes.rewriting import defined_in

_ONE_LANE = IntegerAttr(1, i64)


def _if(f: Function, op: scf.IfOp) -> Sequence[SSAValue]:
    branches, after = (Block(), Block()), Block(arg_types=f.types(op))
    f.branch(f[op.cond], *branches)
    for block, region in zip(branches, op.regions, strict=True):
        f.start(block)
        f.jump(after, *f.run(region))
    f.start(after)
    return after.args


def _for(f: Function, op: scf.ForOp) -> Sequence[SSAValue]:
    if op.attributes.get(LANES, _ONE_LANE) != _ONE_LANE:
        return in_lockstep(f, op)
    start, stop, _, *initial = f.operands(op)
    return (_in_strips if stopping.runs_in_strips(f, op) else _count)(f, op, start, stop, initial)


def _in_strips(
    f: Function, op: scf.ForOp, start: SSAValue, stop: SSAValue, initial: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    head, after, step = Block(arg_types=[start.type, *f.types(op)]), Block(), f[op.step]
    f.jump(head, start, *initial)
    f.start(head)
    first, *carried = head.args
    share = f.binary(llvm.LShrOp, f.binary(llvm.SubOp, stop, first), stopping.STRIP_BITS)
    is_long = f.all([f.compare("slt", first, stop), f.compare("ugt", share, step)])
    strip = f.binary(llvm.AddOp, first, f.binary(llvm.ShlOp, step, stopping.STRIP_BITS))
    end = f.op(llvm.SelectOp, stop.type, is_long, strip, stop)
    results = _count(f, op, first, end, carried)
    f.branch(is_long, between := Block(), after)
    f.start(between)
    stopping.leave_if_stopped(f)
    f.jump(head, end, *results)
    f.start(after)
    return results


def _count(
    f: Function, op: scf.ForOp, start: SSAValue, stop: SSAValue, initial: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    test, body, after = Block(arg_types=[start.type, *f.types(op)]), Block(), Block()
    f.jump(test, start, *initial)
    f.start(test)
    f.branch(f.compare("slt", test.args[0], stop), body, after)
    f.start(body)
    carried = f.run(op.body, counter_of(f, op, test.args[0]), *test.args[1:])
    stopping.end_turn(f, op)
    following = llvm.AddOp(test.args[0], f[op.step])
    if start.type != i64:  # LLVM may then count in the width of an address, where that is better.
        following.overflowFlags = NO_SIGNED_WRAP
    back = f.jump(test, f.value(following), *carried)
    _pass_on_unrolling(op, back)
    if INDEPENDENT in op.attributes and _is_innermost(op) and not _may_be_shuffled(op):
        _mark_independent(body, back)
    f.start(after)
    return test.args[1:]


def _pass_on_unrolling(loop: Operation, back: Operation) -> None:
    if UNROLL in loop.attributes:
        back.attributes[UNROLL] = loop.attributes[UNROLL]


def _is_innermost(loop: scf.ForOp) -> bool:
    """Whether it also has no other access to memory, such as to a scratch that it reuses."""
    plain = (*ACCESSES, scf.IfOp, check.ThatOp)
    return all(isinstance(op, plain) or only_reads(op) for op in nested_ops(loop))


def _may_be_shuffled(loop: scf.ForOp) -> bool:
    """Whether the mark could let LLVM move a store past a later access to the same element.

    LLVM gathers strided accesses, such as `a[2 * i]` and `a[2 * i + 1]`, at one point. In a marked
    loop it looks for no dependence that forbids that, not even within one iteration.
    """
    induction, accesses = Induction(loop), [op for op in nested_ops(loop) if type(op) in ACCESSES]

    def may_stride(access: Operation) -> bool:
        memory, *positions = place_of(access)
        return defined_in(memory, loop) or any(
            induction.slope(position) not in (0, 1, -1) for position in positions
        )

    return any(
        (may_stride(first) or may_stride(later))
        and may_overlap(place_of(first)[0], place_of(later)[0], loop)
        for first, later in combinations(accesses, 2)
        if is_store(first)
    )


def _mark_independent(first: Block | None, back: Operation) -> None:
    """LLVM can then vectorise the loop without knowing which arrays overlap."""
    back.attributes[INDEPENDENT] = UnitAttr()
    while first is not None:
        for op in first.ops:
            if isinstance(op, (llvm.LoadOp, llvm.StoreOp)):
                op.attributes[INDEPENDENT] = UnitAttr()
        first = first.next_block


def _while(f: Function, op: scf.WhileOp) -> Sequence[SSAValue]:
    initial = f.operands(op)
    before, body, after = Block(arg_types=[value.type for value in initial]), Block(), Block()
    f.jump(before, *initial)
    f.start(before)
    condition, *passed = f.run(op.before_region, *before.args)
    f.branch(condition, body, after)
    f.start(body)
    carried = f.run(op.after_region, *passed)
    stopping.end_turn(f, op)
    _pass_on_unrolling(op, f.jump(before, *carried))
    f.start(after)
    return passed


def _call(f: Function, op: func.CallOp) -> Sequence[SSAValue]:
    results = f.alloca(i64, max(len(op.results), 1))
    name = inner_name(op.callee.root_reference.data)
    call = llvm.CallOp(name, f.context, results, *f.operands(op), return_type=i32)
    f.require_success(f.value(call))
    return f.load_slots(results, f.types(op))


def _check(f: Function, op: check.ThatOp) -> Sequence[SSAValue]:
    condition, *details = f.operands(op)
    with f.unless(condition):
        f.fault(op, details)
    return []


def _guard(f: Function, op: check.GuardOp) -> Sequence[SSAValue]:
    after = Block(arg_types=f.types(op))
    f.guards.append(Guard(after, f.operands(op), quiet=op.quiet is not None))
    f.lowering.enter_guard(f, op)
    f.jump(after, *f.run(op.body))
    f.guards.pop()
    f.start(after)
    return after.args


CONTROL: Rules = {
    scf.IfOp: _if,
    scf.ForOp: _for,
    scf.WhileOp: _while,
    func.CallOp: _call,
    check.ThatOp: _check,
    check.GuardOp: _guard,
}
