"""Random wavefronts in CLOP. They are drawn freely, and kept if the model finds no race."""

import operator
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from . import waves

MARGIN = 5
"""The ranges keep this far from the edges, if the fragment does not guard its accesses."""
OPERATORS = {"+": operator.add, "-": operator.sub, "^": operator.xor}
ELEMENTS = [np.int32] * 5 + [np.uint8, np.int16, np.int64, np.float64]
LAYOUTS = [np.copy] * 4 + [np.asfortranarray, lambda array: array[::-1].copy()[::-1]]


class Code(NamedTuple):
    text: str
    run: Callable


def name_of(name):
    return Code(name, lambda wave: wave.spread(wave.names[name]))


def number(value):
    return Code(str(value), lambda wave: wave.spread(value))


def applied(form, function, *operands):
    text = form.format(*(operand.text for operand in operands))
    return Code(text, lambda wave: function(*(operand.run(wave) for operand in operands)))


def shifted(x, by):
    return applied(f"({{}} {by:+})", lambda value: value + by, x) if by else x


def chosen(condition, then, otherwise):
    def run(wave):
        holds = condition.run(wave)
        return np.where(holds, wave.where(holds, then.run), wave.where(~holds, otherwise.run))

    return Code(f"({condition.text} ? {then.text} : {otherwise.text})", run)


def sequence(statements):
    text = "\n".join(statement.text for statement in statements)
    return Code(text, lambda wave: [statement.run(wave) for statement in statements])


R, C, H, W = map(name_of, "rchw")


class Writer:
    def __init__(self, random):
        self.random = random
        self.pattern = random.choice(["Antidiagonal", "Horizontal"])
        self.is_flat, self.is_guarded = random.random() < 0.25, random.random() < 0.3
        self.wildness = random.choice([0, 0, 0.15])
        """How often an access has a form that may prevent tiling."""
        self.homes = {name: self.home() for name in "FG"[: random.choice([1, 1, 2])]}
        """Where a point writes each array, from its own row and column."""
        self.locals = []

    def home(self):
        if self.is_guarded or self.random.random() < 0.7:
            return 0, 0
        return self.random.randint(-1, 1), self.random.randint(-1, 1)

    def is_wild(self):
        return self.random.random() < self.wildness

    def neighbour(self):
        random = self.random
        reach, sign = random.choice([1, 1, 1, 2, 4]), random.choice([-1, -1, -1, 1])
        if self.is_wild():
            return random.randint(-reach, reach), random.randint(-reach, reach)
        if self.pattern == "Horizontal":
            return sign * random.randint(1, reach), random.randint(-reach, reach)
        return sign * random.randint(0, reach), sign * random.randint(0, reach)

    def indices(self, row, column):
        if self.is_flat:
            return [applied("{} * {} + {}", lambda r, w, c: r * w + c, row, W, column)]
        return [row, column]

    def load(self, name, indices):
        text = f"(int){name}[{', '.join(index.text for index in indices)}]"
        return Code(text, lambda wave: wave.load(name, [index.run(wave) for index in indices]))

    def element(self, name):
        steps = map(operator.add, self.homes.get(name, (0, 0)), self.neighbour())
        row, column = map(shifted, (R, C), steps)
        if self.is_wild():
            column = applied("({} & 127) % {}", lambda x, w: (x & 127) % w, self.border(), W)
        if not self.is_guarded:
            return self.load(name, self.indices(row, column))
        inside = self.within(row, H)
        if self.pattern == "Horizontal" and self.random.random() < 0.5:
            column = applied("min(max({}, 0), {} - 1)", lambda x, w: x.clip(0, w - 1), column, W)
        elif not self.is_wild():
            inside = applied("{} && {}", operator.and_, inside, self.within(column, W))
        return chosen(inside, self.load(name, self.indices(row, column)), self.border())

    def within(self, x, end):
        return applied("{0} >= 0 && {0} < {1}", lambda x, end: (x >= 0) & (x < end), x, end)

    def border(self):
        return self.random.choice([self.load("left", [R]), self.load("top", [C]), number(7)])

    def leaf(self):
        random = self.random
        if random.random() < 0.6:
            return self.element(random.choice(list(self.homes)))
        return random.choice([self.element("S"), self.border(), R, C, *self.locals * 2])

    def condition(self):
        if self.random.random() < 0.5:
            return applied("{} < {}", operator.lt, self.leaf(), self.leaf())
        return applied("({} & 3) != 0", lambda x: x & 3 != 0, self.leaf())

    def expression(self, depth):
        if depth == 0:
            return self.leaf()
        x, y = self.expression(depth - 1), self.expression(self.random.randrange(depth))
        match self.random.choice([*OPERATORS, "scale", "scale", "max", "min", "?", "table"]):
            case "scale":
                return applied("({} * 3 + {})", lambda x, y: x * 3 + y, x, y)
            case "max":
                return applied("max({}, {})", np.maximum, x, y)
            case "min":
                return applied("min({}, {})", np.minimum, x, y)
            case "?":
                return chosen(self.condition(), x, y)
            case "table":
                entry = self.load("table", [applied("{} & 7", lambda x: x & 7, x)])
                return applied("({} + {})", operator.add, entry, y)
            case symbol:
                return applied(f"({{}} {symbol} {{}})", OPERATORS[symbol], x, y)

    def declaration(self):
        name, value = f"x{len(self.locals)}", self.expression(1)
        self.locals.append(name_of(name))
        text = f"int {name} = {value.text};"
        return Code(text, lambda wave: wave.names.update({name: value.run(wave)}))

    def store(self, name):
        """Mixing in the input keeps a minimum or a maximum from settling, which hides errors."""
        random = self.random
        indices = self.indices(*map(shifted, (R, C), self.homes[name]))
        if self.is_wild():
            name, indices = random.choice([("left", [R]), ("top", [C])])
        mixed = self.expression(random.choice([1, 2, 2])), self.load("S", self.indices(R, C))
        value = applied("{} + {}", operator.add, *mixed)
        store = Code(
            f"{name}[{', '.join(index.text for index in indices)}] = {value.text};",
            lambda wave: wave.store(name, [index.run(wave) for index in indices], value.run(wave)),
        )
        if random.random() < 0.8:
            return store
        condition = self.condition()
        text = f"if ({condition.text}) {store.text}"
        return Code(text, lambda wave: wave.where(condition.run(wave), store.run))

    def body(self):
        random = self.random
        statements = [self.declaration() for _ in range(random.choice([0, 0, 1, 2]))]
        names = [*self.homes, *random.choices(list(self.homes), k=random.choice([0, 0, 0, 1]))]
        return sequence(statements + [self.store(name) for name in names])


