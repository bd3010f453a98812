"""What the passes that import upstream MLIR share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from xdsl.context import Context
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import replace
from gpuopt.passes.upstream.origin import is_upstream

IMPORTING = "upstream.importing"
"""Marks a module of upstream's that has been through some of these passes."""
IN_BOUNDS = "upstream.in_bounds"
"""Marks a load or a store whose indices need no check."""

Rule: TypeAlias = Callable[[Builder, Any], Sequence[Value]]


@dataclass(frozen=True)
class ImportPass(ModulePass):
    """A pass that leaves our own IR alone, in which the checks are already made: see `origin`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if IMPORTING in op.attributes or is_upstream(op):
            op.attributes[IMPORTING] = UnitAttr()
            self.convert(op)

    @abstractmethod
    def convert(self, module: ModuleOp) -> None: ...


def rewrite_by_name(root: Operation, rules: Mapping[str, Rule]) -> None:
    """Replace each op that has a rule by the values that it returns, inner ones first."""
    for op in reversed(nested_ops(root)):
        if rule := rules.get(op.name):
            replace(op, unwrap(rule(Builder.before(op), op)))


def named(root: Operation, *names: str) -> list[Operation]:
    return [op for op in nested_ops(root) if op.name in names]


def given(op: Operation, name: str) -> Any:
    """A property or an attribute. xDSL and MLIR do not always agree which of the two it is."""
    return op.get_attr_or_prop(name)


def segments(op: Operation) -> list[list[SSAValue]]:
    """The operands, in the groups that the op declares."""
    rest = iter(op.operands)
    return [list(islice(rest, size)) for size in given(op, "operandSegmentSizes").get_values()]


def mixed(b: Builder, static: Any, rest: Sequence[Value]) -> list[Value]:
    """A list of numbers in which values stand for those that are not constants."""
    numbers = static.get_values() if isinstance(static, DenseArrayBase) else static
    values = iter(rest)
    return [next(values) if n == DYNAMIC_INDEX else b.index(n) for n in numbers]
