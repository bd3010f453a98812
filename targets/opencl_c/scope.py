"""The lines of one function, and what each value is called in them.

A value that is used once waits as an expression, to be written where it is used. Any statement may
change what such an expression reads, so those that still wait then get variables first.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from gpuopt.dialects import opencl, place
from gpuopt.dialects.place import CONSTANT_SPACE, WORKGROUP_SPACE
from gpuopt.support.source import Position
from gpuopt.targets.line_tables import Origins
from gpuopt.targets.opencl_c.syntax import Expression, bare, stored_name, type_name

_LONGEST_WAITING = 56
_SPACES: dict[Attribute, str] = {WORKGROUP_SPACE: "local", CONSTANT_SPACE: "constant"}


def address_space(memory: SSAValue) -> str:
    while isinstance(memory.owner, place.WindowOp):
        memory = memory.owner.source
    assert isinstance(memory.type, MemRefType)
    if memory.type.memory_space in _SPACES:
        return _SPACES[memory.type.memory_space]
    return "private" if isinstance(memory.owner, memref.AllocaOp) else "global"


def element_name(memory: SSAValue) -> str:
    """C lets memory be seen as another type only if that type is declared to alias any."""
    window, name = memory.owner, stored_name(place.element_of(memory))
    while isinstance(window, place.WindowOp):
        if place.element_of(window.source) != place.element_of(memory):
            return f"any_{name}"
        window = window.source.owner
    return name


def declaration(value: SSAValue, name: object) -> str:
    if isinstance(value.type, MemRefType):
        return f"{address_space(value)} {element_name(value)} *{name}"
    return f"{type_name(value.type)} {name}"


class Scope:
    def __init__(self, taken: Collection[str]):
        self.lines: list[str] = []
        self.origins: list[Origins] = []
        """Of each of the lines."""
        self.origin: Position | None = None
        """Of the op that is being printed."""
        self.known: dict[SSAValue, Expression] = {}
        self._waiting: dict[SSAValue, Expression] = {}
        self._origins: dict[SSAValue, Origins] = {}
        self._absorbed: list[Position] = []
        """The origins of the expressions that were taken for the next value or statement."""
        self._taken = taken
        self._counts: Counter[str] = Counter()
        self._depth = 1

    def fresh_name(self, hint: str | None) -> str:
        stem = opencl.stem(hint or "") or "v"
        while True:
            self._counts[stem] += 1
            if (name := f"{stem}_{self._counts[stem]}") not in self._taken:
                return name

    def name(self, value: SSAValue, hint: str | None = None) -> Expression:
        self.known[value] = Expression(self.fresh_name(value.name_hint or hint))
        return self.known[value]

    def take(self, value: SSAValue) -> Expression:
        if value in self._waiting:
            self._absorbed += self._origins[value]
        return self._waiting.pop(value, None) or self.known[value]

    def define(self, value: SSAValue, expression: Expression, *, repeatable: bool = False) -> None:
        """`repeatable` says that the expression is as good as a name."""
        user = value.get_user_of_unique_use()
        is_near = user is not None and user.parent is value.owner.parent
        self._origins[value] = self._claim_origins()
        if repeatable:
            self.known[value] = expression
        elif is_near and value.name_hint is None and len(expression.text) <= _LONGEST_WAITING:
            self._waiting[value] = expression
        else:
            self._bind(value, expression)

    def variable(self, value: SSAValue, initial: Expression | None = None) -> Expression:
        """Declare a variable for a value that statements will assign."""
        name = self.name(value)
        self.statement(declaration(value, name) + (f" = {bare(initial)};" if initial else ";"))
        return name

    def settle(self) -> None:
        for value, expression in self._waiting.items():
            self._bind(value, expression)
        self._waiting.clear()

    def statement(self, text: str) -> None:
        self.settle()
        self._write(text, self._claim_origins())

    def retract(self, text: str) -> bool:
        """Remove the last line if it is this one."""
        is_last = self.lines[-1:] == ["    " * self._depth + text]
        if is_last:
            self.lines.pop()
            self.origins.pop()
        return is_last

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        if head == "else":
            self.lines[-1] += " else {"
        else:
            self.statement(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self._write("}")

    def _bind(self, value: SSAValue, expression: Expression) -> None:
        text = f"{declaration(value, self.name(value))} = {expression};"
        self._write(text, self._origins[value])

    def _claim_origins(self) -> Origins:
        positions, self._absorbed = [self.origin, *self._absorbed], []
        return tuple(dict.fromkeys(filter(None, positions)))

    def _write(self, text: str, origins: Origins = ()) -> None:
        self.lines.append("    " * self._depth + text)
        self.origins.append(origins)
