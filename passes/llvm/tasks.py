"""Tasks and locks. A spawn that runs at once, and a sync with no queued task, call no runtime."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import func, llvm
from xdsl.ir import Attribute, Block, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.types import i1, i8, i32, i64
from gpuopt.passes.llvm.emitter import MONOTONIC, PTR
from gpuopt.passes.llvm.lowering import Function, Guard, Rules
from gpuopt.passes.llvm.runtime_calls import call_or_fault
from gpuopt.passes.rewriting import contains, defined_in, enclosing, error, isolate

# These are all as in `gpuopt.h`.
_SYNC_AT, _OFFERS_AT = 8, 16
_NO_TASKS, _IN_ATOMIC = 0, 1
_JUST_TAKES, _UNPARKS, _PARKS = 0, 1, 2
_AGAIN = 2

_MAY_FREE = (place.ReleaseOp, place.CopyOp, place.FreeOp, place.OwnOp, place.ResizeOp, func.CallOp)


def _rarely(f: Function, condition: SSAValue) -> SSAValue:
    return f.intrinsic("expect", i1, condition, f.constant(0, i1))


def _offers(f: Function) -> SSAValue:
    return f.compare("ne", f.load(f.address(f.context, i8, _OFFERS_AT), i8, 1, MONOTONIC), 0)


def _and_condition(f: Function, op: par.SpawnOp | par.SyncOp, test: SSAValue) -> SSAValue:
    return f.binary(llvm.AndOp, f[op.condition], test) if op.condition else test


def _define_body(f: Function, op: par.SpawnOp, types: Sequence[Attribute]) -> str:
    body = Function(f.lowering, [PTR, *types], op)
    body.run(op.body, *body.entry.args[1:])
    body.put(llvm.ReturnOp(body.constant(0, i32)))
    f.lowering.define(name := f.lowering.symbol("spawned"), body, i32)
    return name


def _define_task(f: Function, op: par.SpawnOp, body: str, slots: dict[int, Attribute]) -> str:
    """A `gpuopt_task_body`. `slots` has, in their order, each one's parameter and type."""
    task = Function(f.lowering, [PTR, PTR], op)
    captures = dict(zip(slots, task.load_slots(task.entry.args[1], [*slots.values()]), strict=True))
    arguments = [captures[number] for number in sorted(captures)]
    task.put(
        llvm.ReturnOp(task.value(llvm.CallOp(body, task.context, *arguments, return_type=i32)))
    )
    f.lowering.define(name := f.lowering.symbol("task"), task, i32)
    return name


def _spawn(f: Function, op: par.SpawnOp) -> Sequence[SSAValue]:
    captures = isolate(op.body)
    values = [f[capture] for capture in captures]
    is_counted = [place.is_counted(capture.type) for capture in captures]
    order = sorted(range(len(values)), key=lambda number: not is_counted[number])
    body = _define_body(f, op, [value.type for value in values])
    task = _define_task(f, op, body, {number: values[number].type for number in order})

    offering, calling, after = Block(), Block(), Block()
    f.branch(_rarely(f, _and_condition(f, op, _offers(f))), offering, calling)
    f.start(offering)
    slots = f.store_slots([values[number] for number in order])
    counts = f.constant(len(values)), f.constant(sum(is_counted))
    call_or_fault(f, op, "gpuopt_spawn", i32, f.value(llvm.AddressOfOp(task, PTR)), slots, *counts)
    f.jump(after)
    f.start(calling)
    f.require_success(f.value(llvm.CallOp(body, f.context, *values, return_type=i32)))
    f.jump(after)
    f.start(after)
    return []


@contextmanager
def _sync_word(
    f: Function, op: par.Scope, word: int, condition: SSAValue | None = None
) -> Iterator[SSAValue]:
    """Sets the context's word for the sync while the body is emitted, and gives its address."""
    if enclosing(op, check.GuardOp):
        raise error(op, f"'{op.name}' cannot lie in a 'check.guard', which would not end it")
    address = f.address(f.context, i8, _SYNC_AT)
    outer, inner = f.load(address, i64), f.constant(word)
    f.store(f.op(llvm.SelectOp, i64, f[condition], inner, outer) if condition else inner, address)
    yield address
    if condition:
        # A task may have been queued for the outer sync meanwhile.
        outer = f.op(llvm.SelectOp, i64, f[condition], outer, f.load(address, i64))
    f.store(outer, address)


