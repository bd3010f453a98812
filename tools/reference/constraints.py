"""IRDL's constraints and attribute classes, in the words of the IR."""

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FileLineColLoc,
    FunctionType,
    IntAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import (
    AttrConstraint,
    EqAttrConstraint,
    RangeConstraint,
    RangeLengthConstraint,
    RangeOf,
    SingleOf,
    VarConstraint,
)

_PLAIN: dict[type[Attribute], str] = {
    UnitAttr: "flag",
    FileLineColLoc: "location",
    UnknownLoc: "location",
    FunctionType: "function type",
    IntAttr: "integer",
    StringAttr: "string",
    IntegerAttr: "integer",
    IntegerType: "integer",
    ArrayAttr: "list",
    DenseArrayBase: "list of numbers",
    SymbolRefAttr: "symbol",
}


def spelling(cls: type[Attribute]) -> str:
    if "." not in cls.name or cls.name.startswith("builtin."):
        return cls.name.removeprefix("builtin.")
    return ("!" if issubclass(cls, TypeAttribute) else "#") + cls.name


def describe(constraint: AttrConstraint | RangeConstraint) -> str:
    if isinstance(constraint, RangeOf | SingleOf):
        return describe(constraint.constr)
    if isinstance(constraint, RangeLengthConstraint):
        return describe(constraint.constraint)
    if isinstance(constraint, VarConstraint):
        return f"{describe(constraint.constraint)}, as `{constraint.name}`"
    if isinstance(constraint, EqAttrConstraint):
        return f"`{constraint.attr}`"
    bases = constraint.get_bases() if isinstance(constraint, AttrConstraint) else None
    names = {_PLAIN.get(base) or f"`{spelling(base)}`" for base in bases or ()}
    return " or ".join(sorted(names)) or "any"
