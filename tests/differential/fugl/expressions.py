"""Code that gives a value of a chosen type."""

import operator
from abc import ABC, abstractmethod
from functools import reduce
from itertools import accumulate, count
from math import fmod

from .model import (
    ARRAYS,
    CHAR,
    CLOSURE,
    INT,
    INTS,
    RARE,
    RECORDS,
    STRING,
    Code,
    Unwrapped,
    Variable,
    element_at,
    element_of,
    holds_closure,
    lambda_,
    let,
    parts_of,
    position,
    sequence,
    shown,
    strict,
    wrapped,
)

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "^": operator.xor}


def constant(text, value):
    return Code(str(text), lambda f: value)


class Expressions(ABC):
    def __init__(self, random):
        self.random, self._numbers = random, count()
        # Few types to a program, so that its variables meet.
        self.types = [INT, *random.choices([INTS] * 3 + ARRAYS * 2 + RARE, k=2) * 2]
        self.device_weight = random.choice([1, 3, 30])

    @abstractmethod
    def statements(self, scope, most): ...

    @abstractmethod
    def call(self, scope, result): ...

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, options):
        return self.random.choice(options) if options else None

    def fresh(self, type_, mutable=False):
        return Variable(f"{'v' if mutable else 'x'}{next(self._numbers)}", type_, mutable)

    def first_of(self, weights, *arguments):
        """Try makers at random. Each gives None where it does not apply."""
        while True:
            (make,) = self.random.choices(list(weights), list(weights.values()))
            if (code := make(*arguments)) is not None:
                return code

    def value(self, scope, type_):
        weights = {self.variable: 10, self.literal: 2, self.part: 6}
        if scope.depth > 0:
            weights |= {self.number: 8, self.choice: 1, self.after_effects: 1, self.local: 1}
            weights |= {self.tabulated: 1, self.folded: 1, self.call: 3}
        if scope.depth > 0 and not scope.in_kernel:
            weights |= {self.array: 5, self.mapped: 3}
        return self.first_of(weights, scope.inner(), type_)

    def variable(self, scope, type_):
        return (variable := self.pick(scope.of_type(type_))) and variable.read

    def literal(self, scope, type_):
        if type_ == INT:
            return constant(number := self.random.randrange(100), number)
        if type_ == CHAR:
            return constant(repr(letter := self.pick("pqrs")), letter)
        if type_ == STRING and (number := self.chance(0.3) and self.variable(scope, INT)):
            return strict("toString({})", lambda x: tuple(str(x)), number)
        if type_ == STRING:
            word = self.pick(["a", "bc", "def", "ghi"])
            return constant(f'"{word}"', tuple(word))
        if type_ == CLOSURE and self.chance(0.2):
            operands = self.value(scope, INTS), self.value(scope, INT)
            return strict(
                "lookUp({}, {})", lambda xs, k: lambda x: wrapped(len(xs) * x + k), *operands
            )
        if type_ == CLOSURE:
            return self.function(scope.for_closure(), [INT], INT, effects=0.7)
        if type_ == "[Tree]" and scope.depth < 0 and self.chance(0.7):
            return constant("noTrees()", ())
        if type_ in RECORDS:
            opening, types, closing = f"{type_}(", RECORDS[type_].values(), ")"
        else:
            opening, types, closing = "[", [element_of(type_)] * self.pick([1, 2, 3, 3]), "]"
        template = opening + ", ".join(["{}"] * len(types)) + closing
        return strict(template, lambda *xs: xs, *(self.value(scope.inner(), t) for t in types))

    def function(self, scope, types, result, effects=0.3):
        parameters = [self.fresh(type_) for type_ in types]
        scope = scope.inner(*parameters)
        before = self.statements(scope, 2) if self.chance(effects) else []
        return lambda_(parameters, result, sequence(*before, self.value(scope, result)))

    def index(self, scope, array):
        """Into `array`, which is computed again and so must have no effect."""
        wrap = "wrap({}, length({}))"
        return self.unwrapped(scope) or strict(
            wrap, position, self.value(scope.inner(), INT), array
        )

    def unwrapped(self, scope):
        """An index that follows a loop's counter or a thread's number, wherever that leads."""
        counter = self.pick([v for v in scope.variables if v.type == "Int64"])
        if not (counter and scope.eager and self.chance(0.6)):
            return None
        slope, start = self.pick([(1, -1), (1, -1), (1, 0), (-1, 3), (2, -2), (0, 1)])
        factor = self.chance(0.3) and self.variable(scope, INT)
        stride = (
            strict("({} % 2)", lambda x: int(fmod(x, 2)), factor)
            if factor
            else constant(slope, slope)
        )
        text = f"{counter.name} * {stride} + {start}"
        return Code(text, lambda f: Unwrapped(counter.read(f) * stride(f) + start, text, f.run))

    def get(self, scope, array):
        return strict("get({}, {})", element_at, array, self.index(scope, array))

    def part(self, scope, type_):
        holders = [v for v in scope.variables if type_ in parts_of(v.type)[1:]]
        if not holders or scope.depth < -2:
            return None
        holder = self.pick(holders)
        code, outer = holder.read, holder.type
        while outer != type_:
            if element_of(outer):
                code, outer = self.element(scope, code, outer), element_of(outer)
            else:
                fields = enumerate(RECORDS[outer].items())
                number, (name, outer) = next(f for f in fields if type_ in parts_of(f[1][1]))
                code = strict(f"{{}}.{name}", operator.itemgetter(number), code)
        return code

    def element(self, scope, array, type_):
        if array.text.isalnum():
            return self.get(scope, array)
        held = self.fresh(type_)
        return strict("({})", lambda x: x, let(held, array, sequence(self.get(scope, held.read))))

    def number(self, scope, type_):
        if type_ != INT:
            return None
        array = self.pick([v for v in scope.variables if element_of(v.type)])
        closures = any(holds_closure(v.type) for v in scope.variables)
        if closures and self.chance(0.6):
            callee = self.variable(scope, CLOSURE) or self.part(scope, CLOSURE)
            return callee and strict("{}({})", lambda g, x: g(x), callee, self.value(scope, INT))
        if array and self.chance(0.2):
            return strict("toInt(length({}))", len, array.read)
        name, operands = self.pick(list(_OPERATORS)), [self.value(scope, INT) for _ in range(2)]
        return strict(f"({{}} {name} {{}})", lambda *xs: wrapped(_OPERATORS[name](*xs)), *operands)

    def condition(self, scope):
        type_ = self.pick(self.types)
        if self.chance(0.2) and not (holds_closure(type_) or scope.in_kernel):
            operands = [self.value(scope.inner().inner(), type_) for _ in range(2)]
            return strict("({} == {})", operator.eq, *operands)
        return strict("even({})", lambda x: x % 2 == 0, self.value(scope.inner(), INT))

    def choice(self, scope, type_):
        test, yes, no = self.condition(scope), self.value(scope, type_), self.value(scope, type_)
        text = f"(if {test} {{ {yes} }} else {{ {no} }})"
        return Code(text, lambda f: yes(f) if test(f) else no(f))

    def after_effects(self, scope, type_):
        """A value that was taken before some statements ran."""
        held = self.fresh(type_)
        body = sequence(*self.statements(scope.inner(held), 2), held.read)
        return strict("({})", lambda x: x, let(held, self.value(scope, type_), body))

    def local(self, scope, type_):
        """A value that has a variable of its own, which a closure takes along."""
        own = self.fresh(self.pick([INT, INTS]) if holds_closure(type_) else type_, mutable=True)
        inner = scope.inner(own)
        last = self.literal(inner, type_) if holds_closure(type_) else own.read
        start = self.value(scope, own.type)
        body = sequence(*self.statements(inner, 2), last)
        return strict("({})", lambda x: x, let(own, start, body))

    def array(self, scope, type_):
        if not (element := element_of(type_)):
            return None
        array = self.value(scope, type_)
        match self.random.randrange(6):
            case 0:
                return strict("tail({})", lambda xs: xs[1:], array)
            case 1:
                return strict("init({})", lambda xs: xs[:-1], array)
            case 2:
                return strict("({} ++ {})", operator.add, array, self.value(scope, type_))
            case 3 if type_ == STRING:
                other = self.pick(self.types)
                value = self.value(scope, other)
                return strict("toString({})", lambda x: tuple(shown(x, other)), value)
        return strict("append({}, {})", lambda xs, x: (*xs, x), array, self.value(scope, element))

    def source(self, scope):
        """An array to traverse, and the type of its elements."""
        types = [v.type for v in scope.variables] if scope.in_kernel else self.types
        type_ = self.pick([t for t in types if element_of(t) and self.fits(scope, t)]) or INTS
        return self.value(scope, type_), element_of(type_)

    def fits(self, scope, type_):
        return not (scope.in_kernel and ("Tree" in type_ or holds_closure(type_)))

    def tabulated(self, scope, type_):
        if not (result := element_of(type_)):
            return None
        last, f = self.random.randrange(5), self.function(scope.lazily(), ["Int64"], result)
        return strict(f"list(0, {last}, {{}})", lambda g: _tabulate(g, last), f)

    def mapped(self, scope, type_):
        if not (result := element_of(type_)):
            return None
        last, scope = self.random.randrange(4), scope.lazily()
        match self.random.randrange(1, 7):
            case 1 if result in (INT, "Pair", INTS, STRING):
                f = self.function(scope.for_kernel(), ["Int64"], result)
                return strict(f"gpu({last + 1}).each({{}})", lambda g: _tabulate(g, last), f)
            case 2:
                (xs, x), (ys, y) = self.source(scope), self.source(scope)
                f = self.function(scope, [x, y], result)
                return strict("zipWith({}, {}, {})", lambda a, b, g: (*map(g, a, b),), xs, ys, f)
            case 3:
                xs, f = self.value(scope, type_), self.function(scope, [result] * 2, result)
                return strict("scan({}, {})", lambda a, g: tuple(accumulate(a, g)), xs, f)
            case 4:
                inner = scope.inner(x := self.fresh(result))
                body = sequence(*self.statements(inner, self.pick([0, 1])), self.condition(inner))
                xs, f = self.value(scope, type_), lambda_([x], "Bool", body)
                return strict("filter({}, {})", lambda a, g: tuple(filter(g, a)), xs, f)
        xs, x = self.source(scope)
        f = self.function(scope, [x], result)
        return strict("map({}, {})", lambda a, g: tuple(map(g, a)), xs, f)

    def folded(self, scope, type_):
        (xs, x), start = self.source(scope), self.value(scope, type_)
        f = self.function(scope.lazily(), [type_, x], type_)
        return strict("reduce({}, {}, {})", lambda a, s, g: reduce(g, a, s), xs, start, f)


def _tabulate(function, last):
    return tuple(map(function, range(last + 1)))
