"""Which values depend on which, through operands and through control flow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.passes.analysis.effects import is_functional

Flow: TypeAlias = tuple[Sequence[SSAValue], Sequence[SSAValue]]
"""Each of the second values depends on each of the first."""


def influenced(seeds: Iterable[SSAValue], by: Iterable[Flow]) -> set[SSAValue]:
    """The seeds, and all that depends on them."""
    onward: defaultdict[SSAValue, list[Sequence[SSAValue]]] = defaultdict(list)
    for sources, targets in by:
        for source in sources:
            onward[source].append(targets)
    found, pending = set[SSAValue](), list(seeds)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += (target for targets in onward[value] for target in targets)
    return found


def steering(op: Operation) -> Sequence[SSAValue]:
    """The values that decide which way control goes through the op, or else all its operands."""
    if isinstance(op, scf.WhileOp):
        return yielded(op.before_region)[:1]
    return op.operands[:3] if isinstance(op, scf.ForOp) else op.operands


def flows(op: Operation) -> Iterator[Flow]:
    yield steering(op), op.results
    if isinstance(op, scf.IfOp):
        for result in op.results:
            yield [yielded(region)[result.index] for region in op.regions], [result]
    elif isinstance(op, scf.ForOp):
        counter, *carried = op.body.block.args
        yield [op.lb, op.step], [counter]
        for *sources, old, result in zip(
            op.iter_args, yielded(op.body), carried, op.results, strict=True
        ):
            yield sources, [old, result]
    elif isinstance(op, scf.WhileOp):
        before, after = op.regions
        for *sources, old in zip(op.operands, yielded(after), before.block.args, strict=True):
            yield sources, [old]
        for passed, *targets in zip(yielded(before)[1:], after.block.args, op.results, strict=True):
            yield [passed], targets


def may_wait(loop: scf.WhileOp) -> bool:
    """Whether what others do meanwhile may decide when it ends."""
    ops = nested_ops(loop)
    looks = (op for op in ops if not (is_functional(type(op)) or op.dialect_name() == "scf"))
    seen = (result for op in looks for result in op.results)
    edges = (flow for op in (loop, *ops) for flow in flows(op))
    return not influenced(seen, edges).isdisjoint(steering(loop))
