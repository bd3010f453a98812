"""How values of each type lie in the IR."""

from collections.abc import Sequence
from itertools import islice

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import f32, f64, i1, i32, index
from gpuopt.frontends.polycute import types
from gpuopt.frontends.polycute.types import BOOL, Float, Integer, Pointer, Ref, Type


def ir_types(*given: Type) -> list[Attribute]:
    """A value travels as its leaves. A ref is a handle and an offset in bytes."""
    found: list[Attribute] = []
    for leaf, _ in (leaf for type_ in given for leaf in types.leaves(type_)):
        match leaf:
            case Integer(bits):
                found.append(IntegerType(bits))
            case Float(bits):
                found.append(f32 if bits == 32 else f64)
            case Ref():
                found += [place.records, index]
            case types.Vector():
                found.append(place.records)
            case _:
                found.append(i1 if leaf == BOOL else index if isinstance(leaf, Pointer) else i32)
    return found


def zeros(b: Builder, given: Sequence[Attribute]) -> list[Value]:
    return [b.emit(place.NullOp()) if t == place.records else b.constant(0, t) for t in given]


def is_set(b: Builder, value: Value) -> Value:
    """Whether a scalar is not 0, or a handle is not null."""
    if value.type != place.records:
        return value.to(i1)
    return ~b.emit(place.SameOp(value.ssa, b.emit(place.NullOp()).ssa))


def split(values: Sequence[Value], parts: Sequence[Type]) -> list[list[Value]]:
    """The leaves of each of some values, given those of all."""
    rest = iter(values)
    return [list(islice(rest, len(ir_types(type_)))) for type_ in parts]
