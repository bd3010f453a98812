"""The `arith` ops that the changes of a `par.update` stand for."""

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.par import Change
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.operators import NEUTRALS
from gpuopt.passes.rewriting import find

_OPS = {kind.name: kind for kind in NEUTRALS}


def changed(b: Builder, change: Change, old: Value, value: Value) -> Value:
    if change in (Change.KEEP, Change.REPLACE):
        return old if change is Change.KEEP else value
    kind = _OPS[change.arith_name(old.type)]
    return b.binary(kind, kind, old, value)


def neutral(b: Builder, change: Change, type_: Attribute) -> Value:
    """The value with which an arithmetic change changes nothing."""
    return b.constant(NEUTRALS[_OPS[change.arith_name(type_)]](bit_width(type_)), type_)


def changes_anything(b: Builder, change: Change, value: Value) -> Value:
    """The bits are compared, since adding 0.0 changes -0.0."""
    bits = IntegerType(bit_width(value.type))
    return b.bitcast(value, bits).ne(b.bitcast(neutral(b, change, value.type), bits))


def change_of(op: Operation) -> Change | None:
    return next((c for c in Change if c.arith_name(op.results[0].type) == op.name), None)


def kind_of(memory: SSAValue) -> Attribute | None:
    """That of the fields which a `memref` shows, if it is one of records."""
    return memory.owner.kind if isinstance(memory.owner, place.AcquireOp) else None


def needs_no_atomic(op: Operation, kernel: Operation) -> bool:
    """Whether it is an update that a plain store would do for, or a load of what cannot change."""
    if not isinstance(op, par.UpdateOp) or (kind := kind_of(op.memory)) is None:
        return False
    alike = [other for other in find(kernel, par.UpdateOp) if kind_of(other.memory) == kind]
    only_reads = all(other.change.data is Change.KEEP for other in alike)
    return only_reads or all(o.change.data is Change.REPLACE and not o.old.uses for o in alike)
