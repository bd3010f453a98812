"""Tasks and locks. A spawn that runs at once, and a sync with no queued task, call no runtime."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import func, llvm
from xdsl.ir import Block, SSAValue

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


class _Outlined:
    """The body of a task as two functions: one of its captures, and a `gpuopt_task_body`."""

    def __init__(self, f: Function, op: par.SpawnOp | par.TaskOp):
        captures = isolate(op.body)
        self.f, self.op, self.values = f, op, [f[capture] for capture in captures]
        self._is_counted = [place.is_counted(capture.type) for capture in captures]
        self._order = sorted(range(len(captures)), key=lambda number: not self._is_counted[number])
        self.direct = self._define_direct()
        self._from_slots = self._define_from_slots()

    def for_runtime(self) -> list[SSAValue]:
        """The body, its captures with the handles first, and how many there are of each."""
        f = self.f
        slots = f.store_slots([self.values[number] for number in self._order])
        counts = f.constant(len(self.values)), f.constant(sum(self._is_counted))
        return [f.value(llvm.AddressOfOp(self._from_slots, PTR)), slots, *counts]

    def _define_direct(self) -> str:
        lowering = self.f.lowering
        body = Function(lowering, [PTR, *(value.type for value in self.values)], self.op)
        body.run(self.op.body, *body.entry.args[1:])
        body.put(llvm.ReturnOp(body.constant(0, i32)))
        lowering.define(name := lowering.symbol("spawned"), body, i32)
        return name

    def _define_from_slots(self) -> str:
        lowering = self.f.lowering
        task = Function(lowering, [PTR, PTR], self.op)
        loaded = task.load_slots(task.entry.args[1], [self.values[n].type for n in self._order])
        arguments = [loaded[self._order.index(number)] for number in range(len(loaded))]
        status = task.value(llvm.CallOp(self.direct, task.context, *arguments, return_type=i32))
        task.put(llvm.ReturnOp(status))
        lowering.define(name := lowering.symbol("task"), task, i32)
        return name


def _submit(f: Function, op: par.TaskOp) -> Sequence[SSAValue]:
    fields = []
    for r in op.ranges:
        one_row = [] if r.rows else [f.constant(1), f.constant(0)]
        fields += [f[r.buffer], *(f[bound] for bound in r.bounds), *one_row, f.constant(r.writes)]
    ranges = f.store_slots(fields), f.constant(len(op.ranges))
    facts = (f.constant(int(fact), i32) for fact in f.lowering.tasks[op])
    call_or_fault(f, op, "gpuopt_submit", i32, *_Outlined(f, op).for_runtime(), *ranges, *facts)
    return []


def _spawn(f: Function, op: par.SpawnOp) -> Sequence[SSAValue]:
    body = _Outlined(f, op)
    offering, calling, after = Block(), Block(), Block()
    f.branch(_rarely(f, _and_condition(f, op, _offers(f))), offering, calling)
    f.start(offering)
    call_or_fault(f, op, "gpuopt_spawn", i32, *body.for_runtime())
    f.jump(after)
    f.start(calling)
    f.require_success(f.value(llvm.CallOp(body.direct, f.context, *body.values, return_type=i32)))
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
    par.TaskOp: _submit,
    par.SyncOp: _sync,
    par.WantsTasksOp: lambda f, op: [_rarely(f, _offers(f))],
    par.AtomicOp: _atomic,
    par.LockedOp: _locked,
    par.TakeOp: _take,
    par.WantOp: _want,
    par.ReleaseOp: _release,
}
