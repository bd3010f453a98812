"""IR as lines of text in which values and blocks have no names yet."""

from collections.abc import Iterable
from io import StringIO
from operator import is_
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects.locations import position_of
from gpuopt.dialects.upstream.printer import UpstreamPrinter
from gpuopt.targets.line_tables import Origins

Named = SSAValue | Block


class Template(NamedTuple):
    indent: int
    text: str
    """For `str.format`, with a field for each of `named`."""
    named: tuple[Named, ...]
    starts_op: bool
    origins: Origins
    """Of the op that it starts."""


class _Printed(NamedTuple):
    state: tuple[object, ...]
    text: str
    named: list[Named]


class Templates:
    """Prints a module again and again. Most ops outlive a pass, and those are printed only once."""

    def __init__(self) -> None:
        self._printed: dict[Operation, _Printed] = {}

    def of(self, module: Operation) -> list[Template]:
        try:
            printer = _TemplatePrinter(self._printed)
            printer.print_op(module)
            self._printed = printer.printed
        except Exception:
            # A custom syntax relies on a valid op, and a faulty pass is when one most wants to see.
            printer = _TemplatePrinter({}, generic=True)
            printer.print_op(module)
        printer.lines.end_line()
        return printer.lines.finished


class _Lines(StringIO):
    """The stream that the printer writes to."""

    def __init__(self) -> None:
        super().__init__()
        self.finished: list[Template] = []
        self.parts: list[str] = []
        self.named: list[Named] = []
        self.op: Operation | None = None

    def write(self, text: str, /) -> int:
        rest = text.replace("{", "{{").replace("}", "}}")
        while "\n" in rest:
            first, rest = rest.split("\n", 1)
            self.parts.append(first)
            self.end_line()
        self.parts.append(rest)
        return len(text)

    def add(self, text: str, named: Iterable[Named]) -> None:
        self.parts.append(text)
        self.named += named

    def end_line(self) -> None:
        whole, op = "".join(self.parts), self.op
        text, position = whole.lstrip(" "), None if op is None else position_of(op)
        origins = (position,) if position else ()
        line = Template(len(whole) - len(text), text, tuple(self.named), op is not None, origins)
        self.finished.append(line)
        self.parts, self.named, self.op = [], [], None


class _TemplatePrinter(UpstreamPrinter):
    def __init__(self, earlier: dict[Operation, _Printed], *, generic: bool = False) -> None:
        self.lines = _Lines()
        super().__init__(self.lines, print_generic_format=generic)
        self._earlier = earlier
        self.printed: dict[Operation, _Printed] = {}

    def print_ssa_value(self, value: SSAValue) -> str:
        self.lines.add("%{}", [value])
        return value.name_hint or ""

    def print_block_name(self, block: Block) -> str:
        if block.prev_block is None:
            self.print_string("^bb0")
        else:
            self.lines.add("^{}", [block])
        return block.name_hint or ""

    def print_op(self, op: Operation) -> None:
        lines = self.lines
        lines.op = lines.op or op
        if op.regions:
            super().print_op(op)
            return
        state, earlier = _state(op), self._earlier.get(op)
        if earlier and len(state) == len(earlier.state) and all(map(is_, state, earlier.state)):
            lines.add(earlier.text, earlier.named)
            self.printed[op] = earlier
            return
        row, parts, named = len(lines.finished), len(lines.parts), len(lines.named)
        super().print_op(op)
        if row == len(lines.finished):
            self.printed[op] = _Printed(state, "".join(lines.parts[parts:]), lines.named[named:])


def _state(op: Operation) -> tuple[object, ...]:
    """All that decides how an op without regions prints. Attributes and types are immutable."""
    values = *op.operands, *op.results
    types = [value.type for value in values]
    keys = *op.attributes, *op.properties
    return *values, *types, *op.successors, *keys, *op.attributes.values(), *op.properties.values()
