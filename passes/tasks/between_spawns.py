"""The code of a loop that lies outside its spawns, and so runs in order."""

from collections.abc import Sequence
from typing import TypeAlias

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.regions import direct_ops, free_values
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.affine import counter_of
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.footprints import Does, Footprints
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.rewriting import find

IN_PLACE = "par.in_place"
"""Marks the task of an inner loop that is one only until the loops around it have been seen."""
READS_FIRST = "par.reads_first"
"""Marks such a task if it holds reads that came between the spawns."""

Pair: TypeAlias = tuple[SSAValue, SSAValue]


class Between:
    def __init__(self, loop: scf.ForOp, spawns: Sequence[par.SpawnOp], footprints: Footprints):
        self.loop, self.spawns, self.footprints = loop, spawns, footprints
        self._tasks = {spawn for spawn in spawns if READS_FIRST not in spawn.attributes}
        self._reader = footprints.of(loop, without=self._tasks)
        self.whole = footprints.of(loop)

    @property
    def has_effects(self) -> bool:
        rest = self.footprints.of(self.loop, without=set(self.spawns))
        rest.does &= ~Does.SPAWN
        return not rest.only_reads

    @property
    def reads(self) -> bool:
        return bool(self._reader.loads) or Does.READ_RAW in self._reader.does

    @property
    def can_wait(self) -> bool:
        """What reads or may fault has to be over before the code after the loop."""
        return self._only_computes(self.loop)

    def _only_computes(self, op: Operation) -> bool:
        if op in self.spawns or is_speculatable(op):
            return IN_PLACE not in op.attributes
        is_plain = isinstance(op, (scf.ForOp, scf.IfOp))
        return is_plain and all(map(self._only_computes, direct_ops(*op.regions)))

    def must_differ(self) -> list[Pair] | None:
        """The handles that have to, so that no task changes what an earlier iteration has read.

        It is None if that cannot be told before the loop.
        """
        loop, reader, whole = self.loop, self._reader, self.whole
        if Does.READ_RAW in reader.does and (whole.stores or Does.WRITE_RAW in whole.does):
            return None
        if reader.loads and whole.does & (Does.WRITE_RAW | Does.FREE):
            return None
        own = {field for field in find(loop, place.Field) if _is_counter(field.index, loop)}
        read_elsewhere = self.footprints.of(loop, without={*self._tasks, *own}).loads
        stored_elsewhere = self.footprints.of(loop, without=own).stores
        pairs: dict[Pair, None] = {}
        for loads, stores in ((read_elsewhere, whole.stores), (reader.loads, stored_elsewhere)):
            for (_, a), (_, b) in ((x, y) for x in loads for y in stores if x.overlap([y])):
                if a is None or b is None or a is b:
                    return None
                pairs[a, b] = None
        order = {value: number for number, value in enumerate(free_values(loop.body))}
        return sorted(pairs, key=lambda pair: (order[pair[0]], order[pair[1]]))


def _is_counter(value: SSAValue, loop: scf.ForOp) -> bool:
    """Perhaps by way of a narrower type that holds all its values."""
    counter = counter_of(loop)
    while isinstance(value.owner, arith.IndexCastOp):
        if Ranges().most(counter).bit_length() >= bit_width(value.type):
            return False
        value = value.owner.input
    return value is counter
