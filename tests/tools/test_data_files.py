"""`@FILE`: what people save is read as they meant it, or refused at the line at fault."""

import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuopt import InputError
from gpuopt.support.signature import Array, Char, Scalar, Text, Tuple
from gpuopt.tools.values import numpy_files, tables
from gpuopt.tools.values.files import read_value

BOOL, INT, LONG, FLOAT, DOUBLE = map(Scalar, ["bool", "int32", "int64", "float32", "float64"])
INTS, DOUBLES, MATRIX = Array(INT), Array(DOUBLE), Array(Array(DOUBLE))
PAIRS = Array(Tuple((INT, DOUBLE)))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "data.csv"

    def read(content, type_):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return plain(read_value(str(path), type_))

    return read


def plain(value):
    return tuple(map(plain, value)) if isinstance(value, tuple) else np.asarray(value).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "1\n-2\n1000\n",
        "1\r\n-2\r\n1000",
        "1\r-2\r1000\r",
        "1,-2,1000",
        "1, -2, 1000,\n",
        "1,\t-2,\t1000\n",
        "1;-2;1000;\n",
        "1\t-2\t1000\t\n",
        "1|-2|1000",
        "  1   -2 \t 1000 \n",
        "1,\n-2,\n1000\n",
        ",1\n,-2\n,1000\n",
        "\n\n1\n\n-2\n  \n,,\n1000\n\n",
        "value\n1\n-2\n1000\n",
        "x1,x2,x3\n1,-2,1000\n",
        "Rainfall 2024\n1\n-2\n1000\n",
        "2024 rainfall, by day\n\nrain (mm)\n1\n-2\n1000\n",
        "Report;;\nExported;2024-01-02;\na;b;c\n1;-2;1000\n",
        '"value"\n"1"\n"-2"\n"1000"\n',
        '"1", "-2", "1000"\n',
        "# made by hand\n1  # one\n# 7\n-2\n1000\n",
        "sep=;\n1;-2;1000\n",
        "+1\n-2.0\n1e3\n",
        "1.0000e+00\n-2.0000e+00\n1.0000e+03\n",
        "1\n\N{MINUS SIGN}2\n1\N{NO-BREAK SPACE}000\n",
        "1\n-2\n1'000\n",
        '1.0\n-2\n"1,000"\n',
        "[1, -2, 1000]\n",
        "Sensor 7\n\N{FULLWIDTH DIGIT ONE}\n-2\n1000\n",
        "[mm]\n1\n-2\n1000\n",
        "\N{BYTE ORDER MARK}1\n-2\n1000\n",
        "größe\n1\n-2\n1000\n".encode("cp1252"),
        "größe\r\n1\r\n-2\r\n1000\r\n".encode("utf-16"),
        "1\n-2\n1000\n".encode("utf-16-be"),
        "1\n-2\n1000\n".encode("utf-32"),
    ],
)
def test_forms_of_one_list(read, content):
    assert read(content, INTS) == [1, -2, 1000]


@pytest.mark.parametrize(
    ("content", "type_", "expected"),
    [
        ("count\n42\n", INT, 42),
        ("9223372036854775807\n-9223372036854775808", Array(LONG), [2**63 - 1, -(2**63)]),
        ("9007199254740993.0\n9.007199254740993e15", Array(LONG), [2**53 + 1] * 2),
        ("flag\nTRUE\nfalse\n1\nno\n", Array(BOOL), [True, False, True, False]),
        ("inf\n-Infinity\n.5\n", DOUBLES, [np.inf, -np.inf, 0.5]),
        ("1.234\n2.500\n", DOUBLES, [1.234, 2.5]),
        ("1,5;2,25\n3;1.234,5\n", MATRIX, [[1.5, 2.25], [3, 1234.5]]),
        ("1,5\t2,250\n", DOUBLES, [1.5, 2.25]),
        ('"1,5"\n"2,250"\n', DOUBLES, [1.5, 2.25]),
        ("sep=;\n1,5\n2,25\n", DOUBLES, [1.5, 2.25]),
        ('"1,234.5","2,000"\n', DOUBLES, [1234.5, 2000]),
        ("1.5;2.250\n", DOUBLES, [1.5, 2.25]),
        ("a b\n1 2\n3 4\n", MATRIX, [[1, 2], [3, 4]]),
        ("1\n2\n", MATRIX, [[1], [2]]),
        ("day,mm\n1,0.5\n2,7\n", PAIRS, ([1, 2], [0.5, 7])),
        ("day;mm\n1;0,5\n2;7\n", PAIRS, ([1, 2], [0.5, 7])),
        ("1 0.5\n", PAIRS, ([1], [0.5])),
        ("3,0.5\n", Tuple((INT, DOUBLE)), (3, 0.5)),
        ("[[1, 0.5],\n [2, 7]]", PAIRS, ([1, 2], [0.5, 7])),
    ],
)
def test_the_type_directs_the_reading(read, content, type_, expected):
    assert read(content, type_) == expected


