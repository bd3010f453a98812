"""Listings and their differences, without a page."""

from hypothesis import given
from hypothesis import strategies as st
from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, f32, i32, i64
from xdsl.parser import Parser
from xdsl.rewriter import Rewriter

from gpuopt import registry
from gpuopt.explore.alignment import align
from gpuopt.explore.edits import edits_between
from gpuopt.explore.listings import Lister

CHAIN = """
func.func @f(%x: i32) -> i32 {
  %0 = arith.constant 2 : i32
  %1 = arith.addi %x, %0 : i32
  %2 = arith.addi %1, %0 : i32
  %3 = arith.muli %2, %1 : i32
  %4 = arith.constant 0.0 : f32
  cf.br ^next(%3 : i32)
^next(%5: i32):
  func.return %5 : i32
}
"""


def changes(rewrite):
    """The lines that a diff shows, once `rewrite` has had the function and its first ops."""
    module, lister = Parser(registry.new_context(), CHAIN).parse_module(), Lister()
    before = lister.listing(module).lines
    (function,) = module.ops
    rewrite(function, list(function.body.first_block.ops))
    edits = edits_between(before, lister.listing(module).lines)
    signs = {"add": "+", "remove": "-"}
    return [signs[kind] + line.text for kind, lines in edits if kind in signs for line in lines]


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 9)))
def test_an_alignment_pairs_equal_items_in_order(old, new):
    pairs = align(old, new)
    assert all(old[i] == new[j] for i, j in pairs)
    for side in zip(*pairs, strict=True):
        assert list(side) == sorted(set(side))
    assert bool(pairs) == bool(set(old) & set(new))


@given(st.lists(st.booleans()))
def test_removing_distinct_items_keeps_all_the_others(kept):
    new = [i for i, is_kept in enumerate(kept) if is_kept]
    assert [i for i, _ in align(range(len(kept)), new)] == new


def test_aligning_repetitive_text_takes_few_comparisons():
    comparisons = 0

    class Item(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            nonlocal comparisons
            comparisons += 1
            return int(self) == int(other)

    old, new = ([Item(i % period) for i in range(20_000)] for period in (3, 4))
    assert len(align(old, new)) >= 10_000
    assert comparisons < 20 * len(old)


def test_a_new_op_renumbers_nothing():
    def insert(function, ops):
        function.body.first_block.insert_op_before(arith.ConstantOp(IntegerAttr(7, i32)), ops[0])

    assert changes(insert) == ["+%6 = arith.constant 7 : i32"]


def test_a_copy_of_a_function_is_no_change():
    assert changes(lambda function, _: Rewriter.replace_op(function, function.clone())) == []


def test_the_users_of_a_replaced_op_do_not_change():
    def replace(_, ops):
        Rewriter.replace_op(ops[1], arith.SubiOp(*ops[1].operands))

    assert changes(replace) == ["-%1 = arith.addi %x, %0 : i32", "+%1 = arith.subi %x, %0 : i32"]


def test_another_operand_is_a_change_even_in_a_copy():
    def rewire(function, ops):
        ops[3].operands[0] = ops[1].result
        Rewriter.replace_op(function, function.clone())

    assert changes(rewire) == ["-%3 = arith.muli %2, %1 : i32", "+%3 = arith.muli %1, %1 : i32"]


def test_a_change_in_place_shows_even_between_equal_numbers():
    def negate(_, ops):
        ops[4].properties["value"] = FloatAttr(-0.0, f32)

    assert changes(negate) == [
        "-%4 = arith.constant 0.000000e+00 : f32",
        "+%4 = arith.constant -0.000000e+00 : f32",
    ]


def test_a_new_type_shows_where_it_is_used():
    def widen(_, ops):
        Rewriter.replace_value_with_new_type(ops[3].result, i64)

    assert "+cf.br ^next(%3 : i64)" in changes(widen)


def test_an_op_that_cannot_print_itself_is_shown_in_generic_form():
    def spoil(_, ops):
        ops[1].operands = []

    assert any('= "arith.addi"()' in line for line in changes(spoil))
