"""Where tasks start and end, and taking their regions apart."""

from collections.abc import Iterator, Mapping

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.rewriting import erase, find, replace, splice

TASKS = (par.SpawnOp, par.Loop)


def shares_records(module: ModuleOp) -> bool:
    """Whether the module is one for these passes. Others are spared their time."""
    if place.COUNTED in module.attributes:
        return False
    return any(
        place.records in (*op.operand_types, *op.result_types)
        or isinstance(op, (par.SpawnOp, par.Scope))
        for op in nested_ops(module)
    )


def around(op: Operation, limit: Operation | SSAValue) -> Iterator[Operation]:
    """The ops that contain `op`, inner ones first, within an op or within the scope of a value."""
    while (outer := op.parent_op()) is not None and outer is not limit:
        if isinstance(limit, SSAValue) and op.parent in (limit.owner, limit.owner.parent):
            return
        yield (op := outer)


def open_spawn(
    op: Operation, limit: Operation | SSAValue, at: Operation | None = None
) -> par.SpawnOp | None:
    """The outermost spawn that is or contains `op`, if no `sync` within the limit waits for it.

    One that contains `at` has not waited yet.
    """
    found = op if isinstance(op, par.SpawnOp) else None
    for outer in around(op, limit):
        if isinstance(outer, par.SpawnOp):
            found = outer
        elif isinstance(outer, par.SyncOp) and outer.condition is None:
            found = found if at is not None and outer.is_ancestor(at) else None
    return found


def open_spawns(root: Operation) -> list[par.SpawnOp]:
    """The outermost ones that no `sync` inside waits for."""
    return [spawn for spawn in find(root, par.SpawnOp) if open_spawn(spawn, root) is spawn]


def may_come_during(
    op: Operation, task: Operation, limit: SSAValue, order: Mapping[Operation, int]
) -> bool:
    """Whether `op` may run after `task` has been started, and before a `sync` has waited for it."""
    syncs = (outer for outer in around(task, limit) if isinstance(outer, par.SyncOp))
    wait = next((sync for sync in syncs if sync.condition is None), None)
    first = [task, *(outer for outer in around(task, wait or limit) if isinstance(outer, LOOPS))][
        -1
    ]
    return order[op] > order[first] and (wait is None or wait.is_ancestor(op))


def task_around(op: Operation, limit: SSAValue) -> Operation | None:
    """The outermost, if `op` does not belong to the task that made the value."""
    return next((o for o in reversed(list(around(op, limit))) if isinstance(o, TASKS)), None)


def is_awaited_at_once(op: Operation, condition: SSAValue | None = None) -> bool:
    """Whether a `sync` that is on, at least under the condition, ends right after the op."""
    while _ends_block(op) and (outer := op.parent_op()) is not None:
        if isinstance(outer, par.SyncOp):
            return outer.condition in (None, condition)
        if not isinstance(outer, scf.IfOp):
            break
        op = outer
    return False


def _ends_block(op: Operation) -> bool:
    later = op.next_op
    while later is not None and is_trivial(later):
        later = later.next_op
    return later is None


def dissolve(op: par.SpawnOp | par.Scope) -> None:
    """Leave the body in the op's place."""
    for take in [inner for inner in op.body.ops if isinstance(inner, par.TakeOp)]:
        erase(take)
    replace(op, splice(op.body, [], op))
