"""Loops, as `scf.for` where they count and run to their end, and otherwise as `scf.while`.

What a loop carries is found by trial. The body is staged as if nothing changed, then again with a
slot for whatever did, and so on. A loop starts from what it found the last time, so the work for a
nest grows only with the square of its depth.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count

from xdsl.dialects import scf
from xdsl.ir import Attribute, Block, Region

from gpuopt.dialects.builder import Value, unwrap
from gpuopt.dialects.types import index
from gpuopt.frontends.dfssl.conversions import as_index, staged, value_of
from gpuopt.frontends.dfssl.flow import Flow, Junction, Variables, Way
from gpuopt.frontends.dfssl.paths import Arm, Code
from gpuopt.frontends.dfssl.patterns import NOT_YET, UNASSIGNED, Slot, join, loosened
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.values import ZERO, Constant, Number, Numeric, Perhaps, Staged, Unusable

_MOST_FRESH_TRIALS = 4
"""Later ones only add to what is carried, so that they must come to an end."""


class Loop:
    """Its body may `continue` and `break`. `otherwise` runs if it ends without a `break`."""

    def __init__(self, s: Stager, otherwise: Code = lambda: None, dead: Iterable[str] = ()):
        """The `dead` variables need not pass from one turn to the next."""
        self.s, self.b, self._otherwise, self._dead = s, s.b, otherwise, dead

    def unroll(self, bodies: Sequence[Code]) -> None:
        s = self.s

        def turn(number: int) -> None:
            with s.within(number):
                self._turn(bodies[number])

        def run() -> None:
            s.in_turn(partial(turn, number) for number in range(len(bodies)))
            s.jump(Way.DONE)

        with s.unrolling(len(bodies)):
            flow = s.contain(run)
        self._leave(flow)

    def count(self, turns: Numeric, body: Callable[[Numeric], object]) -> None:
        """`body` is given the number of each turn. There are none if `turns` is negative."""
        s, leaves = self.s, (self.s.site, "leaves")
        if isinstance(turns, Constant) and turns.number <= 0:
            return self._leave(Flow({Way.DONE: s.variables}))
        if leaves not in s.version.loop_heads:
            head, arm = self._settle([index], lambda k: self._turn(partial(body, staged(k))))
            if arm.flow.ways.keys() <= {Way.NEXT}:
                return self._leave(self._for(turns, head, arm))
            arm.discard()
            s.version.loop_heads[leaves] = {}
        return self._count_and_leave(value_of(self.b, turns), body)

    def repeat(self, test: Callable[[], Value], body: Code) -> None:
        s = self.s

        def turn() -> None:
            s.fork(test(), partial(self._turn, body), partial(s.jump, Way.DONE))

        self._leave(self._while(turn))

    def _count_and_leave(self, turns: Value, body: Callable[[Numeric], object]) -> None:
        """The test comes last, so that what the body assigns is known to be, if it must run."""
        s, counter = self.s, f"(turn {len(self.s.site)})"

        def turn() -> None:
            k = as_index(self.b, s.variables.pop(counter), "the counter")
            self._turn(partial(body, staged(k)))
            following = k + 1
            s.fork(following >= turns, partial(s.jump, Way.DONE))
            s.set(counter, staged(following))

        def run() -> None:
            s.set(counter, Number(ZERO.type, self.b.index(0)))
            s.proceed(self._while(turn))

        s.forget(self._dead)
        self._leave(s.contain(lambda: s.fork(turns > 0, run, partial(s.jump, Way.DONE))))

    def _turn(self, body: Code) -> None:
        s = self.s

        def run() -> None:
            body()
            s.forget(self._dead)

        s.dispatch(s.contain(run), {Way.CONTINUE: lambda: s.forget(self._dead)})

    def _leave(self, flow: Flow) -> None:
        self.s.dispatch(flow, {Way.BREAK: lambda: None, Way.DONE: self._otherwise})

    def _settle(
        self, leading: Sequence[Attribute], turn: Callable[..., object]
    ) -> tuple[Junction, Arm]:
        """What the loop carries, and its body. That takes the `leading` arguments first."""
        s = self.s
        s.forget(self._dead)
        start, hints = Junction({Way.NEXT: s.variables}), s.version.loop_heads.get(s.site, {})
        head = Junction({Way.NEXT: {n: _hinted(x, hints.get(n)) for n, x in s.variables.items()}})

        def run(block: Block) -> None:
            arguments = self.b.values(block.args)
            s.proceed(head.unpack(arguments[len(leading) :]))
            turn(*arguments[: len(leading)])

        for trial in count():
            block = Block(arg_types=[*leading, *(slot.type.ir for slot in head.slots())])
            arm = s.arm(partial(run, block), block)
            base = start if trial < _MOST_FRESH_TRIALS else head
            tried, head = head, base.add(_going_on(arm.flow), arm.is_inner)
            if _assigned(head) == _assigned(tried):
                break
            arm.discard()
        s.version.loop_heads[s.site] = head.ways[Way.NEXT]
        return head, arm

    def _for(self, turns: Numeric, head: Junction, arm: Arm) -> Flow:
        b, must_run = self.b, isinstance(turns, Constant)
        last = arm.flow.ways.get(Way.NEXT, {}) if must_run else {}
        fresh = Flow({Way.NEXT: {n: x for n, x in last.items() if n not in _assigned(head)}})
        left = Junction().add(fresh, arm.is_inner)
        initial = head.pack(b, Flow({Way.NEXT: self.s.variables})) + left.pack(b, Flow())
        carried = len(arm.block.args) - 1
        for value in initial[carried:]:
            arm.block.insert_arg(value.type, len(arm.block.args))
        with b.inside(arm.block):
            b.insert(scf.YieldOp(*unwrap(head.pack(b, arm.flow) + left.pack(b, fresh))))
        start, stop, step = unwrap([b.index(0), value_of(b, turns), b.index(1)])
        results = b.emit_all(scf.ForOp(start, stop, step, unwrap(initial), arm.block))
        if must_run and not arm.flow.ways:
            return Flow()
        after = head.unpack(results[:carried]), left.unpack(results[carried:])
        return Flow({Way.DONE: after[0].ways[Way.NEXT] | after[1].ways[Way.NEXT]})

    def _while(self, turn: Code) -> Flow:
        b = self.b
        head, arm = self._settle([], turn)
        leaving = arm.flow.without(Way.NEXT)
        exits = Junction().add(leaving, arm.is_inner)
        initial = head.pack(b, Flow({Way.NEXT: self.s.variables}))
        with b.inside(arm.block):
            passed = head.pack(b, arm.flow) + exits.pack(b, leaving)
            b.insert(scf.ConditionOp(arm.flow.takes(b, Way.NEXT).ssa, *unwrap(passed)))
        types = [value.type for value in passed]
        again = b.region(types, lambda *values: values[: len(initial)], scf.YieldOp)
        results = b.emit_all(scf.WhileOp(unwrap(initial), types, Region(arm.block), again))
        if not exits.ways:
            self.s.fault("this loop never ends")  # A pass may drop it, if it does nothing.
        return exits.unpack(results[len(initial) :])


def _going_on(flow: Flow) -> Flow:
    return Flow({way: variables for way, variables in flow.ways.items() if way is Way.NEXT})


def _assigned(head: Junction) -> Variables:
    return {name: value for name, value in head.ways[Way.NEXT].items() if value is not UNASSIGNED}


def _hinted(value: Staged, earlier: Staged | None) -> Staged:
    """With a slot wherever it had one before."""
    if value is NOT_YET and isinstance(earlier, Perhaps):
        return loosened(earlier, lambda leaf: True)
    if isinstance(earlier, Slot):
        if isinstance(value, Number | Constant) and not value.type.is_weak:
            return Slot(value.type)
        return value if isinstance(joined := join(value, earlier), Unusable) else joined
    if earlier is not None and earlier is not value and value.label == earlier.label:
        return value.with_parts(map(_hinted, value.parts, earlier.parts))
    return value