@pytest.mark.parametrize(
    ("content", "type_", "line", "cause"),
    [
        ("1O\n2\n3\n", INTS, 1, "'1O' is not a number"),
        ("l2\n2\n3\n", INTS, 1, "'l2' is not a number"),
        ("mm\n1..5\n2\n", DOUBLES, 2, "not a number"),
        ("mm\nabout 12\n2\n", DOUBLES, 3, "line 2 has 2"),
        ("$5\n2\n", DOUBLES, 1, "not a number"),
        ("12 mm\n2\n", DOUBLES, 2, "line 1 has 2"),
        ("mm\nN/A\n2\n", DOUBLES, 2, "not a number"),
        ("1\n#N/A\n2\n", DOUBLES, 2, "not a number"),
        ("1\n#DIV/0!\n2\n", DOUBLES, 2, "not a number"),
        ("1\n#####\n2\n", DOUBLES, 2, "not a number"),
        ('1\n""\n2\n', DOUBLES, 2, "missing"),
        ("ture\nfalse\n", Array(BOOL), 1, "not true or false"),
        ("x,2\n3,4\n", MATRIX, 1, "'x' is not a number"),
        ("x,2,3\n", INTS, 1, "'x' is not a number"),
        ("1\n2\n\ntotal\n3\n", INTS, 4, "'total' is not a number"),
        ("1,,3\n", INTS, 1, "missing in column 2"),
        (",2,3\n", INTS, 1, "missing in column 1"),
        ("a,b\n1,\n2,\n", INTS, 2, "'b' is missing"),
        ("1,2\n3\n", MATRIX, 2, "1 value, but line 1 has 2"),
        (",a\n0,5\n1,7\n", MATRIX, 2, "row numbers"),
        ("1,2\n3,4\n", INTS, 1, "one row or one column"),
        ("1,2,3\n4,5,6\n", PAIRS, 1, "2 columns"),
        ("1\n2.5\n", INTS, 2, "not an integer"),
        ("1\nnan\n", INTS, 2, "not an integer"),
        ("1\n2147483648\n", INTS, 2, "out of range"),
        ("1\n1e999999999999\n", INTS, 2, "out of range"),
        ("1\n1e39\n", Array(FLOAT), 2, "out of range"),
        ("1\n1e999\n", DOUBLES, 2, "out of range"),
        ("mm\n1,5\n2,25\n", DOUBLES, 2, "decimal comma"),
        ("1\n2,5\n", DOUBLES, 2, "decimal comma"),
        ("1 234\n2 345\n", INTS, 1, "thousands separator"),
        ("1,234", INT, 1, "one number"),
        ("1,234, 5,678\n", INTS, 1, "thousands separators"),
        ("1,5 2,5\n", DOUBLES, 1, "both spaces and commas"),
        ('7\n"1,234"\n', DOUBLES, 2, "could mean 1234 or 1.234"),
        ("7\n1.000\n", INTS, 2, "could mean 1000 or 1.000"),
        ("1.234;5\n", DOUBLES, 1, "could mean 1234 or 1.234"),
        ("1,5;2\n2.5;3\n", MATRIX, 2, "decimal mark"),
        ("just words\n", INTS, 1, "no data"),
        ("", INTS, 1, "no data"),
        ("[1,\n x]", INTS, 2, "'x' is not a number"),
    ],
)
def test_doubt_is_an_error_at_its_line(read, content, type_, line, cause):
    with pytest.raises(InputError) as caught:
        read(content, type_)
    assert cause in caught.value.message
    assert caught.value.position.line == line


