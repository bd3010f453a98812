"""`==`, by one function for each type."""

from functools import partial

from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.fugl import types
from gpuopt.frontends.fugl.lowering.representation import opened
from gpuopt.frontends.fugl.types import Type
from gpuopt.frontends.kit import GeneratedFunctions


class Equality:
    def __init__(self, generated: GeneratedFunctions):
        self.b, self._call = generated.b, generated.call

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
