"""The `arith` ops that the changes of a `par.update` stand for."""

from xdsl.ir import Attribute, Operation

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import bit_width
from gpuopt.passes.arrays.operators import NEUTRALS

_OPS = {kind.name: kind for kind in NEUTRALS}


def changed(b: Builder, change: Change, old: Value, value: Value) -> Value:
    if change in (Change.KEEP, Change.REPLACE):
        return old if change is Change.KEEP else value
    kind = _OPS[change.arith_name(old.type)]
    return b.binary(kind, kind, old, value)


def neutral(b: Builder, change: Change, type_: Attribute) -> Value:
    """The value with which an arithmetic change changes nothing."""
    return b.constant(NEUTRALS[_OPS[change.arith_name(type_)]](bit_width(type_)), type_)


def change_of(op: Operation) -> Change | None:
    return next((c for c in Change if c.arith_name(op.results[0].type) == op.name), None)
