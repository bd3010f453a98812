"""Building what an imperative program adds to arrays: variables, updates, kernels and output."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import fa, place, rec, text
from gpuopt.dialects.builder.functional import FunctionalBuilder
from gpuopt.dialects.builder.value import Operand, Value, unwrap
from gpuopt.dialects.types import i8, i64, index


class ImperativeBuilder(FunctionalBuilder):
    """Passes keep variables in registers and update arrays in place wherever nothing can tell."""

    def cell(self, initial: Value) -> Value:
        """A new variable, which closures may capture and functions may be given."""
        return self.emit(rec.CellOp([initial.ssa]))

    def load(self, cell: Value, type_: Attribute) -> Value:
        return self.emit(rec.LoadOp(cell.ssa, [type_]))

    def store(self, cell: Value, value: Value) -> None:
        self.insert(rec.StoreOp(cell.ssa, [value.ssa]))

    def modify(self, cell: Value, type_: Attribute, change: Callable[[Value], Value]) -> None:
        """The cell is empty while `change` runs, so that its array is not shared with it."""
        old = self.load(cell, type_)
        self.store(cell, self.undefined(type_))
        self.store(cell, change(old))

    def update(self, array: Value, path: Sequence[Operand], element: Value) -> Value:
        """The array with one element replaced. Further positions lead into inner arrays."""
        positions, inner = list(map(self.index, path)), array
        for position in positions[:-1]:
            inner = self.element(inner, position)
        self.check_index(inner, positions[-1])
        return self.emit(fa.UpdateOp(array.ssa, unwrap(positions), element.ssa))

    def append(self, array: Value, element: Value) -> Value:
        return self.emit(fa.AppendOp(array.ssa, element.ssa))

    def forall(self, count: Operand, thread: Callable[[Value], Sequence[Value]]) -> list[Value]:
        """Run `thread(i)` for each `i` below `count`, all at once: one array for each result.

        A thread may update elements of arrays in variables, if no other one touches them.
        """
        length = self.max(self.index(count), 0)
        op = fa.ForAllOp(length.ssa, [], self.region([index], thread, fa.YieldOp))
        op.attributes[place.ON_DEVICE] = UnitAttr()
        return self.emit_all(op)

    def on_device(self, result: Value) -> Value:
        """Ask for the array op that gave `result` to run on the device."""
        assert isinstance(result.ssa.owner, Operation)
        result.ssa.owner.attributes[place.ON_DEVICE] = UnitAttr()
        return result

    def string(self, content: str) -> Value:
        return self.emit(fa.StringOp(content))

    def format(self, number: Value, *, unsigned: bool = False) -> Value:
        """The text of a number. It needs no heap."""
        length, *words = self.emit_all(text.FormatOp(number.ssa, unsigned=unsigned))

        def byte(i: Value) -> Value:
            word = words[0]
            for place_, later in enumerate(words[1:], 1):
                word = self.select(i >= 8 * place_, later, word)
            return (word >> (i.to(i64) << 3)).to(i8)

        return self.take(length, self.generate(8 * text.WORDS, byte))

    def print(self, content: Value) -> None:
        self.insert(text.PrintOp(content.ssa))
