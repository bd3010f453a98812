"""The functions that each type has by itself: to compare its values, and to show them."""

from functools import partial

from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1, i8
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.lowering.representation import ir_type, opened
from gpuopt.frontends.fugl.types import BOOL, CHAR, STRING, Type
from gpuopt.frontends.kit import GeneratedFunctions

_TEXT = ir_type(STRING)


class Derived:
    def __init__(self, b: Builder, module: ModuleOp):
        self.b, self._call = b, GeneratedFunctions(b, module).call

    # ---- Equality ----

    def equal(self, x: Value, y: Value, type_: Type) -> Value:
        if type_ in (*types.NUMBERS, types.GPU):
            return x.eq(y)
        compare = self._equal_arrays if isinstance(type_, types.Array) else self._equal_fields
        return self._call(f"equal<{type_}>", [x, y], [i1], partial(compare, type_))[0]

    def _equal_fields(self, type_: Type, x: Value, y: Value) -> list[Value]:
        b, same = self.b, self.b.constant(1, i1)
        xs, ys = (b.fields(opened(b, record, type_)) for record in (x, y))
        for triple in zip(xs, ys, types.parts(type_), strict=True):
            same = b.and_then(same, partial(self.equal, *triple))
        return [same]

    def _equal_arrays(self, type_: Type, xs: Value, ys: Value) -> list[Value]:
        b, (element,), length = self.b, types.parts(type_), self.b.length(xs)

        def step(i: Value) -> list[Value]:
            same = b.and_then(
                i < length, lambda: self.equal(b.element(xs, i), b.element(ys, i), element)
            )
            return [same, i + 1]

        def elements_agree() -> Value:
            return b.repeat([b.index(0)], step)[0] > length

        return [b.and_then(length.eq(b.length(ys)), elements_agree)]

    # ---- Text. It goes to the variable in `out`, or if there is none, to the output. ----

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

        def put(text: str) -> None:
            self._show(STRING, b.string(text), *out)

        if type_ == STRING and out:
            self._extend(out[0], value)
        elif type_ == STRING:
            b.print(value)
        elif type_ in types.NUMBERS:
            self._show(STRING, self.to_string(value, type_), *out)
        elif isinstance(type_, types.Function):
            put("<function>")
        elif isinstance(type_, types.Array):
            put("[")
            with b.for_(0, b.length(value)) as i:
                with b.if_(i > 0):
                    put(", ")
                self._show(type_.element, b.element(value, i), *out)
            put("]")
        elif type_ is types.GPU:
            put("gpu(")
            self._show(types.INT64, value, *out)
            put(")")
        else:
            put(f"{types.constructor_name(type_)}(")
            fields = zip(types.parts(type_), b.fields(opened(b, value, type_)), strict=True)
            for number, (field_type, field) in enumerate(fields):
                if number:
                    put(", ")
                self._show(field_type, field, *out)
            put(")")

    def _extend(self, out: Value, text: Value) -> None:
        b = self.b
        with b.for_(0, b.length(text)) as i:
            b.modify(out, _TEXT, lambda old: b.append(old, b.element(text, i)))
