"""Characters, text and records, through a function that returns its argument."""

import pickle
from collections import namedtuple

import numpy as np
import pytest

from gpuopt.runtime.arrays import DeviceArray, to_device
from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Char, Record, Scalar, Text, Tuple

INT, FLOAT = Scalar("int32"), Scalar("float32")
POINT = Record((INT, FLOAT), ("x", "y"), "Point")
POINTS = np.array([(1, 0.5), (2, 1.5)], [("x", "i4"), ("y", "f4")])
SHAPE = Record(
    (Text(), Char(), POINT, Array(POINT), Array(INT), Tuple((INT, INT)), Tuple(())),
    ("label", "mark", "centre", "corners", "counts", "pair", "unit"),
    "Shape",
)
SHAPE_DTYPE = np.dtype(
    [
        ("label", "U5"),
        ("mark", "U1"),
        ("centre", POINTS.dtype),
        ("corners", POINTS.dtype, (2,)),
        ("counts", "i4", (3,)),
        ("pair", "i4,i4"),
        ("unit", []),
    ]
)
SHAPES = [
    ("größe", "a", (1, 2.0), [(3, 4.0), (5, 6.0)], [7, 8, 9], (1, 2), ()),
    ("", "b", (0, 0.5), [(0, 1.0), (2, 3.0)], [4, 5, 6], (3, 4), ()),
]


def same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("given", ["a", b"a", 97, np.uint8(97), np.str_("a")])
def test_a_character_comes_back_as_a_string(echo, given):
    assert echo(Char())(given) == "a"


def test_every_byte_is_a_character(echo):
    identity = echo(Char())
    characters = [bytes([code]).decode(errors="surrogateescape") for code in range(256)]
    assert list(map(identity, range(256))) == list(map(identity, characters)) == characters
    same(echo(Array(Char()))(characters), np.array(characters))


@pytest.mark.parametrize("text", ["", "plain", "größe €", "\udcff\udc80", "a\0b\0"])
def test_text_comes_back_as_it_went(echo, text):
    data = text.encode(errors="surrogateescape")
    for given in (text, data, bytearray(data), np.frombuffer(data, np.uint8)):
        got = echo(Text())(given)
        assert (type(got), got) == (str, text)


@pytest.mark.parametrize(
    "rows", [[], [""], ["a", "", "three"], ["€", "a\0b", "\udcff"], [["a", "bc"], ["größe", ""]]]
)
def test_arrays_of_text(echo, rows):
    expected = np.array(rows, str)
    identity = echo(Array(Text()) if expected.ndim == 1 else Array(Array(Text())))
    encoded = np.char.encode(expected, "utf-8", "surrogateescape") if rows else np.array([], "S1")
    wide = expected.astype(">U9")
    for given in (rows, expected, wide, wide[::-1].copy()[::-1], encoded, expected.astype(object)):
        same(identity(given), expected)


def test_text_leaves_a_device_as_a_string(echo, gpu):
    assert echo(Text(), gpu)(to_device(np.frombuffer(b"abc", np.uint8), gpu)) == "abc"


@pytest.mark.parametrize(
    "given",
    [
        (1, 0.5),
        {"y": 0.5, "x": 1},
        POINTS[["y", "x"]][0],
        namedtuple("Other", "y x")(0.5, 1),
    ],
    ids=["tuple", "dict", "void", "named tuple"],
)
def test_a_single_record(echo, given):
    got = echo(POINT)(given)
    assert got == (got.x, got.y) == (got["x"], got["y"]) == (got[0], got[-1]) == (1, 0.5)
    assert str(got) == repr(pickle.loads(pickle.dumps(got))) == "Point(1, 0.5)"
    assert echo(POINT)(got) == got


def test_fields_may_have_the_names_of_a_tuples_methods(echo):
    got = echo(Record((INT, Text()), ("count", "index")))((1, "a"))
    assert (got.count, got.index, repr(got)) == (1, "a", "(1, 'a')")


@pytest.mark.parametrize(
    "given",
    [
        POINTS,
        POINTS[["y", "x"]].astype([("y", "f8"), ("x", "i8")]),
        POINTS.tolist(),
        list(POINTS),
        [{"y": y, "x": x} for x, y in POINTS.tolist()],
        (POINTS["x"], POINTS["y"]),
        {"y": POINTS["y"], "x": POINTS["x"]},
    ],
)
def test_an_array_of_records(echo, given):
    same(echo(Array(POINT))(given), POINTS)


def test_records_of_every_kind_of_field(echo):
    shapes = np.array(SHAPES, SHAPE_DTYPE)
    same(echo(Array(SHAPE))(SHAPES), shapes)
    same(echo(Array(SHAPE))(shapes), shapes)
    same(echo(Array(Array(SHAPE)))(np.stack([shapes] * 3)), np.stack([shapes] * 3))
    assert echo(Array(SHAPE))([]).shape == echo(Array(SHAPE))(shapes[:0]).shape == (0,)
    one = echo(SHAPE)(shapes[0])
    assert (one.label, one.mark, one.centre.y, one.unit) == ("größe", "a", 2.0, ())
    same(one.corners, shapes["corners"][0])


def test_records_stay_on_a_device_as_their_fields(echo, gpu):
    identity = echo(Array(POINT), gpu)
    got = identity(identity((to_device(POINTS["x"], gpu), POINTS["y"])))
    assert isinstance(got.y, DeviceArray)
    same(got.y.numpy(), POINTS["y"])


def test_out_takes_a_structured_array(echo):
    shapes = np.array(SHAPES, SHAPE_DTYPE)
    out = np.zeros(2, [(name, SHAPE_DTYPE[name]) for name in reversed(SHAPE_DTYPE.names)])
    assert echo(Array(SHAPE))(shapes, out=out) is out
    for name in SHAPE_DTYPE.names:
        same(out[name], shapes[name])
    with pytest.raises(InputError, match=r"'out'.*too short for 'four'"):
        echo(Array(Text()))(["four"], out=np.zeros(1, "U3"))


@pytest.mark.parametrize(
    ("type_", "given", "message"),
    [
        (Char(), "é", "one byte, got 'é'"),
        (Char(), "", "one byte"),
        (Char(), 256, "out of range"),
        (Array(Char()), ["a", "bc"], "one byte, got 'bc'"),
        (Text(), 5, "expected an array"),
        (Text(), "\ud800", "UTF-8 has no character"),
        (Text(), ["a", "b"], "a single string"),
        (Array(Text()), "abc", "strings in 1 dimension, got 'abc'"),
        (Array(Text()), ["a", 1], "expected text, got 1"),
        (POINT, {"x": 1}, "the field 'y' is missing"),
        (POINT, (1.5, 1), "field 'x': expected int32"),
        (Array(POINT), POINTS[["x"]], "the field 'y' is missing"),
        (Array(POINT), np.zeros(1, [(name, "i4") for name in "xyz"]), "there is no field 'z'"),
        (Array(POINT), ([1], [1.0, 2.0]), "differ in shape"),
    ],
)
def test_what_does_not_fit_is_named(echo, type_, given, message):
    with pytest.raises(InputError, match=f"argument 'xs': .*{message}"):
        echo(type_)(given)
