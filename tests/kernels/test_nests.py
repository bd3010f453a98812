"""Parallel loops inside parallel loops, which change a matrix in place, against NumPy."""

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

SHAPES = [(0, 5), (5, 0), (1, 1), (1, 4099), (4099, 1), (7, 3), (6, 64), (33, 67), (130, 1030)]

NEST = """par.for %m {{
^bb0(%i: index):
  %top = arith.muli %i, %n : index
  %k = arith.index_cast %i : index to T
  {prelude}
  par.for {columns} {{
  ^bb0(%j: index):
    {position}
    %x = memref.load %xs[%at] : memref<?xT>
    {change}
    memref.store %y, %xs[%at] : memref<?xT>
    par.yield
  }}
  {epilogue}
  par.yield
}}"""
PARTS = {
    "prelude": "",
    "columns": "%n",
    "position": "%at = arith.addi %top, %j : index",
    "change": "%y = arith.addi %x, %k : T",
    "epilogue": "",
}
CHECK = """%end = arith.addi %top, %n : index
%fits = arith.cmpi ule, %end, %length : index
check.that %fits, "row {0} is missing"(%i)
"""


def nest(**parts):
    return NEST.format(**PARTS | parts)


def on_first(then):
    """Code on `%first`, the first element of a row that has one."""
    return f"""%any = arith.cmpi sgt, %n, %c0 : index
    %f = scf.if %any -> (T) {{
      %first = memref.load %xs[%top] : memref<?xT>
      {then}
      scf.yield %first : T
    }} else {{
      scf.yield %k : T
    }}"""


TRIPLE_FIRST = on_first("""%two = arith.addi %first, %first : T
%three = arith.addi %two, %first : T
memref.store %three, %xs[%top] : memref<?xT>""")
HALVE_UNTIL_ODD = """%one = arith.constant 1 : T
%y = scf.while (%v = %x) : (T) -> T {
  %bit = arith.andi %v, %one : T
  %even = arith.cmpi ne, %bit, %one : T
  scf.condition(%even) %v : T
} do {
^bb0(%w: T):
  %half = arith.shrsi %w, %one : T
  scf.yield %half : T
}"""
DOWN = "%left = arith.muli %j, %m : index\n%at = arith.addi %left, %i : index"


def numbers(a):
    return np.arange(len(a))[:, None]


def tripled(a):
    return a * np.where(np.arange(a.shape[1]), 1, 3)


CASES = {
    "plain": (nest(), lambda a: a + numbers(a)),
    "column-major": (nest(position=DOWN), lambda a: a.reshape(a.shape[::-1]) + numbers(a).T),
    "divergent": (nest(change=HALVE_UNTIL_ODD), lambda a: a // (a & -a)),
    "prelude reads what the loop writes": (
        nest(prelude=on_first(""), change="%y = arith.subi %x, %f : T"),
        lambda a: a - a[:, :1],
    ),
    "prelude writes": (nest(prelude=CHECK + TRIPLE_FIRST), lambda a: tripled(a) + numbers(a)),
    "epilogue": (nest(prelude=CHECK, epilogue=TRIPLE_FIRST), lambda a: tripled(a + numbers(a))),
    "triangle": (
        nest(prelude="%few = arith.minsi %i, %n : index", columns="%few"),
        lambda a: a + np.tri(*a.shape, -1, int) * numbers(a),
    ),
}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "type_"),
    [*((name, "i32") for name in CASES), *(("plain", type_) for type_ in ("i8", "i16", "i64"))],
)
def test_results(in_place, name, type_):
    text, reference = CASES[name]
    program, dtype = in_place(text, type_), f"int{type_[1:]}"
    for shape in SHAPES:
        a = np.random.default_rng(shape).integers(1, 100, shape, dtype)
        expected = reference(a).astype(dtype).ravel()
        np.testing.assert_array_equal(program(a.ravel(), *shape), expected, err_msg=str(shape))


def test_negative_lengths_run_nothing(in_place):
    assert in_place(nest())([7] * 6, -2, -3).tolist() == [7] * 6


@pytest.mark.parametrize(
    "parts", [{"prelude": CHECK}, {"prelude": CHECK + TRIPLE_FIRST}], ids=["repeated", "split off"]
)
def test_a_row_that_fails_its_check_is_left_alone(in_place, parts):
    """Running the rows that are missing would reach far outside the memory."""
    with pytest.raises(gpuopt.RunError, match=r"row \d+ is missing"):
        in_place(nest(**parts))(np.ones(1000, np.int32), 50_000, 1000)


def test_checks_count_without_columns(in_place):
    prelude = "%less = arith.remui %i, %length : index\n%ok = arith.cmpi eq, %less, %i : index\n"
    program = in_place(nest(prelude=prelude + 'check.that %ok, "row {0}"(%i)'))
    assert program([1, 2], 2, 0).tolist() == [1, 2]
    with pytest.raises(gpuopt.RunError, match="row 2"):
        program([1, 2], 3, 0)


LOAD = "^bb0(%i: index):\n%x = memref.load %xs[%i] : memref<?xT>\n"
ADD = "combine {\n^bb0(%l: T, %r: T):\n%lr = arith.addi %l, %r : T\npar.yield %lr : T\n}\n"
LONE_LOOPS = {
    "map": f"par.for %m {{\n{LOAD}memref.store %zero, %xs[%i] : memref<?xT>\npar.yield\n}}",
    "reduce": f"""%sum = par.reduce commutative %m neutral(%zero : T) -> T {{
        {LOAD}par.yield %x : T
    }} {ADD}%none = arith.cmpi eq, %sum, %zero : T
    check.that %none, "it has terms"
    """,
    "scan": f"""%spare = place.alloc %length : !place.buffer<T>
    %sums = place.acquire write %spare : !place.buffer<T> -> memref<?xT>
    %count = par.scan %m neutral(%zero : T) fields [0] into(%sums : memref<?xT>) {{
        {LOAD}par.yield %x : T
    }} {ADD}%none = arith.cmpi eq, %count, %c0 : index
    check.that %none, "it counts {{0}}"(%count)
    """,
}


@pytest.mark.parametrize(
    "name", ["map", *(pytest.param(n, marks=pytest.mark.thorough) for n in ("reduce", "scan"))]
)
def test_a_lone_loop_of_negative_length_runs_nothing(in_place, name):
    program = in_place(f"%zero = arith.constant 0 : T\n{LONE_LOOPS[name]}")
    assert program([7] * 6, -500_000, 0).tolist() == [7] * 6
