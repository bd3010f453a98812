"""Functions and statements to IR."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.ir import Operation

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1
from gpuopt.frontends.kit.jumps import JUMPS, LEAVES_LOOP, NO_JUMPS, Exit, Exits
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.core import Statement
from gpuopt.frontends.polycute.lowering import arithmetic, flow
from gpuopt.frontends.polycute.lowering.expressions import Evaluator
from gpuopt.frontends.polycute.lowering.flow import Outcome, Shape
from gpuopt.frontends.polycute.lowering.functions import symbol_of
from gpuopt.frontends.polycute.lowering.representation import ir_types, split
from gpuopt.frontends.polycute.lowering.wants import Wants
from gpuopt.frontends.polycute.types import INT64, UINT64, Integer, Ref, Vector

_MOST_NESTED_RESTS = 4
"""After so many early exits, the rest of a block is halved again and again, which nests less."""


def lower_function(function: core.Function, wants: Wants) -> None:
    assert function.body is not None
    b, memory, variables = wants.b, wants.memory, function.parameters
    parameters = [(p.name, type_) for p in variables for type_ in ir_types(p.type)]
    hidden = [("globals", place.records)] * (function in wants.functions.with_globals)
    with b.function(symbol_of(function), parameters + hidden, public=False) as values:
        lowering = _Lowering(function, wants, values[len(parameters) :])
        for variable, value in zip(variables, split(values, function.type.parameters), strict=True):
            lowering.declare(variable, memory.copy(value, variable.type))
        outcome = lowering.statement(function.body, NO_JUMPS)
        lowering.keep(variables)
        b.return_(*Shape(b, JUMPS, NO_JUMPS, lowering.results).pack(outcome))


def scope(
    b: Builder, make: Callable[..., Operation], body: Callable[[], Sequence[Value]]
) -> list[Value]:
    """The results of a `par.sync`, `par.atomic` or `par.release` around `body`."""
    region = b.region([], body, par.YieldOp)
    return b.emit_all(make(region, [value.type for value in yielded(region)]))


class _Lowering(Evaluator):
    def __init__(self, function: core.Function, wants: Wants, globals_: Sequence[Value]):
        super().__init__(wants.memory, wants.functions, globals_)
        self.wants = wants
        self.results = ir_types(function.type.result)
        self.nested_rests = 0

    def declare(self, variable: core.Variable, values: Sequence[Value] | None = None) -> None:
        self.buffers[variable] = self.memory.new(variable.type).named(variable.name)
        if values is not None:
            self.memory.initialise(self.location(variable), values)

    def keep(self, variables: Sequence[core.Variable]) -> None:
        """At the end of their scope, keep the variables that a raw pointer may depend on."""
        pinned = self.program.pinned
        through_refs = any(isinstance(pin, Ref) for pin in pinned)
        for variable in variables if pinned else ():
            reached = types.within(variable.type, through_refs=True)
            holds_handles = any(isinstance(type_, (Ref, Vector)) for type_ in reached)
            may_be_target = through_refs and (holds_handles or variable.addresses)
            if may_be_target or not pinned.isdisjoint([variable, *reached]):
                self.b.insert(place.KeepOp(self.buffers[variable].ssa))

    def shape(self, exits: Exits, needed: Exits) -> Shape:
        return Shape(self.b, exits, needed, self.results)

    def packed(self, shape: Shape, node: Statement, needed: Exits) -> list[Value]:
        return shape.pack(self.statement(node, needed))

    def statement(self, node: Statement, needed: Exits) -> Outcome:
        """The outcome tells of the `needed` jumps. To the caller, the others are like none."""
        with self.b.located(node.position):
            return self._statement(node, needed) or Outcome()

    def _statement(self, node: Statement, needed: Exits) -> Outcome | None:
        b = self.b
        match node:
            case core.Evaluate():
                self.effect(node.value)
            case core.Declare():
                self.declare(node.variable)
            case core.Initialise():
                self.memory.initialise(self.location(node.variable), self.value(node.value))
            case core.Block():
                return self.block(node.items, needed)
            case core.If():
                shape = self.shape(node.exits, needed)
                branch = partial(self.packed, shape, needed=needed)
                arms = [(partial(self.scalar, test), partial(branch, x)) for test, x in node.arms]
                return shape.unpack(b.cases(arms, partial(branch, node.otherwise)))
            case core.Loop():
                return self.loop(node).without(Exit.BREAK)
            case core.For():
                return self.for_(node).without(Exit.BREAK)
            case core.Switch():
                return self.statement(node.body, needed - {Exit.BREAK}).without(Exit.BREAK)
            case core.Jump():
                if node.fault:
                    b.check(b.constant(0, i1), node.fault)
                results = self.value(node.value) if node.value else None
                return Outcome(
                    {node.exit: b.constant(1, i1)} if node.exit in needed else {}, results
                )
            case core.Spawn():
                self.spawn(node)
            case core.Scope():
                return self.scope(node, needed)
        return None

    def block(self, statements: Sequence[Statement], needed: Exits) -> Outcome:
        parts = flow.segments(statements)
        nests = len(parts) > 1 and self.nested_rests < _MOST_NESTED_RESTS
        first, rest = flow.nested(parts) if nests else flow.halved(parts)
        self.nested_rests += nests
        outcome = Outcome()
        for statement in first:
            outcome = self.statement(statement, JUMPS if rest else needed)
        if rest:
            shape = self.shape(core.exits_of([*first, rest]), needed)
            go_on = partial(self.packed, shape, rest, needed)
            values = self.b.if_else(outcome.jumped(), partial(shape.pack, outcome), go_on)
            outcome = shape.unpack(values)
        self.nested_rests -= nests
        self.keep([s.variable for s in first if isinstance(s, core.Declare)])
        return outcome

    # ---- Loops ----

    def unless_left(self, outcome: Outcome, test: Callable[[], Value]) -> Value:
        return self.b.and_then(~outcome.jumped(), test) if outcome.flags else test()

    def loop(self, node: core.Loop) -> Outcome:
        b, shape = self.b, self.shape(node.body.exits, LEAVES_LOOP)

        def test(*state: Value) -> list[Value]:
            outcome = shape.unpack(state)
            if node.condition is None:
                return [~outcome.jumped() if outcome.flags else b.constant(1, i1), *state]
            return [self.unless_left(outcome, partial(self.scalar, node.condition)), *state]

        def turn(*_: Value) -> list[Value]:
            outcome = shape.unpack(state := shape.pack(self.iteration(node)))
            if node.step and outcome.flags:
                with b.if_(~outcome.jumped()):
                    self.effect(node.step)
            elif node.step:
                self.effect(node.step)
            return state

        if node.tests_first:
            return shape.unpack(b.while_(shape.pack(Outcome()), test, turn))
        return shape.unpack(b.repeat([], lambda: test(*turn())))

    def iteration(self, node: core.Loop) -> Outcome:
        """The body, with its own copies of the variables that may outlive an iteration."""
        memory, outer = self.memory, {variable: self.buffers[variable] for variable in node.renewed}
        for variable in outer:
            self.declare(variable, memory.load(self.location(variable), copy=True))
        outcome = self.statement(node.body, LEAVES_LOOP)
        self.keep(list(outer))
        for variable, buffer in outer.items():
            if node.renewed[variable]:
                values = memory.load(self.location(variable), copy=True)
                memory.store(memory.variable(variable, buffer), values)
        self.buffers |= outer
        return outcome

    def for_(self, node: core.For) -> Outcome:
        b, count = self.b, self.count(node)
        shape, type_ = self.shape(node.body.exits, LEAVES_LOOP), types.unlocked(node.variable.type)

        def iteration(i: Value) -> list[Value]:
            self.declare(node.variable, [i.to(*ir_types(type_))])
            state = self.packed(shape, node.body, LEAVES_LOOP)
            self.keep([node.variable])
            return state

        def test(i: Value, *state: Value) -> list[Value]:
            return [(i < count) & ~shape.unpack(state).jumped(), i, *state]

        if not shape.jumps:
            with b.for_(0, count) as i:
                iteration(i)
            return Outcome()
        start = [b.index(0), *shape.pack(Outcome())]
        return shape.unpack(b.while_(start, test, lambda i, *_: [i + 1, *iteration(i)])[1:])

    def count(self, node: core.For) -> Value:
        b, given, type_ = self.b, node.count.type, types.unlocked(node.variable.type)
        count = self.scalar(node.count)
        if given == UINT64:
            count, given = b.min(count, INT64.most, unsigned=True), INT64
        count = arithmetic.to_index(b, count, given)
        if (
            isinstance(type_, Integer)
            and isinstance(given, Integer)
            and given.most > type_.most + 1
        ):
            b.check(count <= type_.most + 1, f"{type_} cannot count to {{0}}", count)
            count = b.min(count, type_.most + 1)
        return count

    # ---- Tasks and locks ----

    def spawn(self, node: core.Spawn) -> None:
        b = self.b
        body = partial(self.packed, self.shape(NO_JUMPS, NO_JUMPS), node.body, NO_JUMPS)
        if self.functions.may_park(node.body):
            body = partial(scope, b, par.ReleaseOp, body)
        condition = self.scalar(node.condition).ssa if node.condition else None
        b.insert(par.SpawnOp(b.region([], body, par.YieldOp), condition))

    def scope(self, node: core.Scope, needed: Exits) -> Outcome:
        b, shape = self.b, self.shape(node.exits, needed)

        def atomically() -> list[Value]:
            self.take(node, parks=False)
            values = self.packed(shape, node.body, needed)
            if node.reeval is not None:
                self.take(node, parks=True)
            return values

        if node.keyword == "atomic":
            return shape.unpack(scope(b, partial(par.AtomicOp, reeval=node.reeval), atomically))
        condition = self.scalar(node.condition).ssa if node.condition else None
        make = partial(par.SyncOp, condition=condition) if node.keyword == "sync" else par.ReleaseOp
        return shape.unpack(scope(b, make, partial(self.packed, shape, node.body, needed)))

    def take(self, node: core.Scope, *, parks: bool) -> None:
        wants = partial(self.wants.of_atomic, node, self, parks=parks)
        self.b.insert(par.TakeOp(self.b.region([], wants, par.YieldOp)))
