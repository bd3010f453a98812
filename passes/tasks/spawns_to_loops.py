from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import direct_ops
from gpuopt.dialects.types import bit_width
from gpuopt.passes.affine import counter_of
from gpuopt.passes.effects import is_speculatable
from gpuopt.passes.footprints import Does, Footprints
from gpuopt.passes.induction import counts_by_one
from gpuopt.passes.ranges import Ranges
from gpuopt.passes.rewriting import contains, defined_in, erase, find, remark
from gpuopt.passes.symbols import Functions
from gpuopt.passes.tasks.scopes import (
    around,
    dissolve,
    is_awaited_at_once,
    open_spawns,
    shares_records,
)

_ONE_BY_ONE = "spawns its tasks one by one"
_IN_PLACE = "par.in_place"
"""Marks a task that is one only until the loops around it have been looked at."""
_READS_FIRST = "par.reads_first"
"""Marks such a task that holds reads which came between the spawns."""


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
            if not spawns or any(
                isinstance(op, par.SyncOp) for s in spawns for op in around(s, loop)
            ):
                continue
            if (obstacle := _obstacle(loop, spawns, footprints)) is not None:
                remark(loop, f"{_ONE_BY_ONE}: {obstacle}")
                continue
            remark(loop, "its spawns become one parallel loop")
            may_wait = _only_computes(loop, spawns)
            between = footprints.of(loop, without=_pure_tasks(spawns))
            task = _convert(loop, spawns)
            if between.loads or Does.READ_RAW in between.does:
                task.attributes[_READS_FIRST] = UnitAttr()
            if not may_wait:
                task.attributes[_IN_PLACE] = UnitAttr()
        for repeat in find(op, scf.WhileOp):
            if not all(contains(spawn, par.Loop) for spawn in open_spawns(repeat)):
                remark(repeat, f"{_ONE_BY_ONE}: its turns cannot be counted beforehand")
        for task in find(op, par.SpawnOp):
            if _IN_PLACE in task.attributes:
                dissolve(task)


def _pure_tasks(spawns: Sequence[par.SpawnOp]) -> set[par.SpawnOp]:
    return {spawn for spawn in spawns if _READS_FIRST not in spawn.attributes}


def _only_computes(op: Operation, spawns: Sequence[par.SpawnOp]) -> bool:
    """What reads or may fault outside the spawns has to be over before the code after the loop."""
    if op in spawns or is_speculatable(op):
        return _IN_PLACE not in op.attributes
    is_plain = isinstance(op, (scf.ForOp, scf.IfOp))
    return is_plain and all(_only_computes(inner, spawns) for inner in direct_ops(*op.regions))


def _obstacle(loop: scf.ForOp, spawns: Sequence[par.SpawnOp], footprints: Footprints) -> str | None:
    if loop.res or not counts_by_one(loop):
        return "each iteration needs a value from the one before"
    if any(spawn.condition for spawn in spawns):
        return "the condition of a spawn varies"
    if any(isinstance(op, (scf.WhileOp, par.AtomicOp)) for s in spawns for op in around(s, loop)):
        return "a spawn stands in an inner while or atomic"
    rest, tasks = footprints.of(loop, without=set(spawns)), footprints.of(loop)
    rest.does &= ~Does.SPAWN
    if not rest.only_reads:
        return "the code between the spawns has effects"
    if _may_overwrite(loop, spawns, footprints):
        return "a task may change what the code between the spawns has read"
    in_turn = len(spawns) > 1 or any(isinstance(op, scf.ForOp) for op in around(spawns[0], loop))
    if Does.POLL in tasks.does and in_turn:
        return "they may wait for each other"
    if Does.LOCK in tasks.does and not (_only_computes(loop, spawns) or is_awaited_at_once(loop)):
        return "they may wait for the code after the loop"
    return None


def _may_overwrite(loop: scf.ForOp, spawns: Sequence[par.SpawnOp], footprints: Footprints) -> bool:
    """An iteration's reads come before the tasks of later ones, as they would not in parallel."""
    tasks = _pure_tasks(spawns)
    read, whole = footprints.of(loop, without=tasks), footprints.of(loop)
    if Does.READ_RAW in read.does and (whole.stores or Does.WRITE_RAW in whole.does):
        return True
    if read.loads and whole.does & (Does.WRITE_RAW | Does.FREE):
        return True
    own = {field for field in find(loop, place.Field) if _is_counter(field.index, loop)}
    read_elsewhere = footprints.of(loop, without={*tasks, *own}).loads
    stored_elsewhere = footprints.of(loop, without=own).stores
    return any(fields.overlap(whole.stores) for fields in read_elsewhere) or any(
        fields.overlap(stored_elsewhere) for fields in read.loads
    )


def _is_counter(value: SSAValue, loop: scf.ForOp) -> bool:
    """Perhaps by way of a narrower type that holds all its values."""
    counter = counter_of(loop)
    while isinstance(value.owner, arith.IndexCastOp):
        if Ranges().most(counter).bit_length() >= bit_width(value.type):
            return False
        value = value.owner.input
    return value is counter


def _unswitch(loop: scf.ForOp) -> bool:
    conditions = {spawn.condition for spawn in open_spawns(loop) if spawn.condition}
    if len(conditions) != 1 or loop.res or defined_in(condition := conditions.pop(), loop):
        return False
    b = Builder.before(loop)
    with b.if_(b.value(condition)):
        parallel = b.insert(loop.clone())
    with b.else_():
        in_order = b.insert(loop.clone())
    for spawn in open_spawns(parallel):
        spawn.operands = []
    for spawn in [spawn for spawn in open_spawns(in_order) if spawn.condition]:
        dissolve(spawn)
    erase(loop)
    return True


def _convert(loop: scf.ForOp, spawns: Sequence[par.SpawnOp]) -> par.SpawnOp:
    for spawn in spawns:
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
    with b.parallel_for(b.max(stop, start) - start) as i:
        b.inline(loop.body, start + i)
    new = b.previous
    assert isinstance(new, par.ForOp)
    new.attributes[place.ANYWHERE] = UnitAttr()
    return new
