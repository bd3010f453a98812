"""Building arrays, tuples and closures: all that the front end of a functional language needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import add

from xdsl.ir import Attribute, Region

from gpuopt.dialects import fa, fn, rec
from gpuopt.dialects.builder.control import ControlBuilder
from gpuopt.dialects.builder.value import Operand, Value, unwrap
from gpuopt.dialects.types import index


class FunctionalBuilder(ControlBuilder):
    """Counts and indices may be integers of any width. Every method checks what could go wrong."""

    def record(self, *fields: Value) -> Value:
        return self.emit(rec.MakeOp(unwrap(fields)))

    def field(self, record: Value, number: int) -> Value:
        return self.emit(rec.GetOp(record.ssa, number))

    def fields(self, record: Value) -> list[Value]:
        return [self.field(record, n) for n in range(len(rec.fields_of(record.type)))]

    def lambda_(
        self,
        parameters: Sequence[Attribute],
        body: Callable[..., Value | Sequence[Value]],
        label: str = "lambda",
    ) -> Value:
        """A function value. `body` may use any value that is visible here."""

        def results(*values: Value) -> Sequence[Value]:
            result = body(*values)
            return [result] if isinstance(result, Value) else result

        return self.emit(fn.LambdaOp(label, self.region(parameters, results, fn.YieldOp)))

    def letrec(
        self,
        labels: Sequence[str],
        types: Sequence[fn.ClosureType],
        body: Callable[[int, Sequence[Value], Sequence[Value]], Value],
    ) -> list[Value]:
        """Function values that call each other. `body(n, functions, parameters)` builds the nth."""

        def build(number: int, *values: Value) -> list[Value]:
            return [body(number, values[: len(types)], values[len(types) :])]

        bodies = [
            self.region([*types, *type_.inputs], partial(build, number), fn.YieldOp)
            for number, type_ in enumerate(types)
        ]
        return self.emit_all(fn.LetRecOp(labels, types, bodies))

    def apply(self, function: Value, *arguments: Value) -> Value:
        """Call a function value that has one result."""
        (result,) = self.apply_all(function, *arguments)
        return result

    def apply_all(self, function: Value, *arguments: Value) -> list[Value]:
        return self.emit_all(fn.ApplyOp(function.ssa, unwrap(arguments)))

    def array(self, elements: Sequence[Value], element_type: Attribute) -> Value:
        return self.emit(fa.LiteralOp(unwrap(elements), element_type))

    def generate(self, length: Operand, element: Callable[[Value], Value]) -> Value:
        """The array of `element(i)`, where `i` is an `index`. A negative length counts as 0."""
        count = self.max(self.index(length), 0)
        return self.emit(fa.GenerateOp(count.ssa, self._operator([index], element)))

    def tabulate(self, shape: Sequence[Operand], element: Callable[..., Value]) -> Value:
        """The nested array of `element(i, j, ...)`. With an empty shape, just `element()`."""
        if not shape:
            return element()
        return self.generate(shape[0], lambda i: self.tabulate(shape[1:], partial(element, i)))

    def sum_over(self, shape: Sequence[Operand], term: Callable[..., Value]) -> Value:
        """The sum of `term(i, j, ...)` over all the positions of a shape, in any order."""
        if not shape:
            return term()
        terms = self.generate(shape[0], lambda i: self.sum_over(shape[1:], partial(term, i)))
        return self.sum(terms)

    def sum(self, array: Value) -> Value:
        """The sum of an array of numbers, in any order."""
        zero = self.constant(0, fa.element_of(array.type))
        return self.reduce(add, array, zero, associative=True)

    def shape(self, array: Value) -> list[Value]:
        """The lengths of a rectangular array, as every argument of an entry point is.

        A scalar has none. Only a row can tell the length of rows, so it faults if there is none.
        """
        if not isinstance(array.type, fa.ArrayType):
            return []
        length = self.length(array)
        if not isinstance(array.type.element, fa.ArrayType):
            return [length]
        self.check(length.ne(0), "this array has no rows, so their length is unknown")
        return [length, *self.shape(self.element(array, 0, checked=False))]

    def length(self, array: Value) -> Value:
        return self.emit(fa.LengthOp(array.ssa))

    def element(self, array: Value, *positions: Operand, checked: bool = True) -> Value:
        """`array[i][j]...`. Without `checked`, the caller vouches that each index is in range."""
        for position in map(self.index, positions):
            if checked:
                self.check_index(array, position)
            array = self.emit(fa.ExtractOp(array.ssa, position.ssa))
        return array

    def check_index(self, array: Value, position: Value) -> None:
        self.check_range(position, self.length(array))

    def take(self, count: Operand, array: Value) -> Value:
        """The first `count` elements, or as many as there are."""
        count = self.min(self.max(self.index(count), 0), self.length(array))
        return self.emit(fa.SliceOp(array.ssa, self.index(0).ssa, count.ssa))

    def drop(self, count: Operand, array: Value) -> Value:
        """What `take` leaves."""
        length = self.length(array)
        count = self.min(self.max(self.index(count), 0), length)
        return self.emit(fa.SliceOp(array.ssa, count.ssa, (length - count).ssa))

    def concat(self, *arrays: Value) -> Value:
        return self.emit(fa.ConcatOp(*unwrap(arrays)))

    def reverse(self, array: Value) -> Value:
        return self.emit(fa.ReverseOp(array.ssa))

    def transpose(self, array: Value) -> Value:
        return self.emit(fa.TransposeOp(array.ssa, self.source_location))

    def map(self, function: Callable[..., Value], *arrays: Value) -> Value:
        """`function` of one element of each array, as far as the shortest goes."""
        body = self._operator([fa.element_of(array.type) for array in arrays], function)
        return self.emit(fa.MapOp(unwrap(arrays), body))

    def filter(self, predicate: Callable[[Value], Value], array: Value) -> Value:
        body = self._operator([fa.element_of(array.type)], predicate)
        return self.emit(fa.FilterOp([array.ssa], body))

    def reduce(
        self,
        operator: Callable[[Value, Value], Value],
        array: Value,
        initial: Value | None = None,
        *,
        associative: bool = False,
    ) -> Value:
        """A left fold, which faults on an empty array if there is no initial value.

        `associative` asserts what the compiler might not be able to prove.
        """
        element = fa.element_of(array.type)
        body = self._operator([element if initial is None else initial.type, element], operator)
        init, at = ([], self.source_location) if initial is None else ([initial.ssa], None)
        return self.emit(fa.ReduceOp([array.ssa], init, body, associative=associative, at=at))

    def scan(
        self, operator: Callable[[Value, Value], Value], array: Value, *, associative: bool = False
    ) -> Value:
        """The left fold of every non-empty prefix."""
        body = self._operator([fa.element_of(array.type)] * 2, operator)
        return self.emit(fa.ScanOp([array.ssa], body, associative=associative))

    def histogram(self, bins: Operand, keys: Value, count_type: Attribute) -> Value:
        """How often each of 0 to `bins` - 1 occurs among the keys."""
        return self.emit(fa.HistogramOp(self.max(self.index(bins), 0).ssa, keys.ssa, count_type))

    def _operator(self, parameters: Sequence[Attribute], body: Callable[..., Value]) -> Region:
        return self.region(parameters, lambda *values: [body(*values)], fa.YieldOp)
