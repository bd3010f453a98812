"""Generated programs, beside a search of all their schedules that shares nothing with the check."""

import itertools
import random
from typing import NamedTuple

import numpy as np
import pytest

from .marks import checked, reported

SEEDS = range(40)


class Event(NamedTuple):
    after: frozenset
    line: int = 0
    touches: frozenset = frozenset()
    writes: bool = False
    takes: frozenset = frozenset()
    frees: frozenset = frozenset()


class Schedules:
    def __init__(self):
        self.lines, self.events = [], []

    def event(self, after, **details):
        self.events.append(Event(frozenset(after), len(self.lines), **details))
        return {len(self.events) - 1}

    def races(self):
        """The lines of conflicting accesses that some schedule has ready at the same moment."""
        found, seen, pending = set(), set(), [(frozenset(), frozenset())]
        while pending:
            done, held = pending.pop()
            ready = {
                number: event
                for number, event in enumerate(self.events)
                if number not in done and event.after <= done and not event.takes & held
            }
            for a, b in itertools.combinations(ready.values(), 2):
                if a.touches & b.touches and (a.writes or b.writes):
                    found.add((min(a.line, b.line), max(a.line, b.line)))
            for number, event in ready.items():
                if (later := done | {number}) not in seen:
                    seen.add(later)
                    pending.append((later, (held | event.takes) - event.frees))
        return sorted(found)


class Spawns(Schedules):
    """Polycute. Accesses lie in functions, so that one line runs in many tasks."""

    ACCESSES = (("x = 1", "x", True), ("int 32 t = x", "x", False), ("x = 2", "x", True))
    ACCESSES += (("y = 1", "y", True), ("int 32 t = y", "y", False))

    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.lines = [f"void F{n}() {{ {text}; }}" for n, (text, *_) in enumerate(self.ACCESSES)]
        tree = [self.statement(3) for _ in range(3)]
        body, _ = self.block(tree, set(), [], None, None)
        self.source = "\n".join([*self.lines, f"int 32 x, y; int 32 lock a, b; void main() {body}"])

    def statement(self, depth):
        kinds = ["access"] * 2 + ["spawn"] * 4 + ["sync", "sync", "atomic a", "atomic b"]
        kind = self.random.choice([*kinds, "spawn (false)", "sync (false)"] if depth else kinds[:1])
        if kind == "access":
            return kind, self.random.randrange(len(self.ACCESSES))
        return kind, [self.statement(depth - 1) for _ in range(self.random.choice([1, 1, 2]))]

    def locks(self, kind, inner):
        own = set(kind.split()[1:]) if kind.startswith("atomic") else set()
        return own if kind == "access" else own.union(*(self.locks(*each) for each in inner))

    def block(self, tree, last, spawned, loan, atomic):
        """A lock is a new one in each `loan`, which is a sync in an atomic."""
        texts = []
        for kind, inner in tree:
            if kind == "access":
                _, name, writes = self.ACCESSES[inner]
                last = self.event(last, touches=frozenset(name), writes=writes)
                self.events[-1] = self.events[-1]._replace(line=inner + 1)
                texts.append(f"F{inner}();")
                continue
            if kind == "spawn" and not atomic:
                text, end = self.block(inner, last, spawned, loan, None)
                spawned += end
            elif kind == "sync":
                text, last = self.block(inner, last, own := [], atomic or loan, None)
                last = last | set(own)
            elif kind.startswith("atomic") and not atomic:
                locks = frozenset((lock, loan) for lock in self.locks(kind, inner))
                last = self.event(last, takes=locks)
                text, last = self.block(inner, last, spawned, loan, object())
                last = self.event(last, frees=locks)
            else:
                text, last = self.block(inner, last, spawned, loan, atomic)
            is_atomic = kind.startswith("atomic")
            texts.append(f"atomic {{ {kind[-1]}++; {text} }}" if is_atomic else f"{kind} {text}")
        return f"{{ {' '.join(texts)} }}", last


@pytest.mark.seeds(SEEDS)
def test_spawns_and_locks(seed):
    program = Spawns(seed)
    assert reported(checked(program.source, "polycute")) == program.races(), program.source


