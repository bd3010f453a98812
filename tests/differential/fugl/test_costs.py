"""Each of these would take hours if a `set` or a `push` copied its array. Each result is a sum."""

import pytest

import gpuopt

N = 1_000_000
SUM = N * (N - 1) // 2

PRELUDE = """
type Stack { Int64 pushes, [Int64] items }
func add(Int64 a, Int64 b -> Int64) { a + b }
func sum([Int64] xs -> Int64) { reduce(xs, 0, add) }
func sums([[Int64]] m -> Int64) { sum(map(m, sum)) }
func upTo(Int64 n -> [Int64]) { list(0, n - 1, abs) }
func singles(Int64 n -> [[Int64]]) { list(0, n - 1, func (Int64 i) { [i] }) }
func times(Int64 n, (Int64 -> Void) f) { for(0, n - 1, f) }
"""

CASES = {
    "queue": """let mutable [Int64] xs = upTo(n) {
        times(n, func (Int64 i) { push(xs, first(xs)) xs = tail(xs) }) sum(xs) }""",
    "queue_that_pops_first": """let mutable [Int64] xs = upTo(n) {
        times(n, func (Int64 i) { let Int64 x = first(xs) { xs = tail(xs) push(xs, x) } })
        sum(xs) }""",
    "queue_of_rows": """let mutable [[Int64]] m = singles(n) {
        times(n * 3, func (Int64 i) { push(m, first(m)) m = tail(m) }) sums(m) }""",
    "stack_of_rows": """let mutable [[Int64]] m = singles(n) {
        times(n * 3, func (Int64 i) { let [Int64] top = last(m) { m = init(m) push(m, top) } })
        sums(m) }""",
    "buckets_in_turn": """let mutable [[Int64]] m = list(0, 999, func (Int64 i) { upTo(0) }) {
        times(n, func (Int64 i) { push(get(m, i % 1000), i) }) sums(m) }""",
    "buckets_of_buckets": """let mutable [[[Int64]]] m = [[[0], [0]], [[0]]] {
        times(n, func (Int64 i) { push(get(m, i & 1), [0]) push(get(get(m, i & 1), i / 8), i) })
        sum(map(m, sums)) }""",
    "rows_of_another_length": """let mutable [[Int64]] m = singles(n) {
        times(n, func (Int64 i) { set(m, i, [i, 1, -1]) }) sums(m) }""",
    "rows_swapped": """let mutable [[Int64]] m = singles(n) {
        times(n - 1, func (Int64 i) { let [Int64] a = get(m, i), [Int64] b = get(m, i + 1) {
            if first(a) < first(b) { set(m, i, b) set(m, i + 1, a) } } })
        sums(m) }""",
    "row_read_while_the_next_is_set": """let mutable [[Int64]] m = singles(n) {
        for(1, n - 1, func (Int64 i) { let [Int64] above = get(m, i - 1) {
            times(length(above), func (Int64 j) { set(get(m, i), j, get(above, j) + 1) }) } })
        sums(m) }""",
    "field_of_a_record": """let mutable Stack s = Stack(0, []) {
        times(n, func (Int64 i) { s = Stack(s.pushes + 1, append(s.items, i)) }) sum(s.items) }""",
    "field_of_an_element": """let mutable [Stack] ss = [Stack(0, []), Stack(0, [])] {
        times(n, func (Int64 i) { let Stack s = get(ss, i & 1) {
            set(ss, i & 1, Stack(s.pushes + 1, append(s.items, i))) } })
        sum(first(ss).items) + sum(last(ss).items) }""",
    "fold_that_appends": "sum(reduce(upTo(n), upTo(0), append))",
    "two_buffers": """let mutable [Int64] a = upTo(n), mutable [Int64] b = a {
        times(n, func (Int64 i) { set(a, i, get(b, i)) let [Int64] t = a { a = b b = t } })
        sum(a) }""",
    "appended_through_recursion": """sum(build([], 0, n)) }
        func build([Int64] xs, Int64 lo, Int64 hi -> [Int64]) { if hi - lo == 1 { append(xs, lo) }
            else { let Int64 mid = (lo + hi) / 2 { build(build(xs, lo, mid), mid, hi) } }""",
    "read_and_set_through_recursion": """
        let mutable [Int64] xs = upTo(n) { turn(xs, 0, n) sum(xs) } }
        func turn(mutable [Int64] xs, Int64 lo, Int64 hi -> Void) { if hi - lo > 1 {
            let Int64 x = get(xs, lo), Int64 mid = (lo + hi) / 2 {
                set(xs, lo, get(xs, hi - 1)) set(xs, hi - 1, x)
                turn(xs, lo, mid) turn(xs, mid, hi) } }""",
    "variable_on_the_heap": """let mutable [Int64] xs = [],
        [(Int64 -> Void)] fs = [push(xs), func (Int64 i) { xs = append(xs, i) }] {
        times(n, func (Int64 i) { get(fs, i & 1)(i) }) sum(xs) }""",
    "rows_on_the_heap": """let mutable [[Int64]] m = [[0]], [(Int64 -> Void)] fs = [
            func (Int64 i) { push(m, first(m)) push(get(m, length(m) - 1), i) },
            func (Int64 i) { set(m, i / 2 + 1, append(last(m), i)) }] {
        times(n, func (Int64 i) { get(fs, i & 1)(i) }) sums(m) }""",
    "closures_in_a_queue": """let mutable [(Int64 -> Int64)] fs =
        list(0, n - 1, func (Int64 i) { add(i) }) {
        times(n, func (Int64 i) { push(fs, first(fs)) fs = tail(fs) })
        sum(map(fs, func ((Int64 -> Int64) f) { f(0) })) }""",
    "element_that_is_used_later": """let mutable [Int64] xs = upTo(n), mutable Int64 total = 0 {
        times(n, func (Int64 i) { let Int64 x = get(xs, i) { set(xs, i, 0) total = total + x } })
        total }""",
    "square_matrix_given_to_recursion": """let [[Int64]] m = singles(n), mutable Int64 total = 0 {
        times(n, func (Int64 i) { total = total + peek(m, i, 1) })
        total + peek([[0], [0, 0]], 0, 1) } }
        func peek([[Int64]] m, Int64 i, Int depth -> Int64) {
            if depth == 0 { first(get(m, i)) } else { max(peek(m, i, 0), peek(m, 0, depth - 1)) }""",
    "copy_made_in_a_rare_branch": """let mutable [Int64] xs = upTo(n), mutable [Int64] best = xs {
        times(n, func (Int64 i) { set(xs, i, i) if i == 7 { best = xs } }) sum(best) }""",
    "kernel_in_a_loop": """let mutable [Int64] xs = list(1, n, func (Int64 i) { i * 0 }) {
        times(n, func (Int64 i) { gpu(0).for(func (Int64 j) { set(xs, i + j, i) }) }) sum(xs) }""",
    "old_array_read_by_a_map": """let mutable [Int64] xs = upTo(n), mutable Int64 total = 0 {
        times(n, func (Int64 i) { let [Int64] two = list(0, 1, func (Int64 j) { get(xs, i) * j }) {
            set(xs, i, 0) total = total + sum(two) } })
        total }""",
    "tail_call_with_a_variable": """let mutable [Int64] xs = [] { fill(xs, n - 1) sum(xs) } }
        func fill(mutable [Int64] xs, Int64 i -> Void) { if i >= 0 { push(xs, i) fill(xs, i - 1) }""",
    "pair_that_is_threaded": """sum(grow(Stack(0, []), 0, n).items) }
        func grow(Stack s, Int64 lo, Int64 hi -> Stack) {
            if hi - lo == 1 { Stack(s.pushes + 1, append(s.items, lo)) }
            else { grow(grow(s, lo, (lo + hi) / 2), (lo + hi) / 2, hi) }""",
    "both_parameters_one_variable": """let mutable [Int64] xs = [] { both(xs, xs, 0, n) sum(xs) } }
        func both(mutable [Int64] a, mutable [Int64] b, Int64 lo, Int64 hi -> Void) {
            if hi - lo == 1 { push(a, 0) set(b, length(a) - 1, lo) }
            else { both(a, b, lo, (lo + hi) / 2) both(b, a, (lo + hi) / 2, hi) }""",
}


@pytest.mark.parametrize("name", CASES)
def test_change_takes_constant_time(name):
    text = f"{PRELUDE}\nfunc total(Int64 n -> Int64) {{ {CASES[name]} }}"
    assert gpuopt.compile(text, "fugl", device="cpu")["total"](N) == SUM