@given(
    rows=st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(st.floats(allow_nan=False), min_size=n, max_size=n), min_size=1)
    ),
    separator=st.sampled_from([",", ", ", "\t", " "]),
    quote=st.sampled_from(["", '"']),
)
def test_any_matrix_reads_back(read, rows, separator, quote):
    lines = (separator.join(f"{quote}{value!r}{quote}" for value in row) for row in rows)
    assert read("\n".join(lines), MATRIX) == rows


@given(st.text('0123456789,;. \t\n"#-eax[]()', max_size=30), st.sampled_from([INTS, MATRIX, PAIRS]))
def test_any_text_is_read_or_located(read, content, type_):
    try:
        assert read(content, type_) is not None
    except InputError as error:
        assert 1 <= error.position.line <= content.count("\n") + 1


@pytest.mark.parametrize(
    "array",
    [np.array([(1, 0.5), (2, 7)], "i4,f8"), np.array([[1, 0.5], [2, 7]])],
    ids=["structured", "columns"],
)
def test_tuples_from_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert plain(read_value(str(tmp_path / "a.npy"), PAIRS)) == ([1, 2], [0.5, 7])


def test_pickled_and_damaged_npy_are_refused(tmp_path, read):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "whole.npy", np.arange(100))
    for data in (tmp_path / "objects.npy").read_bytes(), (tmp_path / "whole.npy").read_bytes()[:-9]:
        with pytest.raises(InputError, match="cannot read"):
            read(data, INTS)


def test_a_row_of_characters_is_a_tuple(tmp_path):
    np.save(tmp_path / "a.npy", np.array(["a", "c"]))
    assert read_value(str(tmp_path / "a.npy"), Tuple((Char(), Char()))) == ("a", "c")


def test_what_numpy_loads_but_cannot_use_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([2**31], ">u4").view(">U1"))
    with pytest.raises(InputError, match="its text is not Unicode"):
        read_value(str(tmp_path / "a.npy"), Array(Text()))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("xs.npy", "1, 2")
    with pytest.raises(InputError, match="its member 'xs' is no array"):
        read_value(str(tmp_path / "a.npz"), INTS)


def test_a_workbook_is_refused(read):
    with pytest.raises(InputError, match="save it as CSV"):
        read(b"PK\3\4\x14\0\6\0[Content_Types].xml", INTS)


@given(
    st.lists(st.text('0123456789,;.\t "-e', min_size=1, max_size=7), min_size=1, max_size=3),
    st.sampled_from([INTS, MATRIX, PAIRS]),
)
def test_reading_in_bulk_changes_nothing(read, lines, type_):
    def outcome():
        try:
            return read("\n".join(lines), type_)
        except InputError:
            return None

    in_bulk = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "read_in_bulk", lambda *_: None)
        assert outcome() == in_bulk


def test_a_npy_that_is_cut_short_is_told_alike_whether_read_or_mapped(tmp_path):
    np.save(path := tmp_path / "cut.npy", np.arange(9))
    path.write_bytes(path.read_bytes()[:-1])
    message = r"cannot read '.*cut\.npy': it ends before its last element$"
    with pytest.raises(InputError, match=message):
        numpy_files.map_file(str(path))
    with pytest.raises(InputError, match=message):
        numpy_files.load(path.read_bytes(), INTS, str(path))


@pytest.mark.parametrize("layout", ["{}\n2\n", "[{}, 2]", "x\n{}\n\n2 # the slow reader\n"])
@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("16777217", 2**24),
        ("16777217.0000000001", 2**24 + 2),
        ("-16777218.9999999999", -(2**24 + 2)),
        ("7.0064923216240854e-46", 2.0**-149),
        ("3.4028235677973366e38", 2.0**128 - 2.0**104),
    ],
)
def test_a_float_beside_a_tie_is_rounded_once(read, layout, text, nearest):
    assert read(layout.format(text), Array(FLOAT)) == [nearest, 2]
