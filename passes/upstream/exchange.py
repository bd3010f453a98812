"""How the items of a work-group show each other their values."""

from functools import cached_property
from math import prod

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import is_float
from gpuopt.passes.rewriting import enclosing, error
from gpuopt.passes.upstream.nests import Operator, operator_named
from gpuopt.passes.upstream.shapes import store


def groups_of(op: Operation) -> par.GroupsOp:
    groups = enclosing(op, par.GroupsOp)
    if not isinstance(groups, par.GroupsOp):
        raise error(op, f"'{op.name}' must be in a launch, or in a function that is inlined in one")
    return groups


def reduction(kind: str, type_: Attribute) -> Operator:
    """What the keyword of a reduction of `gpu` stands for."""
    suffix = "f" if is_float(type_) else "i"
    return operator_named(kind + suffix * (kind in ("add", "mul", "and", "or", "xor")))


class Group:
    """The work-group, as the item that runs `op` sees it."""

    def __init__(self, b: Builder, op: Operation):
        self.b, self._groups = b, groups_of(op)

    @cached_property
    def size(self) -> Value:
        with self.b.at(InsertPoint.before(self._groups)):
            return prod(self.b.values(self._groups.sizes), start=self.b.index(1))

    @cached_property
    def item(self) -> Value:
        """Its number, in which `x` counts fastest."""
        b, item = self.b, self.b.index(0)
        for number, size in zip(self._groups.item_ids[::-1], self._groups.sizes[::-1], strict=True):
            item = item * b.value(size) + b.value(number)
        return item

    def publish(self, value: Value) -> SSAValue:
        """A local array of each item's value. A barrier must follow its last read."""
        b, size = self.b, self.size
        with b.at(InsertPoint.at_start(self._groups.body.block)):
            values = b.local(value.type, size).ssa
        store(b, values, [self.item], value)
        b.barrier()
        return values
