"""`print`, by one function for each type."""

from collections.abc import Sequence
from functools import partial

from gpuopt.dialects import ffi, text
from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i8, i64
from gpuopt.frontends.kit.printing import show_list, show_record
from gpuopt.frontends.polycute import types
from gpuopt.frontends.polycute.lowering.memory import Memory
from gpuopt.frontends.polycute.lowering.representation import is_set, split
from gpuopt.frontends.polycute.types import BOOL, NULL, STRING, Type


class Printer:
    def __init__(self, memory: Memory):
        self.b, self.memory, self.generated = memory.b, memory, memory.generated

    def line(self, items: Sequence[str | tuple[Type, Sequence[Value]]]) -> None:
        self.b.insert(text.BeginOp())
        words = [""]
        for number, item in enumerate(items):
            words.append(" " if number else "")
            if isinstance(item, str):
                words.append(item)
            else:
                self._put("".join(words))
                words = []
                self._show(*item)
        self._put("".join(words) + "\n")
        self.b.insert(text.EndOp())

    def _put(self, content: str) -> list[Value]:
        if content:
            self.generated.call("print<>", [self.b.string(content)], [], self.b.print, inline=False)
        return []

    def _show(self, type_: Type, values: Sequence[Value]) -> None:
        body = partial(self._parts, type_ := types.unlocked(type_))
        self.generated.call(f"print<{type_}>", values, [], body, inline=False)

    def _parts(self, type_: Type, *values: Value) -> None:
        b = self.b
        if isinstance(type_, types.Struct):
            parts = types.parts(type_)
            fields = zip(parts, split(values, parts), strict=True)
            show_record(self._put, type_.name, (partial(self._show, *field) for field in fields))
        elif isinstance(type_, types.Vector):
            show_element = partial(self._element, type_.element, values[0])
            show_list(b, self._put, self.memory.count(values[0]), show_element)
        elif type_ == NULL:
            self._put("null")
        elif type_ == BOOL:
            b.if_else(values[0], partial(self._put, "true"), partial(self._put, "false"))
        elif types.is_number(type_):
            b.print(b.format(values[0], unsigned=types.is_unsigned(type_)))
        else:
            with b.if_(is_set(b, values[0])):
                self._target(type_, values[0])
            with b.else_():
                self._put("null")

    def _element(self, type_: Type, vector: Value, at: Value) -> None:
        self._show(type_, self.memory.load(self.memory.element(type_, vector, at, private=True)))

    def _target(self, type_: Type, value: Value) -> None:
        b = self.b

        def byte(at: Value) -> Value:
            return b.emit(ffi.LoadOp(value.ssa, at.ssa, i8))

        if type_ in (STRING, types.Pointer(types.UINT8)):
            (end,) = b.repeat([b.index(0)], lambda at: [byte(at).ne(0), at + 1])
            with b.for_(0, end - 1) as at:
                b.print(b.array([byte(at)], i8))
        elif isinstance(type_, types.Pointer):
            self._show(types.UINT64, [value.to(i64)])
        else:
            self._put("<ref>" if isinstance(type_, types.Ref) else "<function>")
