from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.terminators import yielded
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.operators import plain_operator
from gpuopt.passes.arrays.proofs import Proof, prove_by_algebra, prove_by_cases
from gpuopt.passes.arrays.terms import split_off_terms
from gpuopt.passes.rewriting import enclosing, find, remark, terminator


@dataclass(frozen=True)
class InferAssociativity(ModulePass):
    """Flag the reductions and scans whose operator is provably associative, or commutative too.

    Fields of a tuple that do not depend on each other are proved separately. A min or max is
    rewritten to the `arith` op, however it was spelt, which gives it a neutral element. A
    reduction that only adds a term for each element becomes a map and a plain one.

        fa.reduce %xs { ^bb0(%a, %b): %c = arith.cmpi slt, %a, %b  %r = arith.select %c, %a, %b }

    becomes

        fa.reduce associative commutative %xs { ^bb0(%a, %b): %r = arith.minsi %a, %b }
    """

    name = "infer-associativity"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for fold in find(op, fa.Fold):
            _infer(fold)
            if fold.associative or enclosing(fold, fa.Primitive, fa.Traversal, fa.ForAllOp):
                continue
            if not (isinstance(fold, fa.ReduceOp) and split_off_terms(fold)):
                remark(fold, "runs in sequence: its operator is not known to be associative")


def _infer(fold: fa.Fold) -> None:
    if (proof := prove_associative(fold.body)) is not None:
        fold.associative = UnitAttr()
        if proof.commutative:
            fold.commutative = UnitAttr()


def prove_associative(combine: Region) -> Proof | None:
    """It also gives each field that turns out to be an `arith` op that spelling."""
    types = [value.type for value in yielded(combine)]
    # Regrouping would change which operands a check sees.
    if list(combine.block.arg_types) != types * 2 or not all(map(is_speculatable, combine.ops)):
        return None
    groups = _independent_fields(combine)
    proofs = [proof for fields in groups if (proof := _prove(combine, fields)) is not None]
    if len(proofs) < len(groups):
        return None
    end = terminator(combine)
    for (field, *_), proof in zip(groups, proofs, strict=True):
        if proof.equals is not None:
            sides = combine.block.args[field :: len(types)]
            plain = proof.equals.create(operands=sides, result_types=[types[field]])
            end.operands[field] = Builder.before(end).insert(plain).results[0]
    return Proof(all(proof.commutative for proof in proofs))


def _prove(combine: Region, fields: Sequence[int]) -> Proof | None:
    if len(fields) == 1 and plain_operator(combine, fields[0]) is not None:
        return Proof(commutative=True)
    if len(fields) == 1 and _skips_nan(combine, fields[0]):
        return Proof(commutative=True)
    if len(fields) == 1 and yielded(combine)[fields[0]] in combine.block.args:
        return Proof(commutative=False)  # The first or the last, of any type.
    return prove_by_cases(combine, fields) or prove_by_algebra(combine, fields)


def _skips_nan(combine: Region, field: int) -> bool:
    """Whether the field is the `minnumf` or `maxnumf` of both sides."""
    op, sides = yielded(combine)[field].owner, combine.block.args[field :: len(yielded(combine))]
    return isinstance(op, (arith.MinnumfOp, arith.MaxnumfOp)) and set(op.operands) == set(sides)


def _independent_fields(combine: Region) -> list[list[int]]:
    """Split the fields into groups, none of which reads a field of another."""
    count = len(yielded(combine))
    reads: dict[SSAValue, set[int]] = {arg: {arg.index % count} for arg in combine.block.args}
    for op in combine.ops:
        fields = set[int]().union(*(reads.get(value, ()) for value in inputs_of(op)))
        reads.update(dict.fromkeys(op.results, fields))
    groups: list[set[int]] = []
    for field, value in enumerate(yielded(combine)):
        group = {field} | reads.get(value, set())
        touching = [other for other in groups if other & group]
        groups = [other for other in groups if not other & group] + [group.union(*touching)]
    return [sorted(group) for group in groups]
