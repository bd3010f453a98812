"""Extends xDSL's definitions to what MLIR 19 allows.

An op's definition is widened in place, since passes know ops by their exact classes, and xDSL does
not let a subclass redefine anything. Nothing that MLIR accepts becomes invalid.
"""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.irdl import IRDLOperation, OptPropertyDef, irdl_to_attr_constraint
from xdsl.irdl.operations import OptionalPropertyAccessor


def extend(
    dialect: Dialect, ops: Sequence[type[Operation]], attributes: Sequence[type[Attribute]] = ()
) -> Dialect:
    """The dialect with more ops and attributes, which replace any of the same names."""
    return Dialect(
        dialect.name,
        list({op.name: op for op in (*dialect.operations, *ops)}.values()),
        list({each.name: each for each in (*dialect.attributes, *attributes)}.values()),
    )


def allow_properties(cls: type[IRDLOperation], **constraints: Any) -> None:
    """Makes these properties optional, whether or not the op had them."""
    definition = cls.get_irdl_definition()
    for name, constraint in constraints.items():
        definition.properties[name] = OptPropertyDef(irdl_to_attr_constraint(constraint))
        if definition.accessor_names.setdefault(name, (name, "property")) == (name, "property"):
            setattr(cls, name, OptionalPropertyAccessor(name, None))


def allow_types(cls: type[IRDLOperation], **constraints: Any) -> None:
    """Lets these operands and results have more types."""
    definition = cls.get_irdl_definition()
    lists: tuple[list[Any], ...] = definition.operands, definition.results
    for values in lists:
        for number, (name, old) in enumerate(values):
            if name in constraints:
                values[number] = name, type(old)(irdl_to_attr_constraint(constraints[name]))


def add_verifier(cls: type[IRDLOperation], verifier: Callable[[Any], None]) -> None:
    """Checks what xDSL does not, or what `allow_types` has left open."""
    earlier = cls.verify_

    def verify(op: IRDLOperation) -> None:
        earlier(op)
        verifier(op)

    cls.verify_ = verify  # type: ignore[method-assign,assignment]


def replace_verifier(cls: type[IRDLOperation], verifier: Callable[[Any], None]) -> None:
    """Replaces the hand-written checks. Those that the definition implies remain."""

    def verify(op: IRDLOperation) -> None:
        cls.get_irdl_definition().verify(op)
        verifier(op)

    cls.verify_ = verify  # type: ignore[method-assign,assignment]
