"""Code that launches kernels, and works on `gpu` arrays."""

from dataclasses import replace
from functools import reduce
from itertools import accumulate

from .expressions import constant
from .model import INT, INTS, Code, element_of, lambda_, leaf_of, let, sequence, strict
from .statements import VOID, Statements, assign, change

_FLAT = (INTS, "[Pair]")


class Devices(Statements):
    def device_work(self, scope):
        weights = {self.renewal: 2, self.scatter: 2, self.upload: 2}
        if scope.on_device:
            weights |= {self.transformation: 6, self.download: 3, self.total: 2}
        return self.first_of(weights, scope)

    def renewal(self, scope):
        """Each thread replaces its own element."""
        if not (variable := self.pick(scope.on_device) or self.target(scope, _FLAT.__contains__)):
            return None
        element = element_of(variable.type)
        f = self.function(scope.for_kernel(variable), ["Int64", element], element, effects=0.6)

        def meaning(frame):
            cell, thread = frame.cells[variable.name], f(frame)
            cell.value = tuple(thread(*pair) for pair in enumerate(cell.value))

        return Code(f"gpu(length({variable.name})).renew({variable.name}, {f})", meaning)

    def scatter(self, scope):
        """Each thread replaces its own row, or a part of it."""
        variable = self.target(scope, lambda t: element_of(t) and leaf_of(t) in (INT, "Pair"))
        if not variable:
            return None
        inner = scope.for_kernel(variable).inner(i := self.fresh("Int64"))
        own = Code(i.name, i.read.meaning)
        length = variable.type.count("[") if self.chance(0.7) else 1
        path, type_ = self.path(inner, variable, length, [own])
        body = sequence(
            *self.statements(inner, 1), change(variable, path, self.value(inner, type_))
        )
        operands = variable.read, lambda_([i], VOID, body)
        return strict(
            "gpu(length({}) - 1).for({})", lambda a, g: [*map(g, range(len(a)))], *operands
        )

    def upload(self, scope):
        type_ = self.pick([t for t in self.types if t in _FLAT]) or INTS
        variable = self.fresh(type_, mutable=True)._replace(on_device=True)
        inner = replace(scope.inner(), on_device=(*scope.on_device, variable))
        body = [self.device_work(inner), *self.statements(inner, 2), self.download(inner)]
        return let(variable, self.value(scope.inner(), type_), sequence(*body))

    def download(self, scope):
        source = self.pick(scope.on_device)
        return self.watched(scope.inner(), self.fresh(source.type, self.chance(0.5)), source.read)

    def total(self, scope):
        if not (variable := self.target(scope, INT.__eq__)):
            return None
        source, inner = self.pick(scope.on_device), scope.for_kernel().lazily()
        numbers = self.function(inner, [element_of(source.type)], INT)
        mapped = strict("map({}, {})", lambda a, g: tuple(map(g, a)), source.read, numbers)
        f = self.operator_on(inner, INT)
        folded = strict(
            "reduce({}, {}, {})", lambda a, s, g: reduce(g, a, s), mapped, variable.read, f
        )
        return assign(variable, folded)

    def operator_on(self, scope, type_):
        if type_ == INT and self.chance(0.7):
            return constant(*self.pick([("max", max), ("min", min)]))
        return self.function(scope, [type_, type_], type_)

    def transformation(self, scope):
        target, inner = self.pick(scope.on_device), scope.for_kernel().lazily()
        xs, ys = (
            self.pick([v for v in scope.on_device if v.type == target.type]).read for _ in "xy"
        )
        element = element_of(target.type)
        match self.random.randrange(6):
            case 0:
                f = self.function(inner, [element], element)
                value = strict("map({}, {})", lambda a, g: tuple(map(g, a)), xs, f)
            case 1:
                f = self.function(inner, [element] * 2, element)
                value = strict("zipWith({}, {}, {})", lambda a, b, g: (*map(g, a, b),), xs, ys, f)
            case 2:
                f = self.operator_on(inner, element)
                value = strict("scan({}, {})", lambda a, g: tuple(accumulate(a, g)), xs, f)
            case 3:
                x = self.fresh(element)
                f = lambda_([x], "Bool", sequence(self.condition(inner.inner(x))))
                value = strict("filter({}, {})", lambda a, g: tuple(filter(g, a)), xs, f)
            case 4:
                value = strict("tail({}) ++ {}", lambda a, b: a[1:] + b, xs, ys)
            case _:
                value = self.value(scope.inner(), target.type)
        return assign(target, value)