class Fragment(NamedTuple):
    text: str
    cases: list[tuple[dict, dict]]
    """The variables, before the run and after it."""


def _variables(random, kinds, h, w):
    numbers = np.random.default_rng(random.getrandbits(32))
    shapes = dict.fromkeys("FGS", (h, w)) | {"left": h, "top": w, "table": 8}
    arrays = {name: numbers.integers(-99, 99, shape, np.int32) for name, shape in shapes.items()}
    for name, (element, layout) in kinds.items():
        arrays[name] = layout(arrays[name].astype(element))
    return arrays | {"h": h, "w": w}


def _draw(random):
    writer = Writer(random)
    body, edge = writer.body(), 0 if writer.is_guarded else MARGIN
    ranges = f"r : {edge} .. h - {edge}, c : {edge} .. w - {edge}"
    tile = random.choice([1, 3, 8, 16, 40]), random.choice([1, 4, 7, 32, 100])
    hint = f"apply(rectangular_tiling{tile})" if random.random() < 0.4 else ""
    kinds = {name: (random.choice(ELEMENTS), random.choice(LAYOUTS)) for name in "FGS"}
    cases = []
    for most_rows, most_columns in (4, 4), (40, 40), (300, 100), (140, 1200):
        h, w = (2 * edge + random.randint(most // 4, most) for most in (most_rows, most_columns))
        before = _variables(random, kinds, h, w)
        after = {k: np.array(x) if isinstance(x, np.ndarray) else x for k, x in before.items()}
        waves.run(writer.pattern, range(edge, h - edge), range(edge, w - edge), body.run, after)
        cases.append((before, after))
    return Fragment(f"{writer.pattern} NDRange({ranges}) {{\n{body.text}\n}} {hint}", cases)


def generate(seed):
    random = Random(seed)
    while True:
        try:
            return _draw(random)
        except waves.Invalid:
            continue
