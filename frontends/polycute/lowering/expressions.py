"""Expressions to IR.

Operands are evaluated from left to right, except that an assignment starts with its value. The
indices of a place are evaluated before any of its locks is taken.
"""

from collections.abc import Callable, Sequence
from functools import partial

from gpuopt.dialects import ffi, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i32
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.core import Expression
from gpuopt.frontends.polycute.lowering import arithmetic
from gpuopt.frontends.polycute.lowering.arithmetic import to_index
from gpuopt.frontends.polycute.lowering.functions import Functions, callee_of
from gpuopt.frontends.polycute.lowering.memory import Location, Memory
from gpuopt.frontends.polycute.lowering.printing import Printer
from gpuopt.frontends.polycute.lowering.representation import ir_types, is_set, zeros
from gpuopt.frontends.polycute.types import NULL, Pointer, Ref, Vector


def constant(b: Builder, node: core.Constant, program: core.Program) -> list[Value]:
    if isinstance(node.value, str):
        return [b.emit(ffi.StringOp(node.value))]
    if isinstance(node.value, core.Function):
        return [b.constant(program.targets[node.value.type][node.value], i32)]
    if types.is_nullable(node.type):
        return zeros(b, ir_types(node.type))
    return [b.constant(node.value, ir_types(node.type)[0])]


