"""Types are their own FuGL text. Arrays and records are tuples, and closures are Python's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

INT, CHAR, CLOSURE, STRING, INTS = "Int", "Char", "(Int -> Int)", "[Char]", "[Int]"
RECORDS = {
    "Pair": {"a": INT, "b": INT},
    "Bag": {"count": INT, "items": INTS},
    "Tree": {"label": INT, "children": "[Tree]"},
    "Tool": {"step": CLOSURE, "items": INTS},
}
ARRAYS = [INTS, "[Pair]", "[[Int]]", STRING, "[[Char]]", f"[{CLOSURE}]", "[Bag]", "[Tree]"]
RARE = ["[[[Int]]]", "[[Pair]]", f"[[{CLOSURE}]]", "[Tool]", *RECORDS, CLOSURE]

_MOST_STEPS = 3000
_LONGEST_ARRAY = 60


class Unfit(Exception):
    """The program would take too long, or fault where that need not be reported."""


def element_of(type_):
    return type_[1:-1] if type_.startswith("[") else None


def leaf_of(type_):
    return type_.strip("[]")


def parts_of(type_):
    """The type, and those of all that it holds."""
    found = [type_]
    for outer in found:
        inner = [element_of(outer)] if element_of(outer) else RECORDS.get(outer, {}).values()
        found += [part for part in dict.fromkeys(inner) if part not in found]
    return found


def holds_closure(type_):
    return CLOSURE in parts_of(type_)


def wrapped(number):
    return (number + 2**31) % 2**32 - 2**31


def position(number, array):
    if not array:
        raise Unfit
    return (number & 255) % len(array)


class Unwrapped(NamedTuple):
    """An index that may be out of range."""

    number: int
    text: str
    run: "Run"


def _checked(at, array):
    if isinstance(at, Unwrapped):
        if not 0 <= at.number < len(array):
            at.run.fault(Fault(at.text, at.number, len(array)))
            return position(0, array)
        return at.number
    if at >= len(array):
        raise Unfit
    return at


def element_at(array, at):
    return array[_checked(at, array)]


def changed(array, path, change):
    if not path:
        return change(array)
    at = _checked(path[0], array)
    return (*array[:at], changed(array[at], path[1:], change), *array[at + 1 :])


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


class Fault(NamedTuple):
    text: str
    index: int
    length: int


@dataclass
class Run:
    """It goes on after a fault, since any other before the next output may be reported instead."""

    lines: list[str] = field(default_factory=list)
    steps: int = 0
    faults: set[Fault] = field(default_factory=set)
    over: bool = False

    def fault(self, fault):
        if not self.over:
            self.faults.add(fault)

    def print(self, line):
        self.over = bool(self.faults)
        if not self.over:
            self.lines.append(line)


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
    on_device: bool = False

    def __str__(self):
        return f"{'mutable ' * self.mutable}{'gpu ' * self.on_device}{self.type} {self.name}"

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
    on_device: tuple[Variable, ...] = ()
    """The `gpu` arrays, which only kernels may index."""
    eager: bool = False
    """Whether the code runs even if its value is not used, so that a fault must be reported."""

    def inner(self, *variables):
        return replace(self, variables=self.variables + variables, depth=self.depth - 1)

    def lazily(self):
        return replace(self, eager=False)

    def of_type(self, type_):
        return [v for v in self.variables if v.type.replace("Int64", INT) == type_]

    def for_closure(self):
        """A closure that could be stored in a variable that it captures would never be freed."""
        kept = (v for v in self.variables if not (v.mutable and holds_closure(v.type)))
        return replace(self, variables=tuple(kept), eager=False)

    def for_kernel(self, written=None):
        """Without what could race: closures, `written`, and parameters that may be aliases."""
        kept = (
            v._replace(mutable=False)
            for v in self.variables + self.on_device
            if v != written and not holds_closure(v.type) and not (v.mutable and v.is_parameter)
        )
        return Scope(tuple(kept), 3, in_kernel=True, eager=self.eager)
