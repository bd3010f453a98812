"""Evaluating the places and values of a statement as they are on entry, with no fault or effect.

A path ends at a null, at what has been freed, at an index out of range, and at a lock that was not
had; it wants each lock that it passes. An index that is not yet known counts as 0, so that all who
index one vector in that way take turns.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i64
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.core import Expression, Place
from gpuopt.frontends.polycute.lowering import arithmetic
from gpuopt.frontends.polycute.lowering.expressions import Evaluator, constant
from gpuopt.frontends.polycute.lowering.memory import Location
from gpuopt.frontends.polycute.lowering.representation import ir_types, is_set, split, zeros
from gpuopt.frontends.polycute.types import BOOL, Lock, Ref, Struct, Type

_LONGEST_DERIVATION = 32
"""How many variables, each made from the next, are followed to find a value."""


class _Spot(NamedTuple):
    location: Location
    exists: Value | None
    """Whether it is there and may be read, unless that is certain."""


class Foresight:
    """Each expression is evaluated once. None stands for what cannot be known."""

    def __init__(
        self,
        body: core.Statement,
        around: Evaluator,
        parameters: dict[core.Variable, list[Value]],
        *,
        inner_refs: bool = True,
    ):
        self.b, self.memory = around.b, around.memory
        self.around, self.parameters = around, parameters
        self.inner: dict[core.Variable, Expression | None] = {}
        """The variables that the statement declares, each with its only value if it has one."""
        self.written: set[Place] = set()
        """Where the places start that it assigns to."""
        self.values: dict[Expression, list[Value] | None] = {}
        self.spots: dict[Place, _Spot | list[Value] | None] = {}
        self.derivation = 0
        for node in core.walk(body):
            if isinstance(node, (core.Declare, core.For)):
                self.inner[node.variable] = None
            elif isinstance(node, core.Initialise) and not (v := node.variable).is_global:
                hidden = not inner_refs and isinstance(types.unlocked(v.type), Ref)
                self.inner[v] = None if v.writes or v.addresses or hidden else node.value
            elif isinstance(node, (core.Assign, core.Update)):
                self.written.add(core.path_of(node.target)[0])

    def is_own(self, node: Place) -> bool:
        """Whether it lies in what the statement itself makes."""
        root = core.path_of(node)[0]
        if isinstance(root, core.Named):
            return root.variable in self.inner or root.variable in self.parameters
        return isinstance(root, core.Temporary)

    def may_change(self, node: Expression) -> bool:
        """Whether it reads an outer variable that the statement assigns to."""
        reads = (inner.place for inner in core.walk(node) if isinstance(inner, core.Read))
        roots = (core.path_of(read)[0] for read in reads)
        named = (root for root in roots if isinstance(root, core.Named))
        return any(root in self.written and root.variable not in self.inner for root in named)

    def _given(self, spot: _Spot, type_: Type, values: Callable[[], list[Value]]) -> list[Value]:
        """The values if the spot exists, and else zeros."""
        if spot.exists is None:
            return values()
        return self.b.if_else(spot.exists, values, partial(self.zeros, type_))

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
            return _Spot(self.around.location(node.variable), None)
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
        (held,) = self._given(base, BOOL, lambda: [b.emit(par.WantOp(*base.location.lock()))])
        return _Spot(base.location.opened(), held)

    def read(self, spot: _Spot | list[Value] | None) -> list[Value] | None:
        """Nothing is read through a pointer, which may be valid only under some condition."""
        if not isinstance(spot, _Spot):
            return spot
        if spot.location.is_raw:
            return None
        return self._given(spot, spot.location.type, partial(self._unguarded, spot.location))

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
            case core.Address() if not self.is_own(node.place):
                return self._address(self.spot(node.place), node.type)
            case core.Address() | core.Primitive(name="alloc"):
                return self.zeros(node.type)  # It does not exist yet, so no one else holds it.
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
        if not isinstance(spot, _Spot):
            return None
        return self._given(spot, type_, partial(self.memory.address, spot.location, type_))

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
