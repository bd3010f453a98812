"""What the verifiers of several of MLIR's dialects ask, and xDSL's do not."""

from typing import Any

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ContainerType,
    IndexType,
    IntegerType,
    VectorType,
)
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.verification import require


def verify_elements(op: Operation) -> None:
    """Its arrays all hold one type."""
    types = (*op.operand_types, *op.result_types)
    elements = {type_.get_element_type() for type_ in types if isinstance(type_, ContainerType)}
    require(len(elements) == 1, "its arrays differ in their elements")


def verify_regrouping(op: Any) -> None:
    """Of a `collapse_shape` or an `expand_shape`, on tensors or on memrefs."""
    verify_elements(op)
    shapes = op.src.type.get_shape(), op.result.type.get_shape()
    few, many = shapes if op.name.endswith("expand_shape") else reversed(shapes)
    groups = [[axis.value.data for axis in group] for group in op.reassociation]
    require(
        len(groups) == len(few) and all(groups), "it needs a group for each collapsed dimension"
    )
    if groups:
        axes = [axis for group in groups for axis in group]
        require(axes == list(range(len(many))), "each expanded dimension must be in one group")
    else:
        require(set(many) <= {1}, "the number of elements changes")


def verify_expansion(op: Any) -> None:
    """Of an `expand_shape`. The operands after the first are the sizes that are not constants."""
    sizes = op.static_output_shape.get_values()
    require(len(sizes) == op.result.type.get_num_dims(), "it needs a size for each dimension")
    unknown = sizes.count(DYNAMIC_INDEX)
    require(unknown == len(op.operands) - 1, "it needs an operand for each dynamic size")
    verify_regrouping(op)


def require_operator(kind: str, type_: Attribute) -> None:
    """The keyword of an atomic update or of a reduction, such as `maxnumf`, suits the type."""
    element = type_.element_type if isinstance(type_, VectorType) else type_
    if isinstance(element, AnyFloat):
        suits = kind.endswith("f") or kind in ("add", "mul", "assign")
    else:
        suits = isinstance(element, IntegerType | IndexType) and not kind.endswith("f")
    require(suits, f"cannot apply '{kind}' to {type_}")
