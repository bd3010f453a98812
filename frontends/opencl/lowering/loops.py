"""Loops to `scf.for` and `scf.while`, and the flags that stand for jumps."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from xdsl.dialects import scf
from xdsl.dialects.builtin import IntegerAttr, UnitAttr
from xdsl.ir import Block
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import i64, index
from gpuopt.frontends.kit.branches import inverse
from gpuopt.frontends.kit.jumps import LEAVES_LOOP, NO_JUMPS, Exit, Exits
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.arithmetic import to_index
from gpuopt.frontends.opencl.lowering.accesses import numbers
from gpuopt.frontends.opencl.lowering.counting import Counting, assignments, counting
from gpuopt.frontends.opencl.lowering.expressions import ExpressionLowering
from gpuopt.frontends.opencl.lowering.state import Arm, Carried
from gpuopt.frontends.opencl.sites import Geometry
from gpuopt.frontends.opencl.types import BOOL


class LoopLowering(ExpressionLowering):
    """A jump sets a flag, if anything after it is `watching` for that kind of jump."""

    def __init__(self, b: Builder, outside: InsertPoint, geometry: Geometry):
        super().__init__(b, outside, geometry)
        self.flags: dict[Exit, core.Variable] = {}
        self.result: core.Variable | None = None

    @abstractmethod
    def execute(self, node: core.Statement, watching: Exits) -> None: ...

    @contextmanager
    def catching(self, exit_: Exit, node: core.Node) -> Iterator[None]:
        """Such a jump in the `with` block goes to its end."""
        outer, flag = self.flags, core.Variable(node.position, "", BOOL)
        self.flags = {**outer, exit_: flag}
        yield
        self.state.forget([flag])
        self.flags = outer

    def jumped(self, exits: Exits) -> Value:
        flags = (self.flags[e] for e in Exit if e in exits and e is not Exit.NEXT)
        values = [value for flag in flags for value in numbers(self.state.get(flag) or [])]
        return reduce(Value.__or__, values) if values else self.b.constant(0, BOOL.ir)

    def unless_jumped(self, exits: Exits, rest: Arm) -> None:
        self.state.branch(inverse(self.b, self.jumped(exits)), rest)

    def loop(self, node: core.Loop, watching: Exits) -> None:
        if not node.tests_first and _is_false(node.condition):  # The idiom of macros.
            with self.catching(Exit.BREAK, node):
                self._body(node, watching & {Exit.RETURN})
            return
        assigned = assignments(node)
        variables = [variable for variable in assigned if self.state.get(variable) is not None]
        if not node.tests_first or node.body.exits & LEAVES_LOOP:
            self._repeat(node, variables, watching)
            return
        form = counting(node, assigned, self._known)
        if not (form and self._count(node, form, variables)):
            self._while(node, variables)

    def _known(self, node: core.Expression) -> int | float | None:
        """The value of an expression that has no effect and reads no memory, if it is constant."""
        with self.b.inside(scratch := Block()):
            number = self.scalar(node).constant
        scratch.drop_all_references()
        return number

    def _body(self, node: core.Loop, watching: Exits) -> None:
        with self.catching(Exit.CONTINUE, node):
            self.execute(node.body, watching)

    def _turn(self, node: core.Loop, carried: Carried, values: Sequence[Value]) -> list[Value]:
        with self.state.region():
            carried.unpack(values)
            self._body(node, NO_JUMPS)
            self.execute(node.step, NO_JUMPS)
            return carried.pack()

    def _while(self, node: core.Loop, variables: Sequence[core.Variable]) -> None:
        carried = Carried(self.state, variables)

        def test(*values: Value) -> list[Value]:
            with self.state.region():
                carried.unpack(values)
                return [self.scalar(node.condition), *carried.pack()]

        results = self.b.while_(carried.pack(), test, lambda *vs: self._turn(node, carried, vs))
        self._note_unrolling(node)
        carried.unpack(results)

    def _repeat(self, node: core.Loop, variables: Sequence[core.Variable], watching: Exits) -> None:
        """The test and the body give whether to go on, so that no flag is carried round."""
        state, leaving = self.state, node.body.exits & LEAVES_LOOP
        again = core.Variable(node.position, "", BOOL)
        escaping = [self.flags[Exit.RETURN]] if Exit.RETURN in leaving & watching else []
        if Exit.RETURN in leaving and self.result and not self.result.is_in_memory:
            escaping.append(self.result)
        carried, returned = Carried(state, variables), Carried(state, escaping)

        def go_on() -> None:
            test = core.Constant(node.position, BOOL, 1) if node.tests_first else node.condition
            state[again] = self.evaluate(test)

        def run() -> None:
            with self.catching(Exit.BREAK, node):
                self._body(node, leaving)
                self.unless_jumped(leaving, go_on)

        def turn(*values: Value) -> list[Value]:
            with state.region():
                carried.unpack(values)
                state.forget(escaping)
                if node.tests_first:
                    state.branch(self.scalar(node.condition), run)
                else:
                    run()
                return [*numbers(self.take(again)), *carried.pack(), *returned.pack()]

        def step(*values: Value) -> list[Value]:
            with state.region():
                carried.unpack(values)
                self.execute(node.step, NO_JUMPS)
                return carried.pack()

        results = iter(self.b.while_(carried.pack(), turn, step))
        self._note_unrolling(node)
        carried.unpack(results)
        returned.unpack(results)

    def _count(self, node: core.Loop, form: Counting, variables: Sequence[core.Variable]) -> bool:
        """Build a `for`, unless the counter might wrap round and the loop yet end."""
        b, type_, stride = self.b, form.type, abs(form.stride)
        (initial,) = numbers(self.home_of(form.counter).read())
        if (span := self._span(form, initial)) is None:
            return False
        first, stop = span
        is_up = form.stride > 0
        low, high = (first, stop) if is_up else (b.index(0), first - stop)
        carried = Carried(self.state, [v for v in variables if v is not form.counter])
        start, bounds = carried.pack(), unwrap([low, high, b.index(stride)])

        def turn(number: Value, *values: Value) -> list[Value]:
            with self.state.region():
                counter = (number if is_up else first - number).to(type_.ir)
                self.state[form.counter] = [counter.named(form.counter.name)]
                return self._turn(node, carried, values)

        body = b.region([index, *(value.type for value in start)], turn, scf.YieldOp)
        results = b.emit_all(scf.ForOp(bounds[0], bounds[1], bounds[2], unwrap(start), body))
        self._note_unrolling(node)
        carried.unpack(results)
        if form.counter in variables:
            end = b.max(low, high)
            end = end if stride == 1 else low + b.ceil_div(end - low, stride) * stride
            self.state[form.counter] = [(end if is_up else first - end).to(type_.ir)]
        return True

    def _span(self, form: Counting, initial: Value) -> tuple[Value, Value] | None:
        """The counter's first value and the bound that it stays short of, each as an `index`."""
        b, type_, stride = self.b, form.type, abs(form.stride)
        sign, is_strict = form.stride // stride, "=" not in form.relation
        if type_.bits == 64:
            is_plain = type_.is_signed or (initial.constant is not None and initial.constant >= 0)
            if form.stride != 1 or not is_strict or not is_plain:
                return None
            bound = self.scalar(form.bound).to(index)
            # No loop lives to count to 2^63.
            stop = bound if type_.is_signed else b.min(bound, 2**63 - 1, unsigned=True)
            return initial.to(index), stop
        edge = max(type_.limits) if sign > 0 else min(type_.limits)
        first = to_index(b, initial, type_)
        stop = to_index(b, self.scalar(form.bound), type_) + (0 if is_strict else sign)
        has_room = stop.constant is not None and (edge - stop.constant) * sign >= stride - 1
        if has_room or (stride == 1 and is_strict):
            return first, stop
        if stride & (stride - 1):
            return None
        # A wrapped counter keeps its low bits, so if it passes the bound once, it always will.
        last = (first & stride - 1) + (edge + 1 - stride if sign > 0 else edge)
        message = f"this loop never ends, as '{form.counter.name}' wraps round before it could"
        b.check(stop <= last if sign > 0 else stop >= last, message)
        return first, stop

    def _note_unrolling(self, node: core.Loop) -> None:
        if node.unroll is not None and (loop := self.b.previous):
            count = min(node.unroll, llvmx.MOST_UNROLLED)
            loop.attributes[llvmx.UNROLL] = IntegerAttr(count, i64) if count else UnitAttr()


def _is_false(node: core.Expression) -> bool:
    return isinstance(node, core.Constant) and not node.value
