"""Passes that are written as xDSL's patterns, through the kit."""

from xdsl.dialects import arith
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from gpuopt.dialects.types import i32
from gpuopt.passes import kit


class Halve(RewritePattern):
    """x * 2n is (x + x) * n, with one op from the builder and one from the rewriter."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.MuliOp, rewriter: PatternRewriter):
        b = kit.Builder.before(op)
        x, factor = b.values(op.operands)
        if factor.constant % 2 == 0:
            half = b.constant(factor.constant // 2, i32)
            rewriter.replace(op, arith.MuliOp(*kit.unwrap([x + x, half])))


def test_patterns_apply_until_none_matches_and_keep_positions():
    b = kit.Builder.for_module(module := kit.ModuleOp([]))
    product = kit.Position("f", 2, 5)
    with b.located(kit.Position("f", 1, 1)), b.function("f", [("x", i32)]) as (x,):
        b.insert(arith.DivSIOp(x.ssa, x.ssa))
        with b.located(product):
            y = x * 12
        b.return_(y)

    kit.apply_patterns(module, Halve())
    module.verify()
    (left,), sums = kit.find(module, arith.MuliOp), kit.find(module, arith.AddiOp)
    assert b.value(left.rhs).constant == 3
    assert [kit.position_of(op) for op in (left, *sums)] == [product] * 3
    assert kit.find(module, arith.DivSIOp)
