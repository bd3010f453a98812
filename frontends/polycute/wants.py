"""The locks that an `atomic` takes on entry: those of its access paths, as they are then.

A path is followed with no fault and no effect. It ends at a null, at what has been freed, at an
index out of range, and at a lock that was not had. An index that is not yet known counts as 0, so
that all who index one vector in that way take turns. Each function that needs locks has a helper
that wants them, given the arguments that are known and zeros for the others.

A lock that is missed here is taken when it is reached, and kept. So the wants do not make a
statement atomic; they keep it from deadlock. But an `atomic` that names no lock at all can only be
meant for plain variables, so it wants one that all such statements share.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i1, i64
from gpuopt.frontends.kit import strong_components
from gpuopt.frontends.polycute import arithmetic, core, types
from gpuopt.frontends.polycute.arithmetic import ir_types, is_set, zeros
from gpuopt.frontends.polycute.core import Callee, Expression, Function, Place
from gpuopt.frontends.polycute.evaluation import Evaluator, constant
from gpuopt.frontends.polycute.functions import Functions, callee_of
from gpuopt.frontends.polycute.memory import Location, Memory, split
from gpuopt.frontends.polycute.types import INT32, Lock, Ref, Struct, Type, Vector

_LONGEST_DERIVATION = 32
"""How many variables, each made from the next, are followed to find a value."""


class Wants:
    def __init__(self, memory: Memory, functions: Functions):
        self.b, self.memory, self.functions = memory.b, memory, functions

    def of_atomic(self, body: core.Statement, around: Evaluator, *, parks: bool) -> list[Value]:
        """With `parks`, they are the wants at the end of an `atomic reeval`."""
        foresight = _Foresight(self, body, around, {})
        if foresight.names_locks():
            foresight.want_all(None)
        elif not parks:
            self.b.insert(par.WantOp("atomic", None, self.b.index(0).ssa))
        return []

    def of_call(
        self, callee: Callee, arguments: Sequence[Value], globals_: Sequence[Value]
    ) -> list[Value]:
        if callee in self.locking:
            name = callee.name if isinstance(callee, Function) else callee
            values = [*arguments, *self.functions.hidden(callee, globals_)]
            self.memory.generated.call(f"wants<{name}>", values, [], partial(self._helper, callee))
        return []

    def _helper(self, callee: Callee, *values: Value) -> None:
        if not isinstance(callee, Function):
            with self.b.if_(values[0].ne(0)):
                self.functions.dispatch(callee, self.of_call, *values)
            return
        assert callee.body is not None
        given = dict(zip(callee.parameters, split(values, callee.type.parameters), strict=True))
        globals_ = values[len(ir_types(*callee.type.parameters)) :]
        around = Evaluator(self.memory, self.functions, globals_)
        _Foresight(self, callee.body, around, given).want_all(self.cycles[callee])

    @cached_property
    def locking(self) -> set[Callee]:
        """The functions that may take a lock which is not their own, with their callers."""

        def is_outside(lock: Place) -> bool:
            root = core.path_of(lock)[0]
            is_global = isinstance(root, core.Named) and root.variable.is_global
            return is_global or isinstance(root, core.Target)

        functions = self.memory.program.functions
        return self.functions.reaching(
            f for f in functions if f.body and any(map(is_outside, self.locks_in(f.body)))
        )

    @cached_property
    def cycles(self) -> dict[Callee, int]:
        """Functions that call each other have one number. Such calls are not followed."""
        components = enumerate(strong_components(self.functions.graph))
        return {callee: number for number, component in components for callee in component}

    def locks_in(self, statement: core.Statement) -> Iterator[core.Guarded]:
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


class _Spot(NamedTuple):
    location: Location
    exists: Value
    """Whether it is there, and may be read."""


class _Foresight:
    """Evaluates what it can of a statement's expressions, each once. None stands for unknown."""

    def __init__(
        self,
        wants: Wants,
        body: core.Statement,
        around: Evaluator,
        parameters: dict[core.Variable, list[Value]],
    ):
        self.b, self.memory = wants.b, wants.memory
        self.wants, self.body, self.around, self.parameters = wants, body, around, parameters
        self.inner: dict[core.Variable, Expression | None] = {}
        """The variables that the statement declares, each with its only value if it has one."""
        self.values: dict[Expression, list[Value] | None] = {}
        self.spots: dict[Place, _Spot | list[Value] | None] = {}
        self.calls: dict[core.Call, None] = {}
        """Those that may take locks."""
        self.derivation = 0
        for node in core.walk(body):
            if isinstance(node, core.Call) and callee_of(node) in wants.locking:
                self.calls[node] = None
            elif isinstance(node, (core.Declare, core.For)):
                self.inner[node.variable] = None
            elif isinstance(node, core.Initialise) and not (v := node.variable).is_global:
                changes = v.writes or v.addresses or isinstance(types.unlocked(v.type), Ref)
                self.inner[v] = None if changes else node.value

    def names_locks(self) -> bool:
        roots = (core.path_of(lock)[0] for lock in self.wants.locks_in(self.body))
        return bool(self.calls) or any(
            not (isinstance(root, core.Named) and root.variable in self.inner) for root in roots
        )

    def want_all(self, own_cycle: int | None) -> None:
        for lock in self.wants.locks_in(self.body):
            self.spot(lock)
        for call in self.calls:
            if self.wants.cycles[callee := callee_of(call)] != own_cycle:
                pointer = [call.callee] if isinstance(call.callee, Expression) else []
                values = [x for node in (*pointer, *call.arguments) for x in self.or_zeros(node)]
                self.wants.of_call(callee, values, self.around.globals)

    # ---- Places. That of an inner variable or a parameter is only its value. ----

    def spot(self, node: Place) -> _Spot | list[Value] | None:
        if node not in self.spots:
            self.spots[node] = None
            self.spots[node] = self._part(node) if isinstance(node, core.Part) else self._root(node)
        return self.spots[node]

    def _root(self, node: Place) -> _Spot | list[Value] | None:
        b = self.b
        if isinstance(node, core.Temporary):
            return self.value(node.value)
        if isinstance(node, core.Named):
            if node.variable in self.inner:
                return self._derived(self.inner[node.variable])
            if node.variable in self.parameters:
                return self.parameters[node.variable]
            return _Spot(self.around.location(node.variable), b.constant(1, i1))
        assert isinstance(node, core.Target)
        if (handle := self.value(node.handle)) is None:
            return None
        exists = is_set(b, handle[0])
        if isinstance(node.handle.type, Ref) and self.memory.program.frees:
            exists &= ~b.emit(place.IsFreedOp(handle[0].ssa))
        at = self.position(node.index) if node.index else None
        return _Spot(self.memory.target(node.type, handle, at), exists)

    def _derived(self, node: Expression | None) -> list[Value] | None:
        if node is None or self.derivation == _LONGEST_DERIVATION:
            return None
        self.derivation += 1
        values = self.value(node)
        self.derivation -= 1
        return values

    def _part(self, node: core.Part) -> _Spot | list[Value] | None:
        b, memory, base = self.b, self.memory, self.spot(node.base)
        if base is None:
            return None
        if isinstance(node, core.Element):
            if (vector := self.read(base)) is None:
                return None
            at, private = self.position(node.index), isinstance(base, list) or base.location.private
            location = memory.element(node.type, vector[0], at, private=private)
            return _Spot(location, b.in_range(at, memory.count(vector[0])))
        if isinstance(node, core.Member):
            if isinstance(base, _Spot):
                return _Spot(memory.member(base.location, node.field), base.exists)
            names = list(node.field.owner.fields)
            return split(base, types.parts(node.base.type))[names.index(node.field.name)]
        if isinstance(base, list):
            return base
        if base.location.private:
            return None  # The lock will be a copy's, and the original's is not held.
        want = partial(self._want, base.location)
        held = want() if base.exists.constant else b.and_then(base.exists, want)
        return _Spot(base.location.opened(), held)

    def _want(self, location: Location) -> Value:
        return self.b.emit(par.WantOp(*location.lock()))

    def read(self, spot: _Spot | list[Value] | None) -> list[Value] | None:
        """Nothing is read through a pointer, which may be valid only under some condition."""
        if not isinstance(spot, _Spot):
            return spot
        if spot.location.is_raw:
            return None
        load = partial(self._unguarded, spot.location)
        if spot.exists.constant:
            return load()
        return self.b.if_else(spot.exists, load, lambda: self.zeros(spot.location.type))

    def _unguarded(self, location: Location) -> list[Value]:
        """The value there, with zeros for what lies in locks."""
        if isinstance(type_ := location.type, Struct):
            members = (self.memory.member(location, field) for field in type_.fields.values())
            return [leaf for member in members for leaf in self._unguarded(member)]
        return self.zeros(type_) if isinstance(type_, Lock) else self.memory.load_leaves(location)

    # ---- Values ----

    def zeros(self, type_: Type) -> list[Value]:
        return zeros(self.b, ir_types(type_))

    def or_zeros(self, node: Expression) -> list[Value]:
        return self.value(node) or self.zeros(node.type)

    def position(self, node: Expression) -> Value:
        return arithmetic.to_index(self.b, self.or_zeros(node)[0], node.type)

    def value(self, node: Expression) -> list[Value] | None:
        if node not in self.values:
            self.values[node] = self._value(node)
        return self.values[node]

    def _value(self, node: Expression) -> list[Value] | None:
        b = self.b
        match node:
            case core.Constant():
                return constant(b, node, self.memory.program)
            case core.Read():
                return self.read(self.spot(node.place))
            case core.Address():
                return self._address(self.spot(node.place), node.type)
            case core.Primitive(name="length", operands=[Place() as vector]):
                handle = self.read(self.spot(vector))
                return handle and [self.memory.count(handle[0]).to(i64)]
            case core.Convert() if (values := self.value(node.operand)) is not None:
                return arithmetic.convert(b, values, node.operand.type, node.type)
            case core.Arithmetic() if known := self._all(node.operands):
                return [arithmetic.compute(b, node, [leaves[0] for leaves in known])]
            case core.Primitive(name="&&" | "||") if known := self._all(node.operands):
                combine = Value.__and__ if node.name == "&&" else Value.__or__
                return [reduce(combine, (leaves[0] for leaves in known))]
            case core.Chain() if known := self._all([node.first, *(s.right for s in node.steps)]):
                return self._chain(node, *known)
            case core.Conditional():
                return self._conditional(node)
        return None

    def _all(self, nodes: Sequence[Expression]) -> list[list[Value]] | None:
        known = [values for values in map(self.value, nodes) if values is not None]
        return known if len(known) == len(nodes) else None

    def _address(self, spot: _Spot | list[Value] | None, type_: Type) -> list[Value] | None:
        if not isinstance(spot, _Spot) or spot.location.private:
            return None
        address = partial(self.memory.address, spot.location, type_)
        if spot.exists.constant:
            return address()
        return self.b.if_else(spot.exists, address, lambda: self.zeros(type_))

    def _chain(self, node: core.Chain, values: list[Value], *rights: list[Value]) -> list[Value]:
        b, type_ = self.b, node.first.type
        for step, right in zip(node.steps, rights, strict=True):
            divides = step.operator in ("/", "%") and types.is_integral(step.left)
            right = [b.select(right[0].eq(0), 1, right[0])] if divides else right
            values, type_ = [arithmetic.apply(b, step, values, type_, right)], step.result
        return values

    def _conditional(self, node: core.Conditional) -> list[Value] | None:
        tests = self._all([test for test, _ in node.arms])
        choices = self._all([*(choice for _, choice in node.arms), node.otherwise])
        if not (tests and choices):
            return None
        values = choices.pop()
        for (test,), choice in reversed(list(zip(tests, choices, strict=True))):
            values = self.b.if_else(test, choice.copy, values.copy)
        return values
