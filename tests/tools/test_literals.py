"""Arguments on the command line, and results as they print."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuopt import InputError
from gpuopt.support.signature import Array, Parameter, Scalar, Signature, Tuple
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.arguments import read_arguments
from gpuopt.tools.values.literals import parse_literal
from gpuopt.tools.values.printing import format_value, leaf_arrays

BOOL, INT, LONG, FLOAT, DOUBLE = map(Scalar, ["bool", "int32", "int64", "float32", "float64"])

PRINTED = [
    ("-42", INT),
    ("-9223372036854775808", LONG),
    ("true", BOOL),
    ("3.0", DOUBLE),
    ("[0.1, 0.0001, 10000000000.0, 1e+30, 3.4028235e+38, -0.0, -inf, nan]", Array(FLOAT)),
    ("[]", Array(INT)),
    ("[[], []]", Array(Array(INT))),
    ("[[1, 2], [3, 4]]", Array(Array(INT))),
    ("(1, [2.5], (true, 3))", Tuple((INT, Array(DOUBLE), Tuple((BOOL, LONG))))),
    ("[(1, 2.0), (3, 4.0)]", Array(Tuple((INT, DOUBLE)))),
    ("[]", Array(Tuple((INT, Array(INT))))),
    ("[[(1, [true, false])], [(2, [false, false])]]", Array(Array(Tuple((INT, Array(BOOL)))))),
]


def printed(value, type_):
    return "".join(format_value(list(leaf_arrays(value, type_)), type_))


@pytest.mark.parametrize(("text", "type_"), [*PRINTED, ("[(), ()]", Array(Tuple(())))])
def test_a_value_prints_as_it_is_written(text, type_):
    assert printed(parse_literal(text, type_, "x"), type_) == text


@pytest.mark.parametrize("suffix", numpy_files.SUFFIXES)
@pytest.mark.parametrize(("text", "type_"), PRINTED)
def test_a_saved_value_loads_again(text, type_, suffix, tmp_path):
    path = tmp_path / f"value{suffix}"
    with path.open("wb") as file:
        arrays = list(leaf_arrays(parse_literal(text, type_, "x"), type_))
        numpy_files.save(file, suffix, arrays, type_)
    assert printed(numpy_files.load(path.read_bytes(), type_, "x"), type_) == text


def test_an_array_of_tuples_is_read_as_a_tuple_of_arrays():
    days, amounts = parse_literal("[(1,2.5),(3,4),]", Array(Tuple((INT, FLOAT))), "x")
    np.testing.assert_array_equal(days, np.int32([1, 3]), strict=True)
    np.testing.assert_array_equal(amounts, np.float32([2.5, 4]), strict=True)


def test_large_arrays_print_as_python_lists_do():
    matrix = np.arange(300_000).reshape(-1, 3)
    assert printed(matrix, Array(Array(LONG))) == str(matrix.tolist())


@given(st.floats(width=32, allow_nan=False))
def test_a_printed_float_reads_back(value):
    assert np.float32(printed(value, FLOAT)) == np.float32(value)


@pytest.mark.parametrize(
    ("text", "type_", "column", "cause"),
    [
        ("", INT, 1, "the text ends"),
        ("1.5", INT, 1, "not an integer"),
        ("1_0", INT, 1, "not a number"),
        ("[1, 2147483648]", Array(INT), 5, "out of range for int32"),
        ("1,2", Array(INT), 1, "expected '['"),
        ("[1 2]", Array(INT), 4, "expected ',' or ']'"),
        ("[1,,2]", Array(INT), 4, "found ','"),
        ("[1, 2", Array(INT), 6, "the text ends"),
        ("[1]]", Array(INT), 4, "the end of the value"),
        ("[[1]]", Array(INT), 2, "found '['"),
        ("[[1], [2, 3]]", Array(Array(INT)), 1, "differ in length"),
        ("(1, 2, 3)", Tuple((INT, INT)), 6, "expected ')'"),
        ("2", BOOL, 1, "not true or false"),
    ],
)
def test_bad_literals(text, type_, column, cause):
    with pytest.raises(InputError) as caught:
        parse_literal(text, type_, "x")
    assert cause in caught.value.message
    assert caught.value.position.column == column


SCALE = Signature("scale", (Parameter("offset", INT), Parameter("factor", DOUBLE)), INT)


@pytest.mark.parametrize(
    "words", [["1", "2.5"], ["factor=2.5", "1"], ["2.5", "offset=1"], ["factor=2.5", "offset=1"]]
)
def test_arguments_by_place_and_by_name(words):
    assert read_arguments(words, SCALE) == [1, 2.5]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["1"], "needs a value for 'factor'"),
        (["1", "2", "3"], "too many"),
        (["offset=1", "offset=2"], "given twice"),
        (["1", "factr=2"], "did you mean 'factor'"),
        (["x", "2"], "argument 'offset': 'x' is not a number"),
        ([__file__, "2"], "write @"),
        (["@no-such-file", "2"], "cannot read 'no-such-file'"),
    ],
)
def test_bad_arguments(words, cause):
    with pytest.raises(InputError, match=cause):
        read_arguments(words, SCALE)
