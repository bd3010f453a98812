"""Locks, which keep tasks apart.

A lock takes no room. It is named by a place and a `kind`: so many bytes into a buffer of records,
or with no buffer, an address. Locks of different kinds differ, even at one place.

A task may take a lock again that it holds. While it is in a `sync` or a parallel loop, it lends
the locks of the `atomic`s around that to itself and its tasks, who then take them in turns. A wait
that can never end is a fault.
"""

from collections.abc import Sequence
from enum import auto
from typing import cast

from xdsl.dialects.builtin import (
    I64,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Region, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    base,
    eq,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
)
from xdsl.traits import HasParent
from xdsl.utils.str_enum import StrEnum

from gpuopt.dialects.par.loops import YieldOp
from gpuopt.dialects.par.tasks import RESULTS_AND_BODY, Scope, SpawnOp
from gpuopt.dialects.place import Access, element_of, records
from gpuopt.dialects.types import is_float, is_scalar
from gpuopt.dialects.verification import require, require_region, require_types

_LOCK = "$kind ($buffer^)? `[` $offset `]` "


@irdl_op_definition
class AtomicOp(Scope):
    """Holds each lock that is taken in the body, by callees too, until the outermost `atomic` ends.

    With `reeval`, the body starts and ends with a `take`. The locks of the last one stay *parked*
    with the nearest `release`, which must be in the same task, until an `atomic` with the same
    number runs again there. Then those that its first `take` does not want are let go.
    """

    name = "par.atomic"
    reeval = opt_prop_def(IntegerAttr[I64])

    assembly_format = "(`reeval` $reeval^)? " + RESULTS_AND_BODY

    def __init__(self, body: Region, types: Sequence[Attribute] = (), reeval: int | None = None):
        number = None if reeval is None else IntegerAttr(reeval, i64)
        super().__init__(regions=[body], result_types=[types], properties={"reeval": number})

    def verify_(self) -> None:
        super().verify_()
        takes = sum(isinstance(op, TakeOp) for op in self.body.ops)
        require(self.reeval is None or takes == 2, "with 'reeval', it must have two 'par.take's")


@irdl_op_definition
class ReleaseOp(Scope):
    """At its end, lets go of the locks that the body has parked."""

    name = "par.release"

    assembly_format = RESULTS_AND_BODY

    def __init__(self, body: Region, types: Sequence[Attribute] = ()):
        super().__init__(regions=[body], result_types=[types])


@irdl_op_definition
class TakeOp(IRDLOperation):
    """Takes all the locks that the body, with its callees, `want`s. The body has no other effect.

    If one is not free, all that this attempt took are let go before any wait. They are then tried
    in order of address, and the body runs again, since it may want others by now. A lock that this
    task has parked is a deadlock, unless the `atomic` has `reeval` or lies in one that holds it.
    """

    name = "par.take"
    body = region_def("single_block")

    traits = traits_def(HasParent(AtomicOp))
    assembly_format = "attr-dict-with-keyword $body"

    def __init__(self, body: Region):
        super().__init__(regions=[body])

    @property
    def atomic(self) -> AtomicOp:
        return cast(AtomicOp, self.parent_op())

    @property
    def parks(self) -> bool:
        """Whether this is the last `take` of an `atomic` with `reeval`."""
        takes = [op for op in self.atomic.body.ops if isinstance(op, TakeOp)]
        return self.atomic.reeval is not None and self is takes[-1]

    def verify_(self) -> None:
        require_region("body", self.body, [], YieldOp, [])
        for op in self.body.walk():
            require(not isinstance(op, (Scope, SpawnOp)), f"'{op.name}' cannot lie in a 'par.take'")


