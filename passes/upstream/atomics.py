"""Indivisible changes of an element."""

from collections.abc import Callable

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerType

from gpuopt.dialects import simt
from gpuopt.dialects.builder import Memory, Value
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import bit_width
from gpuopt.passes.upstream.nests import operator_named


def update(memory: Memory, position: Value, kind: str, value: Value) -> Value:
    """`kind` is one of `ATOMIC_KINDS`. Gives what the element was."""
    changes = {change.arith_name(value.type): change for change in Change}
    change = Change.REPLACE if kind == "assign" else changes.get(f"arith.{kind}")
    if change is not None and not _is_private(memory):
        return memory.update(change, position, value)
    join = (lambda old, new: new) if kind == "assign" else operator_named(kind)
    return change_indivisibly(memory, position, lambda old: join(old, value))


def change_indivisibly(memory: Memory, position: Value, change: Callable[[Value], Value]) -> Value:
    b, type_ = memory.builder, memory.element_type
    if _is_private(memory):
        memory[position] = change(old := memory[position])
        return old
    bits = IntegerType(bit_width(type_))

    def swap(expected: Value, new: Value) -> Value:
        return b.emit(simt.CompareSwapOp(memory.ssa, position.ssa, expected.ssa, new.ssa))

    def attempt(expected: Value) -> list[Value]:
        found = swap(expected, b.bitcast(change(b.bitcast(expected, type_)), bits))
        return [found.ne(expected), found]

    zero = b.constant(0, bits)
    return b.bitcast(b.repeat([swap(zero, zero)], attempt)[0], type_)


def _is_private(memory: Memory) -> bool:
    """A device has no atomic operations on a thread's own memory, and needs none."""
    return isinstance(memory.ssa.owner, memref.AllocaOp)
