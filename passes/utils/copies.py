"""Copying ops one by one, while a table says what stands for each of their values."""

from collections.abc import Iterable
from typing import TypeAlias

from xdsl.ir import Operation, Region, SSAValue

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.terminators import yielded

Copies: TypeAlias = dict[SSAValue, SSAValue]


def copy_ops(b: Builder, ops: Iterable[Operation], copies: Copies) -> Copies:
    for op in ops:
        b.copy(op, copies)
    return copies


def copied(b: Builder, copies: Copies, values: Iterable[SSAValue]) -> list[Value]:
    return b.values(copies.get(value, value) for value in values)


def inline_with(b: Builder, region: Region, copies: Copies, *arguments: Value) -> list[Value]:
    """Like the builder's `inline`, for a region whose surroundings have been copied."""
    copies = {**copies, **dict(zip(region.block.args, unwrap(arguments), strict=True))}
    return copied(b, copy_ops(b, list(region.ops)[:-1], copies), yielded(region))
