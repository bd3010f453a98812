"""Initialiser lists, whose inner braces may be left out and whose items may say where they go."""

from dataclasses import dataclass, replace

from gpuopt.frontends.opencl import core, syntax
from gpuopt.frontends.opencl.checker.conversions import assigned, is_integer
from gpuopt.frontends.opencl.checker.expressions import ExpressionChecker, characters
from gpuopt.frontends.opencl.checker.members import path_to
from gpuopt.frontends.opencl.checker.specifiers import require_complete
from gpuopt.frontends.opencl.types import Array, Record, Type, Vector
from gpuopt.support.errors import CompileError


@dataclass
class _Cursor:
    """The part of an array or a struct that the next item goes to."""

    type: Array | Record
    start: int
    number: int = 0

    @property
    def is_done(self) -> bool:
        count = self.type.length if isinstance(self.type, Array) else len(self.type.fields)
        return count is not None and self.number >= count

    @property
    def part(self) -> tuple[Type, int]:
        if isinstance(self.type, Array):
            return self.type.element, self.start + self.number * self.type.element.size
        field = self.type.fields[self.number]
        return field.type, self.start + field.offset

    def advance(self) -> None:
        if isinstance(self.type, Record) and self.type.is_union:
            self.number = len(self.type.fields)
        else:
            self.number += 1


class InitializerChecker(ExpressionChecker):
    def initializer(self, node: syntax.Node, type_: Type) -> core.Expression:
        """A value of the type. That of an array with an open length has a length."""
        if isinstance(node, syntax.String) and _holds_text(type_):
            assert isinstance(type_, Array)
            text = characters(node)
            if len(text.parts) > (type_.length or text.type.size):
                raise CompileError(f"this string does not fit in '{type_}'", node.position)
            return replace(text, type=Array(type_.element, type_.length or text.type.size))
        if not isinstance(node, syntax.Braces):
            if isinstance(type_, Array):
                raise CompileError("an array is initialised by a list in braces", node.position)
            return assigned(self.value(node), type_)
        items = node.items
        if not isinstance(type_, Array):
            require_complete(type_, "what is initialised", node.position)
        if len(items) == 1 and isinstance(items[0], syntax.String) and _holds_text(type_):
            return self.initializer(items[0], type_)
        if isinstance(type_, Array | Record):
            return self._aggregate(node, type_)
        if not items or (len(items) == 1 and _is_zero(items[0])):
            return core.Aggregate(node.position, type_, [])
        if isinstance(type_, Vector):
            values = list(map(self.value, items))
            if len(values) == 1 and not isinstance(values[0].type, Vector):
                message = f"'{type_}' needs {type_.width} components, not 1"
                raise CompileError(message, node.position)
            return self.vector(type_, values, node.position)
        if len(items) > 1:
            raise CompileError(f"there are too many values for '{type_}'", items[1].position)
        return self.initializer(items[0], type_)

    def _aggregate(self, node: syntax.Braces, type_: Array | Record) -> core.Aggregate:
        at = node.position
        parts: list[tuple[int, core.Expression]] = []
        cursors, count, end = [_Cursor(type_, 0)], 0, 0
        members: dict[tuple[Type, int], int] = {}
        for item in node.items:
            if isinstance(item, syntax.Designated):
                cursors, item = self._designated(item, type_), item.value
            while cursors[-1].is_done:
                cursors.pop()
                if not cursors:
                    raise CompileError(f"there are too many values for '{type_}'", item.position)
                cursors[-1].advance()
            value = self._item(item, cursors)
            start = cursors[-1].part[1]
            covered = range(start, start + value.type.size)
            union = _switched_union(cursors, members)
            if union or (start < end and isinstance(value, core.Aggregate)):  # Zeros override too.
                earlier = core.Aggregate(at, type_, parts).flattened()
                parts = [part for part in earlier if part[0] not in (union or covered)]
            parts.append((start, value))
            end = max(end, covered.stop)
            count = max(count, cursors[0].number + 1)
            cursors[-1].advance()
        if isinstance(type_, Array) and type_.length is None:
            type_ = Array(type_.element, count)
            require_complete(type_, "what is initialised", at)
        return core.Aggregate(at, type_, parts)

    def _item(self, item: syntax.Node, cursors: list[_Cursor]) -> core.Expression:
        """Goes down to the first part that the item can initialise whole."""
        value = None if isinstance(item, syntax.Braces) else self.value(item)
        while True:
            type_, start = cursors[-1].part
            if value is None or (isinstance(item, syntax.String) and _holds_text(type_)):
                return self.initializer(item, type_)
            if not isinstance(type_, Array | Record) or value.type == type_:
                return assigned(value, type_)
            cursors.append(_Cursor(type_, start))

    def _designated(self, item: syntax.Designated, whole: Type) -> list[_Cursor]:
        cursors: list[_Cursor] = []
        for step in item.path:
            type_, start = cursors[-1].part if cursors else (whole, 0)
            if isinstance(step, str) and isinstance(type_, Record):
                for field in path_to(type_, step, item.position):
                    assert isinstance(type_, Record)
                    cursors.append(_Cursor(type_, start, type_.fields.index(field)))
                    type_, start = cursors[-1].part
            elif isinstance(step, syntax.Node) and isinstance(type_, Array):
                cursors.append(_Cursor(type_, start, self.integer_constant(step, "this index")))
                if cursors[-1].number < 0 or cursors[-1].is_done:
                    raise CompileError(f"this index is out of range for '{type_}'", step.position)
            else:
                parts = "fields" if isinstance(step, str) else "elements"
                raise CompileError(f"'{type_}' has no {parts}", item.position)
        return cursors


def _switched_union(cursors: list[_Cursor], members: dict[tuple[Type, int], int]) -> range | None:
    """The bytes of the outermost union that had another member. `members` has each one's last."""
    found = None
    for cursor in reversed(cursors):
        if isinstance(cursor.type, Record) and cursor.type.is_union:
            if members.get(key := (cursor.type, cursor.start), cursor.number) != cursor.number:
                found = range(cursor.start, cursor.start + cursor.type.size)
            members[key] = cursor.number
    return found


def _holds_text(type_: Type) -> bool:
    return isinstance(type_, Array) and is_integer(type_.element) and type_.element.bits == 8


def _is_zero(node: syntax.Node) -> bool:
    return isinstance(node, syntax.Literal) and node.value == 0
