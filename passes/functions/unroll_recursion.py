from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Region
from xdsl.passes import ModulePass

from gpuopt.dialects import ffi, par
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.builder.control import NO_INLINE
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.rewriting import contains, enclosing, find, outermost, replace, splice
from gpuopt.passes.utils.symbols import Functions, callee_of

_MOST_OPS = 256
_MOST_SERIAL_OPS = 384
"""The stores and loads that carried the results of tasks will come to nothing."""
_MOST_LEVELS = 3
_HEAVY = (par.Loop, gpu.LaunchFuncOp)
"""Beside these, the cost of a call does not matter."""


@dataclass(frozen=True)
class UnrollRecursion(ModulePass):
    """Inline a small function into itself, so that one call does the work of several levels.

        func.func @f(%n) { ... func.call @f(%m) ... }

    becomes

        func.func @f(%n) attributes {no_inline} { ... ... func.call @f(%k) ... ... }

    If it has tasks, each `sync` gets a version without them, and that is unrolled. It runs unless
    some thread wants a task, and each call that is left asks again.

        %wanted = par.wants_tasks
        scf.if %wanted { par.sync { ... } } else { ... func.call @f(%k) ... }
    """

    name = "unroll-recursion"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for name, function in Functions(op).items():
            plain = len(function.body.blocks) == 1 and NO_INLINE not in function.attributes
            if not (plain and _calls(function.body, name)):
                continue
            if _has_tiny_tasks(function):
                serial = _without_tasks(function.body)
                for sync in outermost(function, par.SyncOp):
                    _unroll(function, _add_serial_version(function, sync), serial, _MOST_SERIAL_OPS)
            elif not contains(function, memref.AllocaOp, *_HEAVY):  # The frame must stay small.
                _unroll(function, function.body, function.body.clone(), _MOST_OPS)


def _calls(region: Region, name: str) -> list[func.CallOp]:
    return [call for call in find(region, func.CallOp) if callee_of(call) == name]


def _is_synced(spawn: par.SpawnOp) -> bool:
    sync = enclosing(spawn, par.SyncOp)
    return isinstance(sync, par.SyncOp) and sync.condition in (None, spawn.condition)


def _has_tiny_tasks(function: func.FuncOp) -> bool:
    """Whether it waits for all its tasks, and little time passes between two calls of it."""
    spawns, own_calls = find(function, par.SpawnOp), _calls(function.body, function.sym_name.data)
    scratch = [op.memref.type.get_shape() for op in find(function, memref.AllocaOp)]
    return (
        bool(spawns)
        and all(map(_is_synced, spawns))
        and all(shape == (1,) for shape in scratch)
        and len(own_calls) == len(find(function, func.CallOp))
        and not contains(function, *_HEAVY, *LOOPS, ffi.CallOp, par.AtomicOp, par.LockedOp)
        and len(nested_ops(function)) <= _MOST_OPS // 2
    )


def _without_tasks(body: Region) -> Region:
    serial = body.clone()
    for op in [*find(serial, par.SpawnOp), *find(serial, par.SyncOp)]:
        replace(op, splice(op.regions[0], [], op))
    return serial


def _add_serial_version(function: func.FuncOp, sync: par.SyncOp) -> Region:
    b, serial = Builder.before(sync), _without_tasks(sync.body)
    wanted = b.emit(par.WantsTasksOp())
    if sync.condition:
        wanted &= b.value(sync.condition)
    with_tasks = b.region([], lambda: b.emit_all(sync.clone()), scf.YieldOp)
    without = b.region([], lambda: b.inline(serial), scf.YieldOp)
    replace(sync, b.insert(scf.IfOp(wanted.ssa, sync.result_types, with_tasks, without)).results)
    function.attributes[NO_INLINE] = UnitAttr()
    return without


def _unroll(function: func.FuncOp, part: Region, original: Region, most_ops: int) -> None:
    size = len(nested_ops(original))
    for _ in range(_MOST_LEVELS):
        calls = _calls(part, function.sym_name.data)
        if len(nested_ops(part)) + len(calls) * size > most_ops:
            break
        for call in calls:
            b = Builder.before(call)
            replace(call, unwrap(b.inline(original, *b.values(call.arguments))))
        function.attributes[NO_INLINE] = UnitAttr()