def _sync(f: Function, op: par.SyncOp) -> Sequence[SSAValue]:
    faulted, joining, after = Block(), Block(), Block()
    with _sync_word(f, op, _NO_TASKS, op.condition) as word:
        f.guards.append(Guard(faulted, [], quiet=False))
        results = f.run(op.body)
        f.guards.pop()
        has_tasks = f.compare("ne", f.load(word, i64), _NO_TASKS)
        f.branch(_rarely(f, _and_condition(f, op, has_tasks)), joining, after)
        f.start(faulted)
        f.call("gpuopt_join_all", i32, f.context, flags=["cold"])
        f.leave()
        f.start(joining)
        f.require_success(*f.call("gpuopt_join", i32, f.context))
        f.jump(after)
        f.start(after)
    return results


def _atomically(f: Function, op: par.AtomicOp | par.LockedOp) -> Sequence[SSAValue]:
    with _sync_word(f, op, _IN_ATOMIC):
        results = f.run(op.body)
    f.call("gpuopt_atomic_end", None, f.context)
    return results


def _lock(f: Function, op: par.WantOp | par.LockedOp) -> Sequence[SSAValue]:
    kinds = f.lowering.lock_kinds
    kind = f.constant(kinds.setdefault(op.kind.data, len(kinds)), i32)
    return f[op.buffer] if op.buffer else f.constant(0, PTR), f[op.offset], kind


def _atomic(f: Function, op: par.AtomicOp) -> Sequence[SSAValue]:
    f.require_success(*f.call("gpuopt_atomic_begin", i32, f.context))
    return _atomically(f, op)


def _locked(f: Function, op: par.LockedOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_access_begin", i32, *_lock(f, op))
    return _atomically(f, op)


def _take(f: Function, op: par.TakeOp) -> Sequence[SSAValue]:
    reeval = op.atomic.reeval
    role = _JUST_TAKES if reeval is None else _PARKS if op.parks else _UNPARKS
    statement = f.constant(0 if reeval is None else reeval.value.data)
    call_or_fault(f, op, "gpuopt_take_begin", i32, f.constant(role, i32), statement)
    attempt, after = Block(), Block()
    f.jump(attempt)
    f.start(attempt)
    f.run(op.body)
    (outcome,) = f.call("gpuopt_take_end", i32, f.context, f.site(op))
    f.branch(_rarely(f, f.compare("eq", outcome, _AGAIN)), attempt, after)
    f.start(after)
    f.require_success(outcome)
    return []


def _buffer_outlives_atomic(op: par.WantOp) -> bool:
    atomic = enclosing(op, par.AtomicOp)
    if not isinstance(atomic, par.AtomicOp) or atomic.reeval is not None or op.buffer is None:
        return False
    return not (defined_in(op.buffer, atomic) or contains(atomic, *_MAY_FREE))


def _want(f: Function, op: par.WantOp) -> Sequence[SSAValue]:
    outlives = f.constant(int(_buffer_outlives_atomic(op)), i32)
    (held,) = f.call("gpuopt_want", i32, f.context, f.site(op), *_lock(f, op), outlives)
    return [f.compare("ne", held, 0)]


def _release(f: Function, op: par.ReleaseOp) -> Sequence[SSAValue]:
    f.call("gpuopt_parking_begin", None, f.context)
    results = f.run(op.body)
    f.call("gpuopt_parking_end", None, f.context)
    return results


TASKS: Rules = {
    par.SpawnOp: _spawn,
    par.TaskOp: lambda f, op: f.run(op.body),
    par.SyncOp: _sync,
    par.WantsTasksOp: lambda f, op: [_rarely(f, _offers(f))],
    par.AtomicOp: _atomic,
    par.LockedOp: _locked,
    par.TakeOp: _take,
    par.WantOp: _want,
    par.ReleaseOp: _release,
}