class Items(Schedules):
    """OpenCL C: two groups of two, which touch bytes of global and local memory."""

    def __init__(self, seed):
        super().__init__()
        draw = random.Random(seed)
        self.lines = ["kernel void k(global int *a) { local int t[8]; int g = get_global_id(0);"]
        last = [set() for _ in range(4)]
        for _ in range(6):
            if draw.random() < 0.3:
                self.lines.append("barrier(CLK_LOCAL_MEM_FENCE);")
                last = [last[g] | last[g ^ 1] for g in range(4)]
                continue
            space, name = draw.choice([("global", "a"), ("local", "t")])
            type_, size = draw.choice([("char", 1), ("short", 2), ("int", 4), ("int2", 8)])
            step, start, writes = (
                draw.choice([0, 1, 1, 1, 3]),
                draw.randrange(4),
                draw.random() < 0.5,
            )
            place = f"(({space} {type_} *){name})[({step} * g + {start}) % 4]"
            self.lines.append(f"{place} = 1;" if writes else f"{{ {type_} seen = {place}; }}")
            for g in range(4):
                first, memory = (step * g + start) % 4 * size, name == "t" and 1 + g // 2
                touched = frozenset((memory, byte) for byte in range(first, first + size))
                last[g] = self.event(last[g], touches=touched, writes=writes)
        self.source = "\n".join([*self.lines, "}"])


@pytest.mark.seeds(SEEDS)
def test_work_items(seed):
    program = Items(seed)
    kernel, a = checked(program.source, "cl")["k"], np.zeros(8, np.int32)
    assert reported(kernel, a, global_size=(4,), local_size=(2,)) == program.races(), program.source


class Tasks(Schedules):
    """`par.task`s that declare one thing and touch another, and a host that acquires parts."""

    BUFFER, MEMORY = "!place.buffer<index>", "memref<?xindex>"

    def __init__(self, seed):
        super().__init__()
        self.random, host, earlier = random.Random(seed), set(), []
        self.lines = [f"%c{n} = arith.constant {n} : index" for n in range(7)]
        self.lines.insert(0, "func.func @main() {")
        self.lines.append(f"%b = place.alloc zeroed %c6 : {self.BUFFER}")
        for _ in range(8):
            start, length = self.random.randrange(6), self.random.randrange(1, 3)
            rows, writes = self.random.choice([1, 1, 2]), self.random.random() < 0.6
            is_task, how = self.random.random() < 0.75, "readwrite" if writes else "read"
            rows = rows if is_task else 1
            span = {start + 3 * row + k for row in range(rows) for k in range(length)} - {
                6,
                7,
                8,
                9,
            }
            waits = {e for other, wrote, e in earlier if other & span and (writes or wrote)}
            part = f"%b[%c{start}, %c{length}]"
            if is_task:
                self.lines.append(
                    f"par.task ({how} {part} rows %c{rows} stride %c3 : {self.BUFFER}) {{"
                )
                (done,) = self.touch(host | waits, "%b", range(6), self.random.random() < 0.5)
                self.lines.append("par.yield }")
                earlier.append((span, writes, done))
            else:
                host = self.touch(host | waits, part, sorted(span), writes)
        self.source = "\n".join([*self.lines, "func.return }"])

    def touch(self, after, part, elements, writes):
        at, name = self.random.choice(elements), f"%m{len(self.lines)}"
        how = "readwrite" if writes else "read"
        self.lines.append(f"{name} = place.acquire {how} {part} : {self.BUFFER} -> {self.MEMORY}")
        access = "memref.store %c1," if writes else f"{name}v = memref.load"
        self.lines.append(f"{access} {name}[%c{at}] : {self.MEMORY}")
        return self.event(after, touches=frozenset([at]), writes=writes)


@pytest.mark.seeds(SEEDS)
def test_task_graphs(seed):
    program = Tasks(seed)
    assert reported(checked(program.source, "mlir")) == program.races(), program.source


@pytest.mark.parametrize("kind", [Spawns, Items, Tasks])
def test_some_programs_race_and_some_do_not(kind):
    assert {bool(kind(seed).races()) for seed in range(40)} == {False, True}
