"""What the critical sections of a whole program hold, and what they do meanwhile."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.footprints import Does, Footprint, Footprints
from gpuopt.passes.rewriting import find, terminator
from gpuopt.passes.utils.symbols import Functions


class Sections:
    def __init__(self, module: ModuleOp):
        self.footprints = Footprints(Functions(module))
        self.parked: set[str] = set()
        """The kinds of lock that a `release` may hold."""
        self.held_at_length: set[str] = set()
        """Those that may be held for more than one `update`."""
        self.guarded: dict[str, Footprint] = defaultdict(Footprint)
        """For each of those, what may be done meanwhile."""
        for section in (*find(module, par.AtomicOp), *find(module, par.LockedOp)):
            if not lone_update(section):
                footprint = self.footprints.of(section)
                self.held_at_length |= footprint.locks
                for lock in footprint.locks:
                    self.guarded[lock].add(footprint)
                if isinstance(section, par.AtomicOp) and section.reeval is not None:
                    self.parked |= footprint.locks

    def only_updates(self, atomic: par.AtomicOp) -> list[par.LockedOp]:
        """Its locked updates, if the rest only reads, and nothing that their locks may guard."""
        updates = [locked for locked in find(atomic, par.LockedOp) if lone_update(locked)]
        locks = {locked.kind.data for locked in updates}
        if atomic.reeval is not None or not locks.isdisjoint(self.parked):
            return []
        rest = self.footprints.of(atomic, without={*updates, *find(atomic, par.TakeOp)})
        is_free = rest.only_reads and not any(_sees(rest, self.guarded[lock]) for lock in locks)
        return updates if is_free else []


def _sees(reader: Footprint, writer: Footprint) -> bool:
    if Does.READ_RAW in reader.does:
        return bool(writer.stores or Does.WRITE_RAW in writer.does)
    read = {fields.kind for fields in reader.loads}
    unnamed = read and writer.does & (Does.WRITE_RAW | Does.FREE)
    return bool(unnamed) or any(fields.kind in read for fields in writer.stores)


def lone_update(section: Operation) -> par.UpdateOp | None:
    """The `update` in a `locked` that does nothing else."""
    if isinstance(section, par.LockedOp):
        match [op for op in section.body.ops if not is_speculatable(op)]:
            case [par.UpdateOp() as update] if update.guarded:
                return update
    return None


def under_lock(b: Builder, like: par.LockedOp, body: Callable[[], Sequence[Value]]) -> list[Value]:
    region = b.region([], body, par.YieldOp)
    types = terminator(region).operand_types
    return b.emit_all(par.LockedOp(like.kind.data, like.buffer, like.offset, region, types))
