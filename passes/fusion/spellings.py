"""Using one value for what the kernels spell differently, as with an `int` id and a `size_t` one.

That is right only if nothing wraps, which the host is about to test.
"""

from collections.abc import Hashable

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, index
from gpuopt.passes.analysis.arithmetic import CASTS
from gpuopt.passes.analysis.numbering import Numbering
from gpuopt.passes.bounds.branches import Comparison, conjuncts
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition, both, implies
from gpuopt.passes.bounds.integers import WRAPPING
from gpuopt.passes.fusion.owners import Owners


def unify(kernel: par.Placed, owners: Owners, needs: Condition) -> Condition:
    """Returns what the host must test then, which is the needs and a little more."""
    block, analysis = kernel.body.block, owners.analysis
    guards, more = _equal_guards(block, owners)
    needs |= more
    keys: dict[SSAValue, Hashable] = {}
    for op in nested_ops(kernel):
        if isinstance(op, (*WRAPPING, *CASTS)) and (value := op.results[0]) in analysis.exacts:
            polynomial, premise = analysis.exact(value)
            is_exact = value not in analysis.unknowns and implies(needs, analysis.resolve(premise))
            if is_exact and value.type != i1 and not analysis.is_invariant(value):
                keys[value] = value.type, polynomial
    for guard, first in guards.items():
        guard.operands[0] = first.cond
    ids = zip(owners.ids, _global_ids(kernel), strict=True)
    _share(block, keys, {(index, polynomial): value for polynomial, value in ids})
    return needs


def _equal_guards(block: Block, owners: Owners) -> tuple[dict[scf.IfOp, scf.IfOp], Condition]:
    """For a conditional, an earlier one whose test means the same; and what it takes for that."""
    firsts: dict[Hashable, tuple[scf.IfOp, Condition]] = {}
    equals: dict[scf.IfOp, scf.IfOp] = {}
    needs, numbering = ALWAYS, Numbering()
    for guard in (op for op in block.ops if isinstance(op, scf.IfOp)):
        if meaning := _meaning(guard, owners):
            first, given = firsts.setdefault(meaning[0], (guard, meaning[1]))
            if not numbering.are_equal(first.cond, guard.cond):
                equals[guard], needs = first, both(needs, given, meaning[1])
    return equals, needs


def _meaning(guard: scf.IfOp, owners: Owners) -> tuple[Hashable, Condition] | None:
    """The polynomials that its test finds not to be negative."""
    analysis, scope = owners.analysis, owners.analysis.scope_of(guard.parent)
    facts = []
    for claim in conjuncts((guard.cond, True)):
        if (test := Comparison.of(claim)) is None or not test.is_order:
            return None
        facts += analysis.facts_of(test, scope)
    premise = analysis.resolve(both(*(fact.premise for fact in facts)))
    claims = frozenset(fact.polynomial for fact in facts if fact.polynomial.span.least < 0)
    return None if premise == NEVER else (claims, premise)


def _global_ids(kernel: par.Placed) -> list[SSAValue]:
    if not isinstance(kernel, par.GroupsOp):
        return list(kernel.body.block.args)
    b = Builder(InsertPoint.at_start(kernel.body.block), kernel.location)
    parts = zip(*map(b.values, (kernel.group_ids, kernel.sizes, kernel.item_ids)), strict=True)
    return [(group * size + item).ssa for group, size, item in parts]


def _share(block: Block, keys: dict[SSAValue, Hashable], known: dict[Hashable, SSAValue]) -> None:
    outer = len(known)
    op: Operation
    for op in block.ops:
        for value in (value for value in op.results if value in keys):
            if (first := known.setdefault(keys[value], value)) is not value:
                value.replace_all_uses_with(first)
        for inner in (inner for region in op.regions for inner in region.blocks):
            _share(inner, keys, known)
    while len(known) > outer:
        known.popitem()
