"""`par.update` and the accesses of `simt` on the host. Updates are sequentially consistent."""

from collections.abc import Sequence

from xdsl.dialects import func, llvm, scf
from xdsl.dialects.builtin import DenseArrayBase, IntegerType
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import entries, llvmx, par, simt
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import byte_width, i1, i8, i32, i64, is_float
from gpuopt.dialects.upstream.llvm_atomics import AtomicRMWOp, CompareExchangeOp, FenceOp
from gpuopt.passes.analysis.influence import may_wait
from gpuopt.passes.llvm.emitter import MONOTONIC, SEQUENTIAL
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.memory import address, atomic_store
from gpuopt.passes.llvm.scalars import compute
from gpuopt.passes.rewriting import enclosing, error


def _update(f: Function, op: par.UpdateOp) -> Sequence[SSAValue]:
    if op.kind is not None:
        raise error(op, "this access has not been expanded: run expand-fields first")
    where, value, change = address(f, op, op.memory, op.index), f[op.value], op.change.data
    if llvmx.UNSHARED in op.attributes and change is not Change.KEEP:
        old = f.load(where, value.type)
        f.store(_changed(f, change, old, value), where)
        return [old]
    if change is Change.KEEP:
        old = f.load(where, value.type, byte_width(value.type), SEQUENTIAL)
    elif change is Change.MUL or value.type == i1 or is_float(value.type):
        old = _swap_until_done(f, where, value, change)
    else:
        kind = "xchg" if change is Change.REPLACE else change.value
        old = f.value(AtomicRMWOp(kind, where, value, ordered=True))
    return _polled(f, op, old)


def _compare_swap(f: Function, op: simt.CompareSwapOp) -> Sequence[SSAValue]:
    where = address(f, op, op.memory, op.index)
    outcome = f.value(CompareExchangeOp(where, f[op.expected], f[op.new], ordered=True))
    old = llvm.ExtractValueOp(DenseArrayBase.from_list(i64, [0]), outcome, op.old.type)
    return _polled(f, op, f.value(old))


def _load(f: Function, op: simt.LoadOp) -> Sequence[SSAValue]:
    (type_,), where = f.types(op), address(f, op, op.source, op.index)
    return _polled(f, op, f.load(where, type_, byte_width(type_), MONOTONIC))


def _fence(f: Function, op: simt.FenceOp) -> Sequence[SSAValue]:
    f.put(FenceOp())
    return []


def _polled(f: Function, op: Operation, seen: SSAValue) -> Sequence[SSAValue]:
    if _may_be_polled(op):
        f.require_success(*f.call("gpuopt_check_in", i32, f.context))
    return [seen]


def _may_be_polled(op: Operation) -> bool:
    """The task for which a loop waits may have faulted. That loop may be a caller's."""
    scope = enclosing(op, scf.WhileOp, func.FuncOp) if op.results[0].uses else None
    while isinstance(scope, scf.WhileOp) and not may_wait(scope):
        scope = enclosing(scope, scf.WhileOp, func.FuncOp)
    return scope is not None and entries.SIGNATURE not in scope.attributes


def _changed(f: Function, change: Change, old: SSAValue, value: SSAValue) -> SSAValue:
    if change is Change.REPLACE:
        return value
    new = compute(f, change.arith_name(old.type), old.type, old, value)
    assert new is not None
    return new


def _swap_until_done(f: Function, where: SSAValue, value: SSAValue, change: Change) -> SSAValue:
    """It compares bits, since a NaN differs from itself."""
    type_, width = value.type, byte_width(value.type)
    bits = IntegerType(8 * width)
    attempt, retry, done = Block(arg_types=[bits]), Block(), Block()
    f.jump(attempt, f.load(where, bits, width, MONOTONIC))
    f.start(attempt)
    (expected,) = attempt.args
    old = f.compare("ne", expected, 0) if type_ == i1 else f.op(llvm.BitcastOp, type_, expected)
    new = _changed(f, change, old, value)
    stored = f.resize(new, i8) if type_ == i1 else f.op(llvm.BitcastOp, bits, new)
    outcome = f.value(CompareExchangeOp(where, expected, stored, ordered=True))
    found, swapped = (
        f.value(llvm.ExtractValueOp(DenseArrayBase.from_list(i64, [n]), outcome, part))
        for n, part in enumerate((bits, i1))
    )
    f.branch(swapped, done, retry)
    f.start(retry)
    f.jump(attempt, found)
    f.start(done)
    return old


HOST_UPDATES: Rules = {
    par.UpdateOp: _update,
    simt.CompareSwapOp: _compare_swap,
    simt.LoadOp: _load,
    simt.StoreOp: atomic_store,
    simt.FenceOp: _fence,
}
