"""The locks that an `atomic` takes on entry: those of its access paths, as they are then.

Each function that needs locks has a helper that wants them, given the arguments that are known and
zeros for the others. A lock that is missed is taken when it is reached, and kept. So the wants do
not make a statement atomic; they keep it from deadlock.

Two statements could deadlock only if both waited while holding locks. So all that are seen to miss
one also want a common lock, and take turns. So do those that name no lock at all, which can only
be meant for plain variables.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce

from gpuopt.dialects import par
from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.kit import strong_components
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.core import Callee, Expression, Function, Place
from gpuopt.frontends.polycute.lowering.expressions import Evaluator
from gpuopt.frontends.polycute.lowering.foresight import Foresight
from gpuopt.frontends.polycute.lowering.functions import Functions, callee_of
from gpuopt.frontends.polycute.lowering.memory import Memory
from gpuopt.frontends.polycute.lowering.representation import ir_types, split
from gpuopt.frontends.polycute.types import INT32, Lock, Struct, Vector


class Wants:
    def __init__(self, memory: Memory, functions: Functions):
        self.b, self.memory, self.functions = memory.b, memory, functions

    def of_atomic(self, node: core.Scope, around: Evaluator, *, parks: bool) -> list[Value]:
        """With `parks`, they are the wants at the end of an `atomic reeval`."""
        b, body = self.b, node.body
        foresight = Foresight(body, around, {}, inner_refs=not parks)
        if self._calls_in(body) or not all(map(foresight.is_own, self._locks_in(body))):
            missed = self._want_all(body, foresight, None)
            if missed and node.reeval is None:
                with b.if_(reduce(Value.__or__, missed)):
                    self._want_common()
        elif not parks:
            self._want_common()
        return []

    def _want_common(self) -> None:
        self.b.insert(par.WantOp("atomic", None, self.b.index(0).ssa))

    def _want_all(
        self, body: core.Statement, foresight: Foresight, own_cycle: int | None
    ) -> list[Value]:
        """It gives the conditions under which a lock is missed."""
        misses, missed = False, list[Value]()
        for lock in self._locks_in(body):
            if not foresight.is_own(lock):
                misses |= foresight.spot(lock) is None or foresight.may_change(lock)
        for call in self._calls_in(body):
            if self.cycles[callee := callee_of(call)] == own_cycle:
                misses = True
                continue
            nodes = [call.callee] if isinstance(call.callee, Expression) else []
            nodes += call.arguments
            paths = [node for node in nodes if not types.is_number(node.type)]
            misses |= any(foresight.value(x) is None or foresight.may_change(x) for x in paths)
            values = [leaf for node in nodes for leaf in foresight.or_zeros(node)]
            missed += self._of_call(callee, values, foresight.around.globals)
        return [self.b.constant(1, i1)] if misses else missed

    def _of_call(
        self, callee: Callee, arguments: Sequence[Value], globals_: Sequence[Value]
    ) -> list[Value]:
        """Call the helper, which says whether it missed a lock."""
        if callee not in self.locking:
            return [self.b.constant(0, i1)]
        symbol = f"wants<{callee.name if isinstance(callee, Function) else callee}>"
        values = [*arguments, *self.functions.hidden(callee, globals_)]
        return self.memory.generated.call(symbol, values, [i1], partial(self._helper, callee))

    def _helper(self, callee: Callee, *values: Value) -> list[Value]:
        b = self.b
        if not isinstance(callee, Function):
            dispatch = partial(self.functions.dispatch, callee, self._of_call, *values)
            return [b.and_then(values[0].ne(0), lambda: dispatch()[0])]
        assert callee.body is not None
        given = dict(zip(callee.parameters, split(values, callee.type.parameters), strict=True))
        globals_ = values[len(ir_types(*callee.type.parameters)) :]
        foresight = Foresight(callee.body, Evaluator(self.memory, self.functions, globals_), given)
        missed = self._want_all(callee.body, foresight, self.cycles[callee])
        return [reduce(Value.__or__, missed) if missed else b.constant(0, i1)]

    def _calls_in(self, statement: core.Statement) -> list[core.Call]:
        """Those that may take locks."""
        calls = (node for node in core.walk(statement) if isinstance(node, core.Call))
        return list(dict.fromkeys(call for call in calls if callee_of(call) in self.locking))

    @cached_property
    def locking(self) -> set[Callee]:
        """The functions that may take a lock which is not their own, with their callers."""

        def is_outside(lock: Place) -> bool:
            root = core.path_of(lock)[0]
            is_global = isinstance(root, core.Named) and root.variable.is_global
            return is_global or isinstance(root, core.Target)

        functions = self.memory.program.functions
        return self.functions.reaching(
            f for f in functions if f.body and any(map(is_outside, self._locks_in(f.body)))
        )

    @cached_property
    def cycles(self) -> dict[Callee, int]:
        """Functions that call each other have one number. Such calls are not followed."""
        components = enumerate(strong_components(self.functions.graph))
        return {callee: number for number, component in components for callee in component}

    def _locks_in(self, statement: core.Statement) -> Iterator[core.Guarded]:
        for node in core.walk(statement):
            if isinstance(node, core.Guarded):
                yield node
            elif isinstance(node, core.Read):
                yield from self._locks_within(node.place, follow_vectors=True)
            elif isinstance(node, core.Assign):
                yield from self._locks_within(node.target, follow_vectors=False)

    def _locks_within(self, whole: Place, *, follow_vectors: bool) -> Iterator[core.Guarded]:
        at, type_ = whole.position, whole.type
        if not self.memory.holds_locks(type_):
            return
        if isinstance(type_, Lock):
            yield (inner := core.Guarded(at, type_.inner, whole))
            yield from self._locks_within(inner, follow_vectors=follow_vectors)
        elif isinstance(type_, Struct):
            for field in type_.fields.values():
                member = core.Member(at, field.type, whole, field)
                yield from self._locks_within(member, follow_vectors=follow_vectors)
        elif isinstance(type_, Vector) and follow_vectors:
            first = core.Element(at, type_.element, whole, core.Constant(at, INT32, 0))
            yield from self._locks_within(first, follow_vectors=isinstance(type_.element, Vector))
