"""The builder's arithmetic against Python's, both when it folds and when the program runs."""

import math
import operator
from itertools import product

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp

import gpuopt
from gpuopt.dialects import check, fa
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.types import bit_width, f32, f64, i1, i8, i16, i32, i64, index, is_float
from gpuopt.support.source import Position

DTYPES = {
    i1: np.bool_,
    i8: np.int8,
    i16: np.int16,
    i32: np.int32,
    i64: np.int64,
    index: np.int64,
    f32: np.float32,
    f64: np.float64,
}


def wrap(number, width):
    return int.from_bytes((number % 2**width).to_bytes(width // 8), signed=True)


def quot(x, y):
    return -(-x // y) if (x < 0) != (y < 0) else x // y


def integers(width):
    top = 2 ** (width - 1)
    return [-top, -top + 1, -65, -8, -7, -2, -1, 0, 1, 2, 3, 7, 8, width - 1, width, top - 1]


DIVISIONS = {
    "//": (lambda b, x, y: x // y, operator.floordiv),
    "%": (lambda b, x, y: x % y, operator.mod),
    "quot": (Builder.quot, quot),
    "rem": (Builder.rem, lambda x, y: x - y * quot(x, y)),
}
"""How to build each operator, and what it means on unbounded integers."""


def operators(width):
    shared = [getattr(operator, name) for name in ["add", "sub", "mul", "and_", "or_", "xor"]]
    relations = [getattr(operator, name) for name in ["lt", "le", "gt", "ge"]]
    return {
        **{op.__name__: (lambda b, x, y, op=op: op(x, y), op) for op in shared + relations},
        "eq": (lambda b, x, y: x.eq(y), operator.eq),
        "ne": (lambda b, x, y: x.ne(y), operator.ne),
        "<<": (lambda b, x, y: x << y, lambda x, y: x << y % width),
        ">>": (lambda b, x, y: x >> y, lambda x, y: x >> y % width),
        "min": (Builder.min, min),
        "max": (Builder.max, max),
        "neg": (lambda b, x, y: -x, lambda x, y: -x),
        "abs": (lambda b, x, y: abs(x), lambda x, y: abs(x)),
        "~": (lambda b, x, y: ~x, lambda x, y: ~x),
    }


def scratch_builder():
    return Builder.for_module(ModuleOp([]))


def elementwise(types, body):
    """Compile `body(b, *scalars) -> scalars`, as a function from lists to a list for each."""
    module = ModuleOp([])
    b = Builder.for_module(module)
    with b.function("f", [(f"xs{n}", fa.ArrayType(t)) for n, t in enumerate(types)]) as arrays:
        region = b.region(types, lambda *xs: body(b, *xs), fa.YieldOp)
        b.return_(b.record(*b.emit_all(fa.MapOp([array.ssa for array in arrays], region))))
    program = gpuopt.compile(str(module), language="mlir", device="cpu")

    def run(*columns):
        arrays = [np.array(c, DTYPES[t]) for c, t in zip(columns, types, strict=True)]
        return [np.asarray(result).tolist() for result in program(*arrays)]

    return run


def cases(width, kind):
    """A table of operators, the pairs on which they are defined, and their results by name."""
    table = DIVISIONS if kind == "divisions" else operators(width)
    pairs = [(x, y) for x, y in product(integers(width), repeat=2) if y or kind != "divisions"]
    results = {name: [wrap(f(*pair), width) for pair in pairs] for name, (_, f) in table.items()}
    return {name: build for name, (build, _) in table.items()}, pairs, results


@pytest.mark.parametrize("kind", ["divisions", "others"])
@pytest.mark.parametrize("type_", [i8, i32, i64], ids=str)
def test_integer_operators_at_run_time(type_, kind):
    table, pairs, expected = cases(bit_width(type_), kind)
    run = elementwise([type_] * 2, lambda b, x, y: [build(b, x, y) for build in table.values()])
    assert dict(zip(table, run(*zip(*pairs, strict=True)), strict=True)) == expected


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["divisions", "others"])
@pytest.mark.parametrize("type_", [i8, i64], ids=str)
def test_integer_operators_fold_to_what_they_compute(type_, kind):
    b, (table, pairs, expected) = scratch_builder(), cases(bit_width(type_), kind)
    operands = [(b.constant(x, type_), b.constant(y, type_)) for x, y in pairs]
    folded = {name: [build(b, *p).constant for p in operands] for name, build in table.items()}
    assert folded == expected


@pytest.mark.parametrize("type_", [i8, i64], ids=str)
def test_unsigned_operators(type_):
    width = bit_width(type_)
    table = {
        Builder.quot: operator.floordiv,
        Builder.rem: operator.mod,
        Builder.min: min,
        Builder.max: max,
        Builder.shift_right: lambda x, y: x >> y % width,
        lambda b, x, y, unsigned: b.compare("lt", x, y, unsigned=unsigned): operator.lt,
    }
    pairs = [(x, y) for x, y in product(integers(width), repeat=2) if y]
    run = elementwise([type_] * 2, lambda b, x, y: [f(b, x, y, unsigned=True) for f in table])
    assert run(*zip(*pairs, strict=True)) == [
        [wrap(f(x % 2**width, y % 2**width), width) for x, y in pairs] for f in table.values()
    ]
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        run([1], [0])


@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_a_constant(name):
    build, meaning = DIVISIONS[name]
    xs, divisors = integers(32), [-(2**31), -8, -7, -1, 1, 2, 7, 8, 2**30, 2**31 - 1]
    run = elementwise([i32], lambda b, x: [build(b, x, divisor) for divisor in divisors])
    assert run(xs) == [[wrap(meaning(x, divisor), 32) for x in xs] for divisor in divisors]


@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_zero_faults_where_it_was_built(name):
    def divide(b, x, y):
        with b.located(Position("source.txt", 7, 9)):
            return [DIVISIONS[name][0](b, x, y)]

    with pytest.raises(gpuopt.RunError, match=r"source\.txt:7:9: error: division by zero"):
        elementwise([i32, i32], divide)([4, 5], [2, 0])


@pytest.mark.parametrize(("divisor", "checks"), [(7, 0), (-1, 0), (0, 1)])
def test_a_constant_divisor_is_checked_only_if_it_is_zero(divisor, checks):
    b = scratch_builder()
    b.div(b.undefined(i32), divisor)
    assert sum(isinstance(op, check.ThatOp) for op in b.point.block.ops) == checks


def test_a_python_number_may_come_first():
    b = scratch_builder()
    for name in "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift":
        apply = getattr(operator, name)
        assert apply(-77, b.constant(5, i32)).constant == apply(-77, 5)


def test_equality_with_a_number_is_not_decided_while_building():
    x = scratch_builder().undefined(i32)
    for relation in operator.eq, operator.ne:
        with pytest.raises(TypeError, match=r"x\.eq\(0\)"):
            relation(x, 0)


def test_div_and_mod_take_a_negative_index():
    run = elementwise([index, index], lambda b, x, y: [b.div(x, y), b.mod(x, y), b.mod(x, 4)])
    assert run([-1, -7], [3, 5]) == [[-1, -2], [2, 3], [3, 1]]


def test_index_division():
    xs, ys = zip(*product([0, 1, 7, 8, 9, 2**62], [1, 3, 8]), strict=True)
    run = elementwise([index, index], lambda b, x, y: [x // y, x % y, b.ceil_div(x, y)])
    expected = [(x // y, x % y, -(-x // y)) for x, y in zip(xs, ys, strict=True)]
    assert list(zip(*run(xs, ys), strict=True)) == expected


def converted(number, type_):
    if type_ == i1:
        return number != 0
    if is_float(type_):
        with np.errstate(over="ignore"):
            return DTYPES[type_](number).item()
    top = 2 ** (bit_width(type_) - 1)
    if isinstance(number, float):
        return 0 if math.isnan(number) else int(max(-top, min(number, top - 1)))
    return wrap(number, bit_width(type_))


def samples(type_):
    if type_ == i1:
        return [False, True]
    if not is_float(type_):
        return integers(bit_width(type_))
    sizes = [0.0, 0.1, 0.9, 1.5, 127.5, 129.0, 2.0**31, 2.0**63, 1e300, math.inf]
    return [converted(x, type_) for x in (*sizes, *(-size for size in sizes), math.nan)]


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_conversions(source):
    xs = samples(source)
    run = elementwise([source], lambda b, x: [x.to(target) for target in DTYPES])
    np.testing.assert_equal(run(xs), [[converted(x, target) for x in xs] for target in DTYPES])


def test_unsigned_conversions():
    def convert(b, byte, word, real):
        pairs = (byte, i32), (byte, index), (byte, f32), (word, f64), (real, i8), (real, index)
        return [b.convert(x, type_, unsigned=True) for x, type_ in pairs]

    run = elementwise([i8, index, f64], convert)
    assert run([-1, 5, -128], [-1, 5, -(2**63)], [200.5, -3.0, 1e30]) == [
        *[[255, 5, 128]] * 3,
        [2.0**64, 5, 2.0**63],
        [200 - 256, 0, -1],
        [200, 0, -1],
    ]


def test_integer_conversions_fold():
    b, types = scratch_builder(), [t for t in DTYPES if not is_float(t)]
    for source, target in product(types, repeat=2):
        folded = [b.constant(x, source).to(target).constant for x in samples(source)]
        assert folded == [converted(x, target) for x in samples(source)], (source, target)


@pytest.mark.parametrize("type_", [f32, f64], ids=str)
def test_float_operators(type_):
    pairs = list(product([-2.5, 0.1, 3.0, math.inf, math.nan], repeat=2))
    xs, ys = np.array(pairs, DTYPES[type_]).T

    def shared(x, y):
        return [x + y, x - y, x * y, x / y, 1 - x, 2 / x, -x, abs(x), x < y, x <= y, x > y, x >= y]

    run = elementwise(
        [type_] * 2, lambda b, x, y: [*shared(x, y), x.eq(y), x.ne(y), b.min(x, y), b.max(x, y)]
    )
    with np.errstate(invalid="ignore"):
        expected = [*shared(xs, ys), xs == ys, xs != ys, np.minimum(xs, ys), np.maximum(xs, ys)]
    np.testing.assert_equal(run(xs, ys), [column.tolist() for column in expected])


def test_false_is_less_than_true():
    pairs = list(product([False, True], repeat=2))
    run = elementwise([i1, i1], lambda b, x, y: [x < y, x >= y, b.min(x, y), b.max(x, y), ~x])
    expected = [(x < y, x >= y, min(x, y), max(x, y), not x) for x, y in pairs]
    assert list(zip(*run(*zip(*pairs, strict=True)), strict=True)) == expected


def test_bitcast_keeps_the_bits():
    xs = [0.0, -0.0, 1.5, -math.inf]
    run = elementwise([f64], lambda b, x: [b.bitcast(x, i64), b.bitcast(x, index)])
    assert run(xs) == [np.array(xs).view(np.int64).tolist()] * 2
    run = elementwise([index], lambda b, x: [b.bitcast(x, f64)])
    assert run(np.array(xs).view(np.int64)) == [xs]


@pytest.mark.parametrize("arms", [2, 9], ids=["nested", "switched"])
def test_cases_take_the_first_arm_that_holds(arms):
    def classify(b, x):
        table = [(lambda n=n: x <= n, lambda n=n: [x * n]) for n in range(arms)]
        return b.cases(table, lambda: [-x])

    xs = range(-1, arms + 2)
    expected = [next((x * n for n in range(arms) if x <= n), -x) for x in xs]
    assert elementwise([i32], classify)(xs) == [expected]


def test_identities_insert_no_arithmetic():
    b = scratch_builder()
    x = b.undefined(i32)
    same = [x + 0, 0 + x, x - 0, x * 1, x | 0, x ^ 0, x & -1, x & x, b.min(x, x), b.quot(x, 1)]
    same += [x.to(index).to(i32), b.select(b.constant(1, i1), x, 5), x << 32, x // 1]
    assert [value.ssa for value in same] == [x.ssa] * len(same)
    assert [v.constant for v in (x * 0, x - x, x ^ x, x | -1, x.eq(x), x < x)] == [
        0,
        0,
        0,
        -1,
        1,
        0,
    ]
    assert not any(isinstance(op, arith.SignlessIntegerBinaryOperation) for op in b.point.block.ops)


@pytest.mark.parametrize("holds", [False, True])
def test_a_constant_condition_leaves_one_branch_but_builds_both(holds):
    b, built = scratch_builder(), []
    x, y = b.undefined(f32), b.undefined(f32)

    def negated(value):
        built.append(value)
        return [-value]

    (result,) = b.if_else(b.constant(holds, i1), lambda: negated(x), lambda: negated(y))
    taken, other = (x, y) if holds else (y, x)
    assert result.ssa.owner is b.previous and b.previous.operand is taken.ssa
    assert set(built) == {x, y} and not other.ssa.uses


def test_what_is_not_an_identity_stays():
    b = scratch_builder()
    x, n = b.undefined(f32), b.undefined(index)
    assert (x * 0).constant is None and x.eq(x).constant is None
    assert (x + 0).ssa is not x.ssa
    assert n.to(i32).to(index).ssa is not n.ssa


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, x: x + b.constant(1, i64), "expected a value of type i32, not i64"),
        (lambda b, x: x + 0.5, "0.5 is not a constant of type i32"),
        (lambda b, x: x / x, "does not apply to i32"),
        (lambda b, x: x.to(f32) & 1, "does not apply to f32"),
        (lambda b, x: bool(x < 1), "known only when the program runs"),
    ],
)
def test_misuse_is_a_type_error(misuse, message):
    b = scratch_builder()
    with pytest.raises(TypeError, match=message):
        misuse(b, b.undefined(i32))