class Evaluator:
    """Lowers those of one function."""

    def __init__(self, memory: Memory, functions: Functions, globals_: Sequence[Value]):
        self.b, self.program = memory.b, memory.program
        self.memory, self.functions, self.globals = memory, functions, globals_
        self.buffers: dict[core.Variable, Value] = {}

    def location(self, variable: core.Variable) -> Location:
        buffer = self.globals[0] if variable.is_global else self.buffers[variable]
        return self.memory.variable(variable, buffer)

    def scalar(self, node: Expression) -> Value:
        return self.value(node)[0]

    def position(self, node: Expression) -> Value:
        return to_index(self.b, self.scalar(node), node.type)

    def effect(self, node: Expression) -> None:
        self.value(node, copy=False)

    def value(self, node: Expression, *, copy: bool = True) -> list[Value]:
        """Without `copy`, the vectors in it may still be those of a place."""
        with self.b.located(node.position):
            return self._value(node, copy)

    def _value(self, node: Expression, copy: bool) -> list[Value]:
        b, memory = self.b, self.memory
        match node:
            case core.Constant():
                return constant(b, node, self.program)
            case core.Read():
                copy |= _is_guarded(node.place)
                return self.access(node.place, partial(memory.load, copy=copy))
            case core.Address():
                return self.access(node.place, lambda found: memory.address(found, node.type))
            case core.Convert():
                values = self.value(node.operand, copy=False)
                return arithmetic.convert(b, values, node.operand.type, node.type)
            case core.Chain():
                values, type_ = self.value(node.first), node.first.type
                for step in node.steps:
                    right = self.value(step.right)
                    with b.located(step.position):
                        values = [arithmetic.apply(b, step, values, type_, right)]
                    type_ = step.result
                return values
            case core.Arithmetic():
                return [arithmetic.compute(b, node, list(map(self.scalar, node.operands)))]
            case core.Conditional():
                value = partial(self.value, copy=copy)
                arms = [(partial(self.scalar, test), partial(value, x)) for test, x in node.arms]
                return b.cases(arms, partial(value, node.otherwise))
            case core.Section():
                chosen, given = b.constant(node.default, i32), self.scalar(node.value)
                for label, section in node.labels:
                    chosen = b.select(given.eq(label), section, chosen)
                return [chosen]
            case core.Assign():
                values = self.value(node.value)
                result = memory.copy(values, node.type) if copy else values
                self.access(node.target, partial(memory.store, values=values))
                return result
            case core.Update():
                right = self.value(node.step.right)
                return self.access(node.target, partial(self.update, node, right))
            case core.Call():
                return self.call(node)
        assert isinstance(node, core.Primitive)
        return self.primitive(node, copy)

    def update(self, node: core.Update, right: list[Value], location: Location) -> list[Value]:
        old = self.memory.load(location)
        result = arithmetic.apply(self.b, node.step, old, node.type, right)
        new = arithmetic.convert(self.b, [result], node.step.result, node.type)
        self.memory.store(location, new)
        return old if node.gives_old else new

    # ---- Places ----

    def access(
        self, node: core.Place, action: Callable[[Location], Sequence[Value]]
    ) -> list[Value]:
        """Apply `action` to the place's location, with the locks on the way there held."""
        b, memory = self.b, self.memory
        root, steps = core.path_of(node)
        start = self.root(root)
        indices = [self.position(s.index) if isinstance(s, core.Element) else None for s in steps]

        def follow(first: int, location: Location) -> Sequence[Value]:
            for number, step in enumerate(steps[first:], first):
                if isinstance(step, core.Guarded):
                    return memory.locked(location, partial(follow, number + 1))
                if isinstance(step, core.Member):
                    location = memory.member(location, step.field)
                elif (at := indices[number]) is not None:
                    (vector,) = memory.load_leaves(location)
                    with b.located(step.position):
                        b.check_range(at, memory.count(vector))
                    location = memory.element(step.type, vector, at)
            return action(location)

        return list(follow(0, start))

    def root(self, node: core.Place) -> Location:
        b, memory = self.b, self.memory
        if isinstance(node, core.Named):
            return self.location(node.variable)
        if isinstance(node, core.Temporary) and isinstance(node.type, Vector):
            return Location(node.type, "", self.value(node.value, copy=False)[0], in_hand=True)
        if isinstance(node, core.Temporary):
            values = self.value(node.value)
            location = Location(node.type, "a temporary", memory.new(node.type))
            memory.initialise(location, values)
            return location
        assert isinstance(node, core.Target)
        handle = self.value(node.handle)
        if isinstance(node.handle.type, Ref):
            with b.located(node.position):
                b.check(is_set(b, handle[0]), "this ref is null")
                if self.program.frees:
                    freed = b.emit(place.IsFreedOp(handle[0].ssa))
                    b.check(~freed, "use after free: what this ref leads to has been freed")
        return memory.target(node.type, handle, self.position(node.index) if node.index else None)

    # ---- Calls ----

    def arguments(self, nodes: Sequence[Expression]) -> list[list[Value]]:
        """A callee copies its vectors. One that a later argument may change is copied here too."""
        copied = [any(isinstance(t, Vector) for t, _ in types.leaves(x.type)) for x in nodes]
        if any(copied):
            calls = assigns = False
            for number, node in reversed(list(enumerate(nodes))):
                copied[number] &= assigns or (calls and not _is_unshared(node))
                for inner in core.walk(node):
                    assigns |= isinstance(inner, (core.Assign, core.Update))
                    calls |= isinstance(inner, core.Call)
        return [self.value(node, copy=copy) for node, copy in zip(nodes, copied, strict=True)]

    def call(self, node: core.Call) -> list[Value]:
        pointer = self.value(node.callee) if isinstance(node.callee, Expression) else []
        values = [leaf for argument in self.arguments(node.arguments) for leaf in argument]
        given = [argument.type for argument in node.arguments]
        return self.functions.call(callee_of(node), [*pointer, *values], self.globals, given)

    def primitive(self, node: core.Primitive, copy: bool) -> list[Value]:
        b, memory, type_ = self.b, self.memory, node.type
        match node.name, node.operands:
            case "&&" | "||", [first, *others]:
                result, combine = self.scalar(first), b.and_then if node.name == "&&" else b.or_else
                for other in others:
                    result = combine(result, partial(self.scalar, other))
                return [result]
            case ",", [*earlier, last]:
                for item in earlier:
                    self.effect(item)
                return self.value(last, copy=copy)
            case "length", [core.Place() as vector]:
                (count,) = self.access(vector, lambda at: [memory.count(*memory.load_leaves(at))])
                return [count.to(*ir_types(type_))]
            case "data", [core.Place() as vector]:
                return [b.emit(place.PinOp(self.access(vector, memory.load_leaves)[0].ssa))]
            case "[n]", [length] if isinstance(type_, Vector):
                count = self.position(length)
                b.check(count >= 0, "a vector cannot have the negative length {0}", count)
                return [memory.new(type_.element, count)]
            case "{}", items:
                return self.braces(type_, items)
            case "alloc", _ if isinstance(type_, Ref):
                return [memory.new(type_.target, freeable=True), b.index(0)]
            case "free", [handle]:
                self.free(self.value(handle), handle.type)
            case "job_count", _:
                return [b.emit(par.ThreadsOp()).to(i32)]
            case "print", items:
                self.print(items)
        return []

    def braces(self, type_: types.Type, items: Sequence[Expression]) -> list[Value]:
        b, memory = self.b, self.memory
        if not isinstance(type_, Vector):
            values = [leaf for item in items for leaf in self.value(item)]
            return values + zeros(b, ir_types(type_)[len(values) :])
        vector = memory.new(type_.element, b.index(len(items)))
        for at, item in enumerate(items):
            memory.initialise(memory.element(type_.element, vector, b.index(at)), self.value(item))
        return [vector]

    def free(self, handle: Sequence[Value], type_: types.Type) -> None:
        b = self.b
        if isinstance(type_, Pointer):
            b.insert(ffi.CallOp("free", [handle[0].ssa], None))
        elif type_ != NULL:
            with b.if_(is_set(b, handle[0])):
                b.check(~b.emit(place.IsFreedOp(handle[0].ssa)), "this has already been freed")
                freed = b.and_then(handle[1].eq(0), lambda: b.emit(place.FreeOp(handle[0].ssa)))
                b.check(freed, "'free' takes only what 'alloc' gave")

    def print(self, items: Sequence[Expression]) -> None:
        texts = [_text_of(item) for item in items]
        others = [item for item, text in zip(items, texts, strict=True) if text is None]
        shown = iter(zip((item.type for item in others), self.arguments(others), strict=True))
        Printer(self.memory).line([next(shown) if text is None else text for text in texts])


def _text_of(node: Expression) -> str | None:
    if isinstance(node, core.Constant) and isinstance(node.value, str):
        return node.value.partition("\0")[0]
    return None


def _is_guarded(node: core.Place) -> bool:
    return any(isinstance(step, core.Guarded) for step in core.path_of(node)[1])


def _is_unshared(node: Expression) -> bool:
    """Whether it reads a variable that no callee can reach."""
    root = core.path_of(node.place)[0] if isinstance(node, core.Read) else None
    return isinstance(root, core.Named) and not (root.variable.is_global or root.variable.addresses)
