"""Expressions to the typed tree."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from gpuopt.frontends.kit import did_you_mean
from gpuopt.frontends.kit.diagnostics import Reported
from gpuopt.frontends.kit.scopes import Scopes
from gpuopt.frontends.polycute import core, syntax, types
from gpuopt.frontends.polycute.checker import operators
from gpuopt.frontends.polycute.checker.declarations import Declarations, require_plain
from gpuopt.frontends.polycute.checker.operators import convert, converted, integral
from gpuopt.frontends.polycute.core import Expression, Place
from gpuopt.frontends.polycute.maths import CONSTANTS
from gpuopt.frontends.polycute.types import BOOL, INT32, VOID, Pointer, Ref, Type, Vector
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position


class Expressions(ABC):
    """Checks those of one function, and notes in it and in the program what they use."""

    builtins: Iterable[str] = ()

    def __init__(self, declarations: Declarations, function: core.Function):
        self.declarations, self.program = declarations, declarations.program
        self.function = function
        self.names = Scopes({}, declarations.names)
        self.spawn_depth = 0
        self.declared_at: dict[core.Variable, int] = {}
        """The `spawn_depth` of each variable's declaration."""

    @abstractmethod
    def call(self, node: syntax.Call) -> Expression: ...

    def value(self, node: syntax.Node) -> Expression:
        """The value of an expression, which may be void."""
        found = self.expression(node)
        if isinstance(found, Place):
            return core.Read(found.position, types.unlocked(found.type), opened(found))
        return found

    def condition(self, node: syntax.Node) -> Expression:
        return convert(self.value(node), BOOL, "a condition")

    def initialiser(self, node: syntax.Node, type_: Type, what: str) -> Expression:
        type_ = types.unlocked(type_)
        if not isinstance(node, syntax.Braces):
            return convert(self.value(node), type_, what)
        if not isinstance(type_, (Vector, types.Struct)):
            raise CompileError(f"braces make a struct or a vector, not {type_}", node.position)
        parts = types.parts(type_) * (len(node.items) if isinstance(type_, Vector) else 1)
        if len(node.items) > len(parts):
            raise CompileError(f"{type_} has no more fields", node.items[len(parts)].position)
        items = (self.initialiser(*pair, "this") for pair in zip(node.items, parts, strict=False))
        return core.Primitive(node.position, type_, "{}", tuple(items))

    def expression(self, node: syntax.Node) -> Expression:
        """A place where the expression is one, and else its value."""
        at = node.position
        match node:
            case syntax.Literal():
                return core.Constant(at, node.type, node.value)
            case syntax.Name():
                return self.name(node)
            case syntax.Unary(operator="deref"):
                return target(self.value(node.operand), at)
            case syntax.Unary(operator="ref" | "pointer"):
                return self.address(self.expression(node.operand), node.operator, at)
            case syntax.Unary():
                return operators.unary(node.operator, self.value(node.operand), at)
            case syntax.Infix():
                return self.infix(node)
            case syntax.Conditional():
                tests = [self.condition(test) for test, _ in node.arms]
                choices = [*(choice for _, choice in node.arms), node.otherwise]
                *values, last = operators.alternatives(list(map(self.value, choices)))
                return core.Conditional(at, last.type, tuple(zip(tests, values, strict=True)), last)
            case syntax.Comma():
                items = tuple(map(self.value, node.items))
                return core.Primitive(at, items[-1].type, ",", items)
            case syntax.Assign():
                return self.assign(node)
            case syntax.Member():
                return self.member(node)
            case syntax.Index():
                return self.index(node)
            case syntax.Call():
                return self.call(node)
            case syntax.Cast():
                return self.cast(self.value(node.operand), self.declarations.type(node.type), at)
            case syntax.NewVector():
                type_ = Vector(self.declarations.value_type(node.element))
                length = integral(self.value(node.length), "the length of a vector")
                return core.Primitive(at, type_, "[n]", (length,))
        raise CompileError("expected a value, found a type", at)

    def name(self, node: syntax.Name) -> Expression:
        at, name = node.position, node.text
        if name not in self.names:
            if name in CONSTANTS:
                return core.Constant(at, *CONSTANTS[name])
            if name in self.builtins:
                raise CompileError(f"'{name}' is built in, and can only be called", at)
            known = [*self.names, *self.builtins, "null", "true", "false"]
            advice = "; write 'null'" if name == "NULL" else did_you_mean(name, known)
            raise CompileError(f"'{name}' is not declared{advice}", at)
        found = self.names[name]
        if found is None:
            raise Reported
        if isinstance(found, core.Function):
            self.require_defined(found, at)
            if found.variadic:
                raise CompileError(f"'{name}' takes '...', and can only be called", at)
            targets = self.program.targets.setdefault(found.type, {})
            targets.setdefault(found, len(targets) + 1)
            return core.Constant(at, found.type, found)
        self.function.names_globals |= found.is_global
        found.captures += self.spawn_depth > self.declared_at.get(found, 0)
        return core.Named(at, found.type, found)

    def require_defined(self, function: core.Function, at: Position) -> None:
        if not (function.is_extern or function in self.declarations.definitions):
            message = f"'{function.name}' is never defined; a C function is declared with 'extern'"
            raise CompileError(message, at)

    def infix(self, node: syntax.Infix) -> Expression:
        at, kind = node.position, node.operators[0].kind
        first, *others = map(self.value, node.operands)
        if kind in ("&&", "||"):
            tests = (convert(x, BOOL, f"an operand of '{kind}'") for x in (first, *others))
            return core.Primitive(at, BOOL, kind, tuple(tests))
        left, steps = first, []
        for token, right in zip(node.operators, others, strict=True):
            steps.append(operators.step(left, token.kind, right, token.position))
            left = Expression(at, steps[-1].result)
        return core.Chain(at, left.type, converted(first, steps[0].left), tuple(steps))

    def assign(self, node: syntax.Assign) -> Expression:
        at = node.position
        place = opened(lasting(self.expression(node.target), "be assigned to"))
        if isinstance(root := core.path_of(place)[0], core.Named):
            root.variable.writes += 1
        value = self.value(node.value) if node.value else core.Constant(at, INT32, 1)
        if not node.operator:
            return core.Assign(at, place.type, place, convert(value, place.type, "the new value"))
        step = operators.update(place, node.operator, value, at)
        return core.Update(at, place.type, place, step, node.postfix)

    def member(self, node: syntax.Member) -> Place:
        at = node.position
        if node.arrow:
            handle = self.value(node.base)
            if isinstance(handle.type, types.Struct):
                raise CompileError(f"this is {handle.type}, and no ref; write '.' for '->'", at)
            base = placed(target(handle, at))
        else:
            base = placed(self.expression(node.base))
        struct = base.type
        if not isinstance(struct, types.Struct):
            advice = "; write '->' for '.'" if isinstance(struct, (Ref, Pointer)) else ""
            advice = "; its length is length(v)" if isinstance(struct, Vector) else advice
            raise CompileError(f"{struct} has no fields{advice}", at)
        if (field := struct.fields.get(node.name)) is None:
            if struct in self.declarations.broken:
                raise Reported
            advice = did_you_mean(node.name, struct.fields)
            raise CompileError(f"{struct} has no field '{node.name}'{advice}", at)
        return core.Member(at, field.type, base, field)

    def index(self, node: syntax.Index) -> Expression:
        at, base = node.position, placed(self.expression(node.base))
        index = integral(self.value(node.index), "an index")
        if isinstance(base.type, Vector):
            return core.Element(at, base.type.element, base, index)
        if isinstance(base.type, Pointer):
            handle = base.value if isinstance(base, core.Temporary) else None
            return target(handle or core.Read(at, base.type, base), at, index)
        advice = "; write 'deref(r)[i]'" if isinstance(base.type, Ref) else ""
        raise CompileError(f"{base.type} has no elements{advice}", at)

    def address(self, operand: Expression, operator: str, at: Position) -> Expression:
        if isinstance(operand, core.Constant) and isinstance(operand.value, core.Function):
            return operand
        place = lasting(operand, f"be the operand of '{operator}'")
        root, steps = core.path_of(place)
        is_raw = isinstance(root, core.Target) and isinstance(root.handle.type, Pointer)
        if operator == "ref" and is_raw:
            raise CompileError("this lies behind a pointer, so no ref can lead to it", at)
        if operator == "pointer":
            require_plain(place.type, at)
            self.note_pin(root, steps)
        self.note_address(place)
        return core.Address(at, (Ref if operator == "ref" else Pointer)(place.type), place)

    def note_address(self, place: Place) -> None:
        if isinstance(root := core.path_of(place)[0], core.Named):
            root.variable.addresses += 1
        match place:
            case core.Named(variable=home) | core.Member(field=home):
                self.program.addressed.add(home)
            case core.Element():
                self.program.addressed.add(Vector(place.type))

    def note_pin(self, root: Place, steps: list[core.Part]) -> None:
        if elements := [step for step in steps if isinstance(step, core.Element)]:
            self.program.pinned.add(Vector(elements[-1].type))
        elif isinstance(root, core.Named):
            self.program.pinned.add(root.variable)
        elif isinstance(root, core.Target) and isinstance(root.handle.type, Ref):
            self.program.pinned.add(root.handle.type)

    def cast(self, value: Expression, to: Type, at: Position) -> Expression:
        given, to = value.type, types.unlocked(to)
        if isinstance(given, Ref) and isinstance(to, Pointer):
            require_plain(given.target, at)
            self.program.pinned.add(given)
        elif not (
            to == VOID
            or operators.converts(value, to)
            or all(isinstance(type_, (Pointer, types.Integer)) for type_ in (given, to))
        ):
            raise CompileError(f"{given} cannot be cast to {to}", at)
        return converted(value, to)


def opened(place: Place) -> Place:
    """The value in a lock, or else the place itself."""
    if isinstance(place.type, types.Lock):
        return core.Guarded(place.position, place.type.inner, place)
    return place


def placed(found: Expression) -> Place:
    """Where the value of an expression lies, so that its parts can be reached."""
    if isinstance(found, Place):
        return opened(found)
    return core.Temporary(found.position, found.type, found)


def lasting(found: Expression, purpose: str) -> Place:
    if not isinstance(found, Place) or isinstance(core.path_of(found)[0], core.Temporary):
        message = f"only a variable, a field, an element or a 'deref' can {purpose}"
        raise CompileError(message, found.position)
    return found


def target(handle: Expression, at: Position, index: Expression | None = None) -> Expression:
    if isinstance(handle.type, types.FunctionPointer):
        return handle
    if not isinstance(handle.type, (Ref, Pointer)):
        raise CompileError(f"only a ref or a pointer can be followed, not {handle.type}", at)
    if handle.type.target == VOID:
        raise CompileError("a void pointer must be cast before it is followed", at)
    return core.Target(at, handle.type.target, handle, index)
