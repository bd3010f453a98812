"""Types are their own FuGL text. Arrays and records are tuples, and closures are Python's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

INT, CHAR, CLOSURE, STRING, INTS = "Int", "Char", "(Int -> Int)", "[Char]", "[Int]"
RECORDS = {
    "Pair": {"a": INT, "b": INT},
    "Bag": {"count": INT, "items": INTS},
    "Tree": {"label": INT, "children": "[Tree]"},
}
ARRAYS = [INTS, "[Pair]", "[[Int]]", STRING, "[[Char]]", f"[{CLOSURE}]", "[Bag]", "[Tree]"]
RARE = ["[[[Int]]]", "[[Pair]]", f"[[{CLOSURE}]]", "Bag", "Tree", "Pair", CLOSURE]

_MOST_STEPS = 3000
_LONGEST_ARRAY = 60


class Unfit(Exception):
    """The program would fault, or take too long."""


def element_of(type_):
    return type_[1:-1] if type_.startswith("[") else None


def parts_of(type_):
    """The type, and those of all that it holds."""
    found = [type_]
    for outer in found:
        inner = [element_of(outer)] if element_of(outer) else RECORDS.get(outer, {}).values()
        found += [part for part in dict.fromkeys(inner) if part not in found]
    return found


def wrapped(number):
    return (number + 2**31) % 2**32 - 2**31


def position(number, array):
    if not array:
        raise Unfit
    return (number & 255) % len(array)


def element_at(array, at):
    if at >= len(array):
        raise Unfit
    return array[at]


def changed(array, path, change):
    if not path:
        return change(array)
    at, *rest = path
    return (*array[:at], changed(element_at(array, at), rest, change), *array[at + 1 :])


def shown(value, type_):
    if type_ == STRING:
        return "".join(value)
    if element := element_of(type_):
        return f"[{', '.join(shown(x, element) for x in value)}]"
    if type_ in RECORDS:
        return f"{type_}({', '.join(map(shown, value, RECORDS[type_].values()))})"
    return "<function>" if type_ == CLOSURE else str(value)


@dataclass
class Cell:
    value: Any


@dataclass
class Run:
    lines: list[str] = field(default_factory=list)
    steps: int = 0


@dataclass(frozen=True)
class Frame:
    run: Run
    cells: dict[str, Cell] = field(default_factory=dict)

    def bind(self, **cells):
        return Frame(self.run, self.cells | cells)


class Code(NamedTuple):
    text: str
    meaning: Callable[[Frame], Any]

    def __str__(self):
        return self.text

    def __call__(self, frame):
        frame.run.steps += 1
        value = self.meaning(frame)
        frame.run.steps += _weight(value) // 16
        if frame.run.steps > _MOST_STEPS or (type(value) is tuple and len(value) > _LONGEST_ARRAY):
            raise Unfit
        return value


def _weight(value):
    return 1 + sum(map(_weight, value)) if type(value) is tuple else 1


def strict(template, function, *operands):
    """Code that computes its operands from left to right, and then `function` of them."""
    return Code(template.format(*operands), lambda f: function(*[x(f) for x in operands]))


def lines(*parts):
    inside = "\n".join(map(str, parts)).replace("\n", "\n  ")
    return f"{{\n  {inside}\n}}" if len(parts) > 1 or "\n" in inside else f"{{ {inside} }}"


def sequence(*parts):
    return Code(lines(*parts), lambda f: [None, *(part(f) for part in parts)][-1])


class Variable(NamedTuple):
    name: str
    type: str
    mutable: bool = False
    is_parameter: bool = False

    def __str__(self):
        return f"{'mutable ' * self.mutable}{self.type} {self.name}"

    @property
    def read(self):
        text = f"toInt({self.name})" if self.type == "Int64" else self.name
        return Code(text, lambda f: f.cells[self.name].value)


def let(variable, value, body):
    return Code(
        f"let {variable} = {value} {body}",
        lambda f: body(f.bind(**{variable.name: Cell(value(f))})),
    )


def lambda_(parameters, result, body):
    def closure(frame):
        names = [parameter.name for parameter in parameters]
        return lambda *given: body(frame.bind(**dict(zip(names, map(Cell, given), strict=True))))

    return Code(f"func ({', '.join(map(str, parameters))} -> {result}) {body}", closure)


@dataclass(frozen=True)
class Scope:
    variables: tuple[Variable, ...] = ()
    depth: int = 4
    """How much deeper code may nest."""
    in_kernel: bool = False

    def inner(self, *variables):
        return replace(self, variables=self.variables + variables, depth=self.depth - 1)

    def of_type(self, type_):
        return [v for v in self.variables if v.type.replace("Int64", INT) == type_]

    def for_closure(self):
        """A closure that could be stored in a variable that it captures would never be freed."""
        kept = (v for v in self.variables if not (v.mutable and CLOSURE in v.type))
        return replace(self, variables=tuple(kept))

    def for_kernel(self, written=None):
        """Without what could race: closures, `written`, and parameters that may be aliases."""
        kept = (
            v._replace(mutable=False)
            for v in self.variables
            if v != written and CLOSURE not in v.type and not (v.mutable and v.is_parameter)
        )
        return Scope(tuple(kept), 3, in_kernel=True)
