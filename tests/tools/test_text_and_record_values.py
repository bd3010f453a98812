"""Characters, text, records and written parameters on the command line."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from gpuopt import InputError, to_device
from gpuopt.runtime.arguments import make_reader
from gpuopt.runtime.devices import open_device
from gpuopt.runtime.results import make_builder
from gpuopt.support.signature import Array, Char, Parameter, Record, Scalar, Signature, Text, Tuple
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.arguments import read_arguments
from gpuopt.tools.values.printing import format_value, leaf_arrays

LIBRARY = Path(__file__).parents[1] / "api" / "library.mlir"
INT = Scalar("int32")
POINT = Record((INT, Scalar("float64")), ("x", "y"), "Point")
PERSON = Record((Text(), Char(), INT), ("name", "grade", "age"), "Person")
LINE = Record((POINT, POINT), ("from", "to"))


def result_of(word, type_):
    """What a function that returns its argument gives."""
    [value] = read_arguments([word], Signature("f", (Parameter("v", type_),), None))
    cpu, leaves = open_device("cpu"), []
    make_reader(type_, cpu)(value, leaves)
    parts = (p if isinstance(p, bytes) else (to_device(p[0], cpu)._memory, p[1]) for p in leaves)
    return list(leaf_arrays(make_builder(type_, cpu)(parts, False), type_))


def shown(word, type_):
    return "".join(format_value(result_of(word, type_), type_))


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return f"@{tmp_path / 'data'}"

    return write


LITERALS = [
    (Char(), "'c'", "c"),
    (Char(), "(", "("),
    (Char(), r"'\n'", "\n"),
    (Char(), r"'\0'", "\0"),
    (Text(), "it's (bare), größe", "it's (bare), größe"),
    (Text(), r'"@a=\"b\"\t\xff"', '@a="b"\t\udcff'),
    (Text(), "", ""),
    (Array(Text()), '["a, b]", bare, ""]', "[a, b], bare, ]"),
    (Array(Text()), "[]", "[]"),
    (Array(Char()), "['a', b, ',']", "[a, b, ,]"),
    (POINT, "Point(1, 2)", "Point(1, 2.0)"),
    (Array(POINT), "[(1, 2), Point(3, 4)]", "[Point(1, 2.0), Point(3, 4.0)]"),
    (Array(PERSON), "[(\"Zoë B\", 'a', 3), (Al, b, 4)]", "[Person(Zoë B, a, 3), Person(Al, b, 4)]"),
    (Array(PERSON), "[]", "[]"),
    (LINE, "((1, 2), (3, 4))", "(Point(1, 2.0), Point(3, 4.0))"),
    (Tuple((Array(POINT), Text())), "([(1, 2)], a)", "([Point(1, 2.0)], a)"),
    (Array(Record((Array(Text()),), ("w",))), "[([a, bc]), ([d, e])]", "[([a, bc]), ([d, e])]"),
]


@pytest.mark.parametrize(("type_", "word", "expected"), LITERALS)
def test_literals(type_, word, expected):
    assert shown(word, type_) == expected


@pytest.mark.parametrize("suffix", numpy_files.SUFFIXES)
@pytest.mark.parametrize(("type_", "word", "expected"), LITERALS)
def test_what_is_saved_reads_back(file, type_, word, expected, suffix):
    numpy_files.save(saved := BytesIO(), suffix, result_of(word, type_), type_)
    assert shown(file(saved.getvalue()), type_) == expected


@pytest.mark.parametrize(
    ("type_", "content", "expected"),
    [
        (Text(), b"# raw\r\n\xff", "# raw\r\n\udcff"),
        (Char(), "#\n", "#"),
        (Array(Text()), "one line\n\n# three\n", "[one line, , # three]"),
        (Array(Text()), '["a #b"]\n', "[a #b]"),
        (Array(POINT), "[Point(1, 2.5)]\n", "[Point(1, 2.5)]"),
        (Array(POINT), "1,2.5\n3,4\n", "[Point(1, 2.5), Point(3, 4.0)]"),
        (Array(POINT), "first,second\n1,2.5\n", "[Point(1, 2.5)]"),
        (Array(POINT), "Y;X\n2,5;1\n", "[Point(1, 2.5)]"),
        (Array(POINT), "# y,x\n2.5,1\n", "[Point(1, 2.5)]"),
        (Array(POINT), "# a title\n#Y, x\n# m, m\n2.5 1\n", "[Point(1, 2.5)]"),
        (Array(POINT), "# y,x\nx,y\n1,2.5\n", "[Point(1, 2.5)]"),
        (Array(POINT), "# x (m), y (m)\n# y is rounded\n1,2.5\n# y,x\n", "[Point(1, 2.5)]"),
        (Array(PERSON), "# age,name,grade\n3,Al,a\n", "[Person(Al, a, 3)]"),
        (POINT, "y,x\n2.5,1\n", "Point(1, 2.5)"),
        (Array(LINE), "to.x,to.y,from.x,from.y\n1,2,3,4", "[(Point(3, 4.0), Point(1, 2.0))]"),
        (Array(Record((INT,), ("n",))), "n\n1\n2\n", "[(1), (2)]"),
        (Array(PERSON), 'age,name,grade\n3,"B, Zoë",a\n', "[Person(B, Zoë, a, 3)]"),
        (Array(PERSON), "B, Zoë;a;3\n\n#4;b;5\n", "[Person(B, Zoë, a, 3), Person(#4, b, 5)]"),
        (Array(PERSON), "name,grade,age\n", "[]"),
        (Array(PERSON), "age,name,grade,\n  \n3,Al,a,\n,,\n", "[Person(Al, a, 3)]"),
        (Array(PERSON), b"sep=;\r\n5,1,2 \x80;a;3\r\n", "[Person(5,1,2 €, a, 3)]"),
        (Array(Tuple((Text(), Text()))), "a,b\n\n,\n", "[(a, b), (, )]"),
        (PERSON, "Al,b,4\n", "Person(Al, b, 4)"),
    ],
)
def test_files(file, type_, content, expected):
    assert shown(file(content), type_) == expected


@pytest.mark.parametrize(
    ("type_", "content", "message"),
    [
        (Char(), "ab", "'ab' is not a character of one byte"),
        (Array(Text()), r'["\q"]', "unknown escape"),
        (Array(POINT), "[Point(1, 2), Pt(1, 2)]", "found 'Pt'"),
        (Array(POINT), "x,z\n1,2\n", "no column 'y', and has a column 'z'"),
        (Array(POINT), "# y,z\n1,2\n", ":1:1: .*not in the order x,y"),
        (Array(POINT), "\n# y (m), x (m)\n1,2\n", ":2:1: .*not in the order x,y"),
        (Array(POINT), "1,2,3\n", "expected 2 columns"),
        (POINT, "1,2\n3,4\n", "expected one row"),
        (Array(PERSON), "Al,b,4\nBo,c\n", ":2:1: .*expected 3 values"),
        (Array(PERSON), "sep=,\nAl,b,4,5\n", ":2:1: .*expected 3 values"),
        (Array(PERSON), "", "holds no data"),
        (Array(PERSON), "Al,b,old\n", "'old' in the column 'age' is not a number"),
        (Array(Array(Text())), "a,b\n", "a table cannot hold"),
    ],
)
def test_files_that_do_not_fit(file, type_, content, message):
    with pytest.raises(InputError, match=message):
        shown(file(content), type_)


def test_a_cell_may_be_long(file):
    name, digits = "a" * 200_000, "1" * 200_000
    assert shown(file(f"{name},b,4\n"), PERSON) == f"Person({name}, b, 4)"
    with pytest.raises(InputError, match="is not a number"):
        shown(file(f"1,2\n3,{digits}x\n"), Array(POINT))


def test_a_library_needs_an_entry(command):
    error = command("gpu-run", LIBRARY, status=1).stderr
    assert "text.next, größe, a.point, swap, assign with --entry" in error
    assert command("gpu-run", LIBRARY, "--entry", "größe", "é (x)").stdout == "é (x)\n"


@pytest.mark.thorough
def test_written_parameters_leave_their_files_alone(command, tmp_path):
    people = np.array([(31, "Zoë")], [("age", "i8"), ("name", "U3")])
    np.save(tmp_path / "a.npy", people)
    words = ["gpu-run", LIBRARY, "--entry", "swap", "@a.npy", "[(Bartholomew, 4)]"]
    assert command(*words).stdout == "[Person(Zoë, 31)]\n"
    command(*words, "-o", "out.npy")
    expected = np.array([("Zoë", 31)], [("name", "U3"), ("age", "i4")])
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), people, strict=True)
    assert command("gpu-run", LIBRARY, "--entry", "assign", "abc", "xyz").stdout == ""
