"""`print` and `toString`, by one function for each type."""

from functools import partial

from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i8
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.lowering.representation import ir_type, opened
from gpuopt.frontends.fugl.types import BOOL, CHAR, STRING, Type
from gpuopt.frontends.kit import GeneratedFunctions
from gpuopt.frontends.kit.printing import show_list, show_record

_TEXT = ir_type(STRING)


class Printer:
    """Text goes to the variable in `out`, or if there is none, to the output."""

    def __init__(self, generated: GeneratedFunctions):
        self.b, self._call = generated.b, generated.call

    def print(self, value: Value, type_: Type) -> None:
        def line(value: Value) -> None:
            self._show(type_, value)
            self.b.print(self.b.string("\n"))

        self._call(f"println<{type_}>", [value], [], line, inline=False)

    def to_string(self, value: Value, type_: Type) -> Value:
        """It needs no heap if the type `is_flat`."""
        b = self.b
        if type_ == STRING:
            return value
        if type_ is CHAR:
            return b.array([value], i8)
        if type_ is BOOL:
            start, length = b.index(~value) * len("true"), len("false") - b.index(value)
            return b.take(length, b.drop(start, b.string("truefalse")))
        if type_ in types.NUMBERS:
            return b.format(value)
        if types.is_flat(type_):
            body = partial(self._flat_text, type_)
            return self._call(f"text<{type_}>", [value], [_TEXT], body)[0]
        out = b.cell(b.array([], i8))
        self._show(type_, value, out)
        return b.load(out, _TEXT)

    def _flat_text(self, type_: Type, value: Value) -> list[Value]:
        b, pieces = self.b, []
        for field, field_type in zip(b.fields(value), types.parts(type_), strict=True):
            pieces += [b.string(", "), self.to_string(field, field_type)]
        return [b.concat(b.string(f"{types.constructor_name(type_)}("), *pieces[1:], b.string(")"))]

    def _show(self, type_: Type, value: Value, *out: Value) -> None:
        symbol = f"{'show' if out else 'print'}<{type_}>"
        self._call(symbol, [value, *out], [], partial(self._parts, type_), inline=False)

    def _parts(self, type_: Type, value: Value, *out: Value) -> None:
        b = self.b

        def show(type_: Type, value: Value) -> None:
            self._show(type_, value, *out)

        def put(text: str) -> None:
            show(STRING, b.string(text))

        if type_ == STRING and out:
            self._extend(out[0], value)
        elif type_ == STRING:
            b.print(value)
        elif type_ in types.NUMBERS:
            show(STRING, self.to_string(value, type_))
        elif isinstance(type_, types.Function):
            put("<function>")
        elif isinstance(type_, types.Array):
            element = type_.element
            show_list(b, put, b.length(value), lambda i: show(element, b.element(value, i)))
        elif type_ is types.GPU:
            show_record(put, "gpu", [partial(show, types.INT64, value)])
        else:
            fields = zip(types.parts(type_), b.fields(opened(b, value, type_)), strict=True)
            name = types.constructor_name(type_)
            show_record(put, name, (partial(show, *field) for field in fields))

    def _extend(self, out: Value, text: Value) -> None:
        b = self.b
        with b.for_(0, b.length(text)) as i:
            b.modify(out, _TEXT, lambda old: b.append(old, b.element(text, i)))
