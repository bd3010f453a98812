"""Code that changes variables and prints."""

from abc import abstractmethod

from .expressions import Expressions, constant
from .model import (
    CLOSURE,
    INT,
    INTS,
    STRING,
    Code,
    changed,
    element_at,
    element_of,
    lambda_,
    let,
    position,
    sequence,
    shown,
    strict,
)

VOID = "Void"


def show(value, type_):
    """Closures are shown by what they do."""
    if type_ == CLOSURE:
        value, type_ = strict("{}(1)", lambda g: g(1), value), INT
    elif element_of(type_) == CLOSURE:
        value, type_ = strict("tryAll({})", lambda gs: tuple(g(1) for g in gs), value), INTS

    def meaning(frame):
        frame.run.print(shown(value(frame), type_))

    return Code(f"print({value})", meaning)


def assign(variable, value):
    def meaning(frame):
        frame.cells[variable.name].value = value(frame)

    return Code(f"{variable.name} = {value}", meaning)


def change(variable, path, element, *, push=False):
    """`set` or `push`, which reads the variable only after its other operands."""

    def meaning(frame):
        positions, new, cell = [i(frame) for i in path], element(frame), frame.cells[variable.name]
        cell.value = changed(cell.value, positions, lambda old: (*old, new) if push else new)

    target = variable.name
    for at in path if push else path[:-1]:
        target = f"get({target}, {at})"
    text = f"push({target}, {element})" if push else f"set({target}, {path[-1]}, {element})"
    return Code(text, meaning)


class Statements(Expressions):
    @abstractmethod
    def device_work(self, scope): ...

    def statements(self, scope, most):
        return [self.statement(scope) for _ in range(self.random.randint(min(most, 1), most))]

    def block(self, scope, most=3):
        return sequence(*self.statements(scope, most if scope.depth > 1 else 2))

    def statement(self, scope):
        weights = {self.assignment: 4, self.update: 10, self.nothing: 0.01}
        if not scope.in_kernel:
            weights |= {self.output: 1, self.exchange: 1, self.extension: 3, self.swap: 1}
        if scope.depth > 0:
            weights |= {self.binding: 3, self.conditional: 2, self.loop: 3, self.procedure: 4}
        if scope.depth > 0 and not scope.in_kernel:
            weights |= {
                self.snapshot: 3,
                self.device_work: 10 if scope.on_device else self.device_weight,
            }
        return self.first_of(weights, scope)

    def nothing(self, scope):
        return constant("free(0)", None)

    def procedure(self, scope):
        return self.call(scope.inner(), VOID)

    def target(self, scope, wanted=bool):
        return self.pick([v for v in scope.variables if v.mutable and wanted(v.type)])

    def output(self, scope):
        type_ = self.pick(self.types)
        return show(self.value(scope.inner(), type_), type_)

    def assignment(self, scope):
        variable = self.target(scope)
        return variable and assign(variable, self.value(scope, variable.type))

    def extension(self, scope):
        if not (variable := self.target(scope, element_of)):
            return None
        more = [self.value(scope.inner(), variable.type) for _ in range(self.pick([1, 1, 2]))]
        template = self.pick(["{}", "{}", "tail({})"])
        start = strict(template, lambda xs: xs[template != "{}" :], variable.read)
        joined = strict("{}" + " ++ {}" * len(more), lambda *xs: sum(xs, ()), start, *more)
        return assign(variable, joined)

    def path(self, scope, variable, length, first=()):
        """Positions that lead into the variable, and the type of what they lead to."""
        path, array, type_ = [], variable.read, variable.type
        for at in [*first, *[None] * (length - len(first))]:
            number = (self.chance(0.6) and self.variable(scope, INT)) or self.literal(scope, INT)
            at = (
                at
                or self.unwrapped(scope)
                or strict("wrap({}, length({}))", position, number, array)
            )
            path.append(at)
            array, type_ = strict("get({}, {})", element_at, array, at), element_of(type_)
        return path, type_

    def update(self, scope):
        if not (variable := self.target(scope, element_of)):
            return None
        rank = len(variable.type) - len(variable.type.lstrip("["))
        push = not scope.in_kernel and self.chance(0.4)
        path, type_ = self.path(scope, variable, self.random.randint(1, rank) - push)
        element = self.value(scope.inner(), element_of(type_) if push else type_)
        return change(variable, path, element, push=push)

    def exchange(self, scope):
        """Of two variables."""
        if not (one := self.target(scope)):
            return None
        other, held = self.target(scope, one.type.__eq__), self.fresh(one.type)
        return let(held, one.read, sequence(assign(one, other.read), assign(other, held.read)))

    def swap(self, scope):
        """Of two elements, which may be rows."""
        if not (variable := self.target(scope, element_of)):
            return None
        (i, type_), (j, _) = self.path(scope, variable, 1), self.path(scope, variable, 1)
        at_i, at_j = (strict("get({}, {})", element_at, variable.read, *at) for at in (i, j))
        held = self.fresh(type_)
        return let(held, at_i, sequence(change(variable, i, at_j), change(variable, j, held.read)))

    def binding(self, scope):
        type_ = self.pick(
            [INT, INTS, INTS, "[Pair]", "[[Int]]", STRING] if scope.in_kernel else self.types
        )
        variable = self.fresh(type_, mutable=self.chance(0.7))
        value = self.value(scope.inner(), type_)
        return self.watched(scope, variable, value)

    def snapshot(self, scope):
        """A variable's value or a part of it, which is shown after the variable has changed."""
        if not (variable := self.target(scope, element_of)):
            return None
        value, type_ = variable.read, variable.type
        if self.chance(0.3):
            value, type_ = self.get(scope.inner(), value), element_of(type_)
        elif self.chance(0.4):
            name, part = self.pick([("tail", slice(1, None)), ("init", slice(-1))])
            value = strict(f"{name}({{}})", lambda xs: xs[part], value)
        return self.watched(scope, self.fresh(type_, mutable=self.chance(0.4)), value)

    def watched(self, scope, variable, value):
        body = self.statements(scope.inner(variable), 3)
        if not scope.in_kernel and self.chance(0.7):
            body.append(show(variable.read, variable.type))
        return let(variable, value, sequence(*body))

    def conditional(self, scope):
        test, yes = self.condition(scope), self.block(scope.inner())
        no = self.block(scope.inner(), 2) if self.chance(0.5) else sequence()
        return Code(f"if {test} {yes} else {no}", lambda f: yes(f) if test(f) else no(f))

    def loop(self, scope):
        i, last = self.fresh("Int64"), self.pick([1, 2, 3])
        bound = self.value(scope.inner().inner(), INT) if self.chance(0.5) else constant(last, last)
        body = lambda_([i], VOID, self.block(scope.inner(i)))
        if self.chance(0.2):
            return strict("forDown({} & 3, 1, {})", _count_down, bound, body)
        return strict("for(1, {} & 3, {})", _count_up, bound, body)


def _count_up(bound, body):
    for i in range(1, (bound & 3) + 1):
        body(i)


def _count_down(bound, body):
    for i in range(bound & 3, 0, -1):
        body(i)