@irdl_op_definition
class WantOp(IRDLOperation):
    """Tries for a lock on behalf of the running `take`. If `held`, what it guards may be read."""

    name = "par.want"
    buffer = opt_operand_def(records)
    offset = operand_def(IndexType)
    kind = prop_def(StringAttr)
    held = result_def(i1)

    assembly_format = _LOCK + "attr-dict"

    def __init__(self, kind: str, buffer: SSAValue | None, offset: SSAValue):
        super().__init__(
            operands=[buffer, offset], result_types=[i1], properties={"kind": StringAttr(kind)}
        )


@irdl_op_definition
class LockedOp(Scope):
    """One access to what a lock guards. It waits for the lock, unless this task holds or parks it.

    Within an `atomic`, the lock is then kept as that keeps its own.
    """

    name = "par.locked"
    buffer = opt_operand_def(records)
    offset = operand_def(IndexType)
    kind = prop_def(StringAttr)

    assembly_format = _LOCK + RESULTS_AND_BODY

    def __init__(
        self,
        kind: str,
        buffer: SSAValue | None,
        offset: SSAValue,
        body: Region,
        types: Sequence[Attribute] = (),
    ):
        super().__init__(
            operands=[buffer, offset],
            regions=[body],
            result_types=[types],
            properties={"kind": StringAttr(kind)},
        )


class Change(StrEnum):
    KEEP = auto()
    REPLACE = auto()
    ADD = auto()
    MUL = auto()
    MIN = auto()
    MAX = auto()
    UMIN = auto()
    UMAX = auto()
    AND = auto()
    OR = auto()
    XOR = auto()

    def arith_name(self, type_: Attribute) -> str:
        """That of the op which joins the old scalar with the value."""
        on_floats = {"min": "minimum", "max": "maximum"}
        on_integers = {"min": "mins", "max": "maxs", "umin": "minu", "umax": "maxu"}
        names, suffix = (on_floats, "f") if is_float(type_) else (on_integers, "i")
        return f"arith.{names.get(self.value, self.value)}{suffix}"


_ON_INTEGERS = (Change.UMIN, Change.UMAX, Change.AND, Change.OR, Change.XOR)


@irdl_attr_definition
class ChangeAttr(EnumAttribute[Change], SpacedOpaqueSyntaxAttribute):
    """What `par.update` makes of a scalar. From `add` on, it is the `arith` op of that meaning."""

    name = "par.change"


@irdl_op_definition
class UpdateOp(IRDLOperation):
    """Changes a scalar indivisibly, with no lock, and gives what it was.

    It lies in a `memref`, or is a field of this `kind`, as for `place.load`. On the host, all
    updates fall in one order, and other accesses do not pass them. In a kernel they order nothing.
    One that is `guarded` leaves all that to the lock around it.
    """

    name = "par.update"
    memory = operand_def(base(MemRefType) | eq(records))
    index = operand_def(IndexType)
    value = operand_def()
    change = prop_def(ChangeAttr)
    kind = opt_prop_def(StringAttr)
    guarded = opt_prop_def(UnitAttr)
    old = result_def()

    assembly_format = (
        "(`guarded` $guarded^)? $change ($kind^)? $memory `[` $index `]` `,` $value attr-dict `:` "
        "type($memory) `,` type($value) `->` type($old)"
    )

    def __init__(
        self,
        change: Change,
        memory: SSAValue,
        index: SSAValue,
        value: SSAValue,
        kind: str | None = None,
    ):
        super().__init__(
            operands=[memory, index, value],
            result_types=[value.type],
            properties={
                "change": ChangeAttr(change),
                "kind": None if kind is None else StringAttr(kind),
            },
        )

    @property
    def access(self) -> Access:
        return Access.READ if self.change.data is Change.KEEP else Access.READWRITE

    def verify_(self) -> None:
        type_, is_field = self.value.type, self.memory.type == records
        require(is_scalar(type_), "only a scalar can be updated")
        require(not (is_float(type_) and self.change.data in _ON_INTEGERS), "it takes integers")
        require(is_field == (self.kind is not None), "a field has a kind, and nothing else does")
        held = type_ if is_field else element_of(self.memory)
        require_types("the value and the result", [type_, self.old.type], [held, held])
