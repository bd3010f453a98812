from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.folding import constant_of
from gpuopt.passes.analysis.footprints import MAY_WAIT, Does, Footprints
from gpuopt.passes.rewriting import contains, find
from gpuopt.passes.tasks.scopes import dissolve, is_awaited_at_once, shares_records
from gpuopt.passes.utils.symbols import Functions

_NEEDS: dict[type[Operation], Does] = {
    par.SyncOp: Does.SPAWN,
    par.ReleaseOp: Does.PARK,
    par.AtomicOp: Does.LOCK,
}
"""What must happen inside a scope for it to matter."""


@dataclass(frozen=True)
class PruneTasks(ModulePass):
    """Run in place the spawns that gain nothing, and drop the scopes that have nothing to do.

    A spawn gains nothing if a wait for it follows at once, or if it is one parallel loop of light
    iterations: that either fills every thread or is soon over.

        par.sync { par.spawn { par.for ... } }

    becomes

        par.for ...
    """

    name = "prune-tasks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not shares_records(op):
            return
        tasks: list[par.SpawnOp | par.SyncOp] = [*find(op, par.SpawnOp), *find(op, par.SyncOp)]
        for task in tasks:
            if task.condition is not None and (holds := constant_of(task.condition)) is not None:
                task.operands = []
                if not holds:
                    dissolve(task)
        footprints = Footprints(Functions(op))
        for spawn in reversed(find(op, par.SpawnOp)):
            if is_awaited_at_once(spawn, spawn.condition) or _is_light_loop(spawn, footprints):
                dissolve(spawn)
        footprints = Footprints(Functions(op))
        for scope in reversed(find(op, par.Scope)):
            needed = _NEEDS.get(type(scope))
            if needed and not any(needed in footprints.of(inner).does for inner in scope.body.ops):
                dissolve(scope)


def _is_light_loop(spawn: par.SpawnOp, footprints: Footprints) -> bool:
    """One that takes a lock might wait for the code that follows it."""
    if not contains(spawn, par.Loop) or contains(spawn, scf.ForOp, scf.WhileOp, func.CallOp):
        return False
    return not footprints.of(spawn).does & MAY_WAIT
