"""The values that a loop carries from one turn to the next."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from gpuopt.dialects.terminators import yielded
from gpuopt.passes.analysis.channels import alternatives


class Carried(NamedTuple):
    """A variable of a loop."""

    loop: scf.ForOp | scf.WhileOp
    value: BlockArgument
    first: SSAValue
    following: SSAValue
    names: Collection[SSAValue]
    """The value, and what the body of a `while` calls it."""

    def change(self, op: Operation | Block) -> tuple[int, SSAValue] | None:
        """The sign and the amount of what the op adds to the variable."""
        if isinstance(op, (arith.AddiOp, arith.SubiOp)) and op.lhs in self.names:
            return 1 if isinstance(op, arith.AddiOp) else -1, op.rhs
        return (1, op.lhs) if isinstance(op, arith.AddiOp) and op.rhs in self.names else None

    def updates(self) -> list[SSAValue]:
        """What the next value may be, if it changes. It looks through a few conditionals."""
        found = [self.following]
        for _ in range(4):
            found = [arm for value in found for arm in alternatives(value) or [value]]
        return [value for value in found if value not in self.names]


def variables_of(loop: Operation) -> Iterator[Carried]:
    if isinstance(loop, scf.ForOp):
        triples = zip(loop.body.block.args[1:], loop.iter_args, yielded(loop.body), strict=True)
        yield from (Carried(loop, *triple, triple[:1]) for triple in triples)
    elif isinstance(loop, scf.WhileOp):
        before, after = loop.regions
        passed = list(zip(yielded(before)[1:], after.block.args, strict=True))
        sources = dict[SSAValue, SSAValue]((name, source) for source, name in passed)
        for value, first, last in zip(
            before.block.args, loop.arguments, yielded(after), strict=True
        ):
            names = [value, *(name for source, name in passed if source is value)]
            yield Carried(loop, value, first, sources.get(last, last), names)
