from dataclasses import dataclass
from functools import reduce
from operator import or_

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.analysis.footprints import Does, Footprints
from gpuopt.passes.analysis.induction import counts_by_one
from gpuopt.passes.rewriting import contains, defined_in, erase, find, remark
from gpuopt.passes.tasks.between_spawns import IN_PLACE, READS_FIRST, Between
from gpuopt.passes.tasks.scopes import (
    around,
    dissolve,
    is_awaited_at_once,
    open_spawns,
    shares_records,
)
from gpuopt.passes.utils.extents import turns_between
from gpuopt.passes.utils.symbols import Functions

_ONE_BY_ONE = "spawns its tasks one by one"


@dataclass(frozen=True)
class SpawnsToLoops(ModulePass):
    """Make a `for` whose iterations do nothing but spawn one task, which is a parallel loop.

    The spawns may stand anywhere inside. If the code around them reads or may fault, the loop runs
    in place. A condition of theirs that is fixed before the loop chooses between two versions.

        scf.for %i = %zero to %m { scf.for %j = %zero to %n { par.spawn { body } } }

    becomes

        par.spawn { par.for %m { ^bb0(%i): par.for %n { ^bb0(%j): body } } }
    """

    name = "spawns-to-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not shares_records(op):
            return
        replaced: set[Operation] = set()
        for loop in find(op, scf.ForOp):
            inner = find(loop, scf.ForOp)
            if loop not in replaced and _unswitch(loop):
                replaced.update(inner)
        footprints = Footprints(Functions(op))
        for loop in reversed(find(op, scf.ForOp)):
            spawns = open_spawns(loop)
            waits = (isinstance(outer, par.SyncOp) for s in spawns for outer in around(s, loop))
            if spawns and not any(waits):
                _consider(Between(loop, spawns, footprints))
        for repeat in find(op, scf.WhileOp):
            if not all(contains(spawn, par.Loop) for spawn in open_spawns(repeat)):
                remark(repeat, f"{_ONE_BY_ONE}: its turns cannot be counted beforehand")
        for task in find(op, par.SpawnOp):
            if IN_PLACE in task.attributes:
                dissolve(task)


def _consider(between: Between) -> None:
    loop, pairs = between.loop, between.must_differ()
    obstacle = _obstacle(between)
    if obstacle is not None or pairs is None:
        changes = "a task may change what the code between the spawns has read"
        remark(loop, f"{_ONE_BY_ONE}: {obstacle or changes}")
        return
    remark(loop, "its spawns become one parallel loop" + ", if its arrays differ" * bool(pairs))
    marks = {READS_FIRST: between.reads, IN_PLACE: not between.can_wait}
    if pairs:
        b = Builder.before(loop)
        same = reduce(or_, (b.emit(place.SameOp(*pair)) for pair in pairs))
        loop, _ = _versions(loop, ~same)
    _convert(loop).attributes.update({mark: UnitAttr() for mark, holds in marks.items() if holds})


def _obstacle(between: Between) -> str | None:
    loop, spawns, does = between.loop, between.spawns, between.whole.does
    if loop.res or not counts_by_one(loop):
        return "each iteration needs a value from the one before"
    if any(spawn.condition for spawn in spawns):
        return "the condition of a spawn varies"
    if any(isinstance(op, (scf.WhileOp, par.AtomicOp)) for s in spawns for op in around(s, loop)):
        return "a spawn stands in an inner while or atomic"
    if between.has_effects:
        return "the code between the spawns has effects"
    in_turn = len(spawns) > 1 or any(isinstance(op, scf.ForOp) for op in around(spawns[0], loop))
    if Does.POLL in does and in_turn:
        return "they may wait for each other"
    if Does.LOCK in does and not (between.can_wait or is_awaited_at_once(loop)):
        return "they may wait for the code after the loop"
    return None


def _versions(loop: scf.ForOp, condition: Value) -> tuple[scf.ForOp, scf.ForOp]:
    """Replace the loop by one copy for if the condition holds, and one for if not."""
    b = Builder.before(loop)
    with b.if_(condition):
        then = b.insert(loop.clone())
    with b.else_():
        otherwise = b.insert(loop.clone())
    erase(loop)
    return then, otherwise


def _unswitch(loop: scf.ForOp) -> bool:
    conditions = {spawn.condition for spawn in open_spawns(loop) if spawn.condition}
    if len(conditions) != 1 or loop.res or defined_in(condition := conditions.pop(), loop):
        return False
    parallel, in_order = _versions(loop, Builder.before(loop).value(condition))
    for spawn in open_spawns(parallel):
        spawn.operands = []
    for spawn in [spawn for spawn in open_spawns(in_order) if spawn.condition]:
        dissolve(spawn)
    return True


def _convert(loop: scf.ForOp) -> par.SpawnOp:
    for spawn in open_spawns(loop):
        dissolve(spawn)
    b = Builder.before(loop)
    with b.inside(block := Block()):
        as_parallel(b, loop)
        b.insert(par.YieldOp())
    task = b.insert(par.SpawnOp(Region(block)))
    erase(loop)
    return task


def as_parallel(b: Builder, loop: scf.ForOp) -> par.ForOp:
    """Insert the same loop as a `par.for`."""
    start, stop = b.values(loop.operands[:2])
    with b.parallel_for(turns_between(b, start, stop)) as i:
        b.inline(loop.body, start + i)
    new = b.previous
    assert isinstance(new, par.ForOp)
    new.attributes[place.ANYWHERE] = UnitAttr()
    return new
