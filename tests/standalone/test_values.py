"""An executable reads, prints and saves values as gpu-run does. These run under the sanitizers."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpuopt
from gpuopt.tools.values.arguments import read_arguments
from gpuopt.tools.values.printing import format_value, leaf_arrays

VALUES = Path(__file__).with_name("values.fugl")
POINT = np.dtype([("x", "f4"), ("größe", "i8")])
PERSON = np.dtype([("name", "U4"), ("home", POINT), ("flags", "?", (2,))])

with_fixtures = settings(
    deadline=None, derandomize=True, max_examples=150, suppress_health_check=list(HealthCheck)
)


@pytest.fixture
def echo(built, run):
    def call(entry, *words, **options):
        program = built(VALUES, "--device=cpu", f"--entry={entry}", sanitized=True)
        return run(program, *words, **options)

    return call


@pytest.fixture(scope="module")
def gpu_run():
    """What gpu-run would print, or None if it would refuse."""
    program = gpuopt.load(VALUES, device="interp")

    def call(entry, *words):
        function = program[entry]
        try:
            result = function(*read_arguments(words, function.signature))
        except gpuopt.InputError:
            return None
        type_ = function.signature.result
        return "".join(format_value(list(leaf_arrays(result, type_)), type_)) + "\n"

    return call


# ---- Literals ----


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ("ints", "[]"),
        ("ints", "[-2147483648, 2147483647]"),
        ("floats", "[0.1, 0.0001, 1e-05, 10000000000.0, 1e+30, 3.4028235e+38, -0.0, -inf, nan]"),
        ("matrix", "[[], []]"),
        ("matrix", "[[5e-324, 0.1], [1e+16, 123456789.125]]"),
        ("points", "[Point(1.5, -9223372036854775808), Point(2.0, 7)]"),
        ("people", "[]"),
        ("people", "[Person(Zoë, Point(1.0, 2), [true]), Person(Bo, Point(3.0, 4), [false])]"),
        ("words", "[a, größe]"),
    ],
)
@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_a_value_prints_as_it_is_written_and_is_saved_whole(
    echo, gpu_run, tmp_path, entry, text, suffix
):
    assert echo(entry, text).stdout == text + "\n"
    assert echo(entry, text, "-o", f"saved{suffix}").stdout == ""
    assert echo(entry, f"@saved{suffix}").stdout == text + "\n"
    assert gpu_run(entry, f"@{tmp_path}/saved{suffix}") == text + "\n"


@pytest.mark.thorough
def test_a_float_beside_a_tie_is_rounded_once(echo):
    done = echo("floats", "[16777217, 16777217.0000000001, 3.4028235677973366e38]")
    assert done.stdout == "[16777216.0, 16777218.0, 3.4028235e+38]\n"


@pytest.mark.thorough
def test_arguments_by_place_and_by_name(echo):
    done = echo("scalars", "s=two words", "-1e3", "--device", "cpu", "-inf", "c='\\x41'", "YES")
    assert done.stdout == "(-1000, -inf, true, A, two words)\n"
    assert echo("scalars", "--", 1, 2, 0, "-", "--help").stdout == "(1, 2.0, false, -, --help)\n"
    assert echo("scalars", 1, 2, 0, "x", "€=1").stdout == "(1, 2.0, false, x, €=1)\n"
    assert echo("scalars", 1, 2, 0, "x", b"\xff").stdout == "(1, 2.0, false, x, \udcff)\n"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ints", "[1, 2"], "argument 'xs': expected ',' or ']', but the text ends"),
        (["ints", "[2147483648]"], "'2147483648' is out of range for int32"),
        (["ints", "[1.5]"], "'1.5' is not an integer"),
        (["floats", "[1e39]"], "'1e39' is out of range for float32"),
        (["matrix", "[[1e999]]"], "is out of range for float64"),
        (["matrix", "[[1], []]"], "the lists in this list differ in length"),
        (["matrix", "zeros:3"], "expected an array of 2 dimensions"),
        (["matrix", "zeros:999999999999999999,99"], "it does not fit in memory"),
        (["ints"], "ints(xs: [int32]) -> [int32] needs a value for 'xs'"),
        (["ints", "[]", "[]"], "too many arguments"),
        (["ints", "ys=[]"], "has no parameter 'ys'"),
        (["ints", "xs=[]", "xs=[]"], "'xs' is given twice"),
        (["ints", "@absent"], "cannot read 'absent': No such file"),
        (["ints", "@."], "cannot read '.': Is a directory"),
        (["ints", "[]", "--global-size=1"], "is no kernel"),
        (["ints", "[]", "-o", "no/folder.npy"], "cannot write 'no/folder.npy'"),
    ],
)
def test_bad_arguments(echo, words, cause):
    assert cause in echo(*words, status=1).stderr


@pytest.mark.parametrize(
    "words", [["--fast"], ["-o", "out.txt"], ["--device"], ["--local-size=2x2"]]
)
def test_wrong_usage(echo, words):
    assert "usage: program" in echo("ints", "[]", *words, status=2).stderr


NUMBERS = st.one_of(
    st.from_regex(r"[-+]?[0-9]{0,21}(\.[0-9]{0,3}0{0,20})?([eE][-+]?[0-9]{0,3})?", fullmatch=True),
    st.sampled_from(
        ["9223372036854775807", "9223372036854775808", "-9.223372036854775808e18", "0x1", "1_0"]
    ),
    st.floats().map(repr),
)
TOKENS = [
    *"[[]]()(),,, ",
    "Person",
    "Point",
    "1",
    "2.5",
    "no",
    "é",
    '"a,\\n"',
    "'\\q'",
    '"',
    "Point(1, 2)",
]
PEOPLE = re.findall(r"'.*'|\w+|\S", "[('a b', Point(1, 2), [no, 1]), Person[c, [3, 4], [0, 0]]]")


@pytest.mark.thorough
@with_fixtures
@given(whole=NUMBERS, real=NUMBERS)
def test_any_number_is_read_as_gpu_run_reads_it(echo, gpu_run, whole, real):
    for words in ([whole, "0"], ["0", real]):
        words = *words, "0", "c", "s"
        assert (echo("scalars", "--", *words, status=None).stdout or None) == gpu_run(
            "scalars", *words
        )


@pytest.mark.thorough
@with_fixtures
@given(edits=st.dictionaries(st.integers(0, len(PEOPLE) - 1), st.sampled_from(TOKENS), max_size=2))
def test_any_literal_is_read_as_gpu_run_reads_it(echo, gpu_run, edits):
    text = " ".join(edits.get(place, token) for place, token in enumerate(PEOPLE))
    assert (echo("people", text, status=None).stdout or None) == gpu_run("people", text)


@pytest.mark.thorough
@with_fixtures
@given(st.lists(st.floats(width=32), max_size=50), st.lists(st.floats(), max_size=50))
def test_any_float_prints_as_gpu_run_prints_it(echo, gpu_run, singles, doubles):
    for entry, text in ("floats", str(singles)), ("matrix", str([doubles])):
        assert echo(entry, text).stdout == gpu_run(entry, text)


# ---- NumPy's files ----


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("entry", "array", "expected"),
    [
        ("ints", np.array([1, -2], ">i8"), "[1, -2]"),
        ("ints", np.array([True, False]), "[1, 0]"),
        ("ints", np.zeros(0), "[]"),
        ("floats", np.array([0.1, np.inf]), "[0.1, inf]"),
        ("floats", np.array([-0.5, 2**-24, np.nan], ">f2"), "[-0.5, 5.9604645e-08, nan]"),
        (
            "matrix",
            np.asfortranarray(np.uint8([[1, 2, 3], [4, 5, 6]])),
            "[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]",
        ),
        ("points", np.array([[1, 2], [3, 4]]), "[Point(1.0, 2), Point(3.0, 4)]"),
        (
            "points",
            np.array([(1, 2)], np.dtype([("größe", "i1"), ("x", "f8")], align=True)),
            "[Point(2.0, 1)]",
        ),
        (
            "people",
            np.array([("Zoë😀", (1, 2), [1, 0])], PERSON),
            "[Person(Zoë😀, Point(1.0, 2), [true, false])]",
        ),
        ("words", np.array(["é", "abc"], ">U9"), "[é, abc]"),
        ("words", np.array([b"a", b""]), "[a, ]"),
    ],
)
def test_an_array_is_converted_where_that_keeps_its_values(echo, tmp_path, entry, array, expected):
    np.save(tmp_path / "a.npy", array)
    assert echo(entry, "@a.npy").stdout == expected + "\n"
    with open(tmp_path / "a.npy", "rb") as file:
        assert echo(entry, "@-", stdin=file).stdout == expected + "\n"


@pytest.mark.parametrize(
    ("entry", "array", "cause"),
    [
        ("ints", np.array([1.0]), "expected int32, got float64"),
        ("ints", np.array([2**31]), "2147483648 is out of range for int32"),
        ("ints", np.array(["1"]), "expected int32, got text"),
        ("ints", np.array([[1]]), "expected an array of 1 dimension, got an array of shape (1, 1)"),
        ("ints", np.array([None]), "no elements of type '|O'"),
        ("floats", np.array([1j]), "no elements of type '<c16'"),
        ("floats", np.array([2**24 + 1]), "16777217 is not exact in float32"),
        ("floats", np.array([1e39]), "is out of range for float32"),
        ("points", np.zeros(2, "f4,i8"), "the field 'x' is missing"),
        ("points", np.zeros(2), "takes 2 array(s), but 'a.npy' holds 1"),
    ],
)
def test_an_array_that_does_not_fit(echo, tmp_path, entry, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in echo(entry, "@a.npy", status=1).stderr


def test_what_is_saved_is_what_numpy_would_save(echo, tmp_path):
    echo("people", "[(Zoë, (1, 2), [yes, no]), (Anna, (3, 4), [no, no])]", "-oa.npy")
    expected = np.array([("Zoë", (1, 2), [1, 0]), ("Anna", (3, 4), [0, 0])], PERSON)
    saved = np.load(tmp_path / "a.npy")
    assert saved.dtype == PERSON and saved.tobytes() == expected.tobytes()
    echo("scalars", 1, 2, "yes", "c", "text", "--output=a.NPZ")
    assert zipfile.ZipFile(tmp_path / "a.NPZ").testzip() is None
    assert [array.item() for array in np.load(tmp_path / "a.NPZ").values()] == [
        1,
        2,
        True,
        "c",
        "text",
    ]


def test_a_large_array_may_replace_its_own_file(echo, tmp_path):
    xs = np.random.default_rng(0).integers(-(2**31), 2**31, 1_000_003, np.int32)
    np.save(tmp_path / "xs.npy", xs)
    echo("ints", "@xs.npy", "-o", "xs.npy")
    assert np.array_equal(np.load(tmp_path / "xs.npy"), xs)
    assert [path.name for path in tmp_path.iterdir()] == ["xs.npy"]


def test_archives(echo, gpu_run, tmp_path):
    np.savez(file := tmp_path / "a.npz", größe=[1], x=[2])
    assert echo("points", "@a.npz").stdout == gpu_run("points", f"@{file}") == "[Point(2.0, 1)]\n"
    np.savez(tmp_path / "a.npz", np.ones(2), np.arange(2))
    assert echo("points", "@a.npz").stdout == "[Point(1.0, 0), Point(1.0, 1)]\n"
    np.savez(tmp_path / "a.npz", np.ones(2), np.arange(1))
    assert "differ in shape: (2,) and (1,)" in echo("points", "@a.npz", status=1).stderr
    np.savez_compressed(tmp_path / "a.npz", np.ones(2), np.arange(2))
    assert "compressed" in echo("points", "@a.npz", status=1).stderr


@pytest.mark.thorough
@with_fixtures
@given(data=st.data(), save=st.sampled_from([np.save, np.savez]))
def test_a_damaged_file_is_read_or_refused(echo, tmp_path, data, save):
    save(file := io.BytesIO(), np.zeros(2, PERSON))
    content = bytearray(file.getvalue())
    places, bytes_ = st.integers(0, len(content) - 1), st.sampled_from(b"\0\xff90(),[]'\\")
    for place, byte in data.draw(st.dictionaries(places, bytes_, max_size=3)).items():
        content[place] = byte
    (tmp_path / "a").write_bytes(content[: data.draw(st.none() | places)])
    done = echo("people", "@a", status=None)
    assert (done.stdout.startswith("["), "error: " in done.stderr) == (
        not done.returncode,
        done.returncode == 1,
    )


# ---- Text files ----


@pytest.mark.parametrize(
    ("entry", "content", "expected"),
    [
        ("ints", "\N{BYTE ORDER MARK}# made by hand\r\nrain (mm)\r\n1\r\n\r\n-2.0\r\n", "[1, -2]"),
        ("ints", "1, -2, 1e3", "[1, -2, 1000]"),
        ("ints", "[1,\n 2]\n", "[1, 2]"),
        ("matrix", "a b\n 1   2\n3 4\n", "[[1.0, 2.0], [3.0, 4.0]]"),
        ("matrix", "1\t2\n", "[[1.0, 2.0]]"),
        ("points", "größe,x\n1,2\n3,4\n", "[Point(2.0, 1), Point(4.0, 3)]"),
        ("points", "größe,X\n1,2\n", "[Point(2.0, 1)]"),
        ("points", "# a title here\n# größe,x\n1 2\n", "[Point(2.0, 1)]"),
        ("points", "# x (m), größe (m)\n1 2\n", "[Point(1.0, 2)]"),
        ("points", "a,b\n1,2.0e3\n", "[Point(1.0, 2000)]"),
        ("floats", "Δt\n1\n", "[1.0]"),
        ("words", "one\n\ntwo words\n", "[one, , two words]"),
    ],
)
def test_plain_tables(echo, tmp_path, entry, content, expected):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert echo(entry, "@a.csv").stdout == expected + "\n"
    assert echo(entry, "@-", input=content).stdout == expected + "\n"


@pytest.mark.parametrize(
    ("entry", "content"),
    [
        ("words", b"caf\xe9"),
        ("floats", b"None\t2.5\n-5\n2"),
        ("points", b"# z,x\n1,2"),
        ("points", "# größe by x\n1,2".encode()),
    ],
)
def test_what_might_be_misread_is_refused(echo, tmp_path, entry, content):
    (tmp_path / "a.csv").write_bytes(content)
    assert "a.csv" in echo(entry, "@a.csv", status=1).stderr


def test_a_mistake_in_a_table_is_located(echo, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,N/A\n")
    assert echo("matrix", "@a.csv", status=1).stderr.startswith(
        "a.csv:3:3: error: argument 'xs': 'N/A' is not"
    )


CELLS = [
    "1",
    "2",
    "234",
    "-5",
    "1.000",
    "2.5",
    "x",
    "größe",
    "X",
    "l2",
    "N/A",
    "#N/A",
    "nan",
    "",
    "# c",
    "# größe",
    "# x",
    "a 7",
    "sep=",
    '"3"',
]
LINES = st.builds(
    str.join,
    st.sampled_from([",", ",", ", ", " ", "\t", ";", ",\t"]),
    st.lists(st.sampled_from(CELLS[:6] * 4 + CELLS), min_size=1, max_size=3),
)


@pytest.mark.thorough
@settings(with_fixtures, max_examples=400)
@given(
    lines=st.lists(LINES, max_size=3), entry=st.sampled_from(["ints", "floats", "matrix", "points"])
)
def test_a_table_is_refused_or_read_as_gpu_run_reads_it(echo, gpu_run, tmp_path, lines, entry):
    (file := tmp_path / "a.csv").write_text("\n".join(lines))
    assert echo(entry, f"@{file}", status=None).stdout in ("", gpu_run(entry, f"@{file}"))
