"""What may be passed for each type, seen through a function that returns its argument."""

import array

import numpy as np
import pytest

from gpuopt.runtime.arrays import to_device
from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Scalar, Tuple

BOOL, I8, I32, I64, U64, F32, F64 = map(
    Scalar, ["bool", "int8", "int32", "int64", "uint64", "float32", "float64"]
)
PAIRS = Array(Tuple((I32, F64)))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def misaligned(values):
    return np.frombuffer(b"\0" + np.array(values, np.int32).tobytes(), np.int32, offset=1)


KEPT = [
    (I8, -128, -128),
    (I32, True, 1),
    (I64, -(2**63), -(2**63)),
    (U64, 2**64 - 1, 2**64 - 1),
    (BOOL, 1, True),
    (BOOL, False, False),
    (F32, 0.1, np.float32(0.1)),
    (F32, 2**24, np.float32(2**24)),
    (F32, 2**40, np.float32(2**40)),
    (F32, 1e-60, np.float32(0)),
    (F32, -np.inf, np.float32("-inf")),
    (F32, np.nan, np.float32("nan")),
    (F64, 2**100, 2.0**100),
]
LOST = [
    (I8, 128),
    (I32, 1.0),
    (I32, np.nan),
    (I64, 2**63),
    (I64, 10**5000),
    (U64, -1),
    (BOOL, 2),
    (BOOL, 1.0),
    (F32, 2**24 + 1),
    (F32, 2**63 - 1),
    (F32, 1e39),
    (F64, 2**53 + 1),
    (F64, 2**64 - 1),
    (F64, 10**400),
    (F64, 1j),
    (I32, "1"),
    (I32, None),
]


@pytest.mark.parametrize(("type_", "given", "expected"), KEPT)
def test_a_value_that_is_kept_converts_in_every_form(echo, type_, given, expected):
    for scalar in (given, np.array(given), np.array(given)[()]):
        got = echo(type_)(scalar)
        assert type(got) is type(expected)
        np.testing.assert_equal(got, expected)
    for xs in ([given], (given,), np.array([given]), np.array([given], object)):
        np.testing.assert_array_equal(echo(Array(type_))(xs), np.array([expected], type_.dtype))


@pytest.mark.parametrize(("type_", "given"), LOST, ids=range(len(LOST)))
def test_a_value_that_is_lost_is_refused_in_every_form(echo, type_, given):
    for scalar in (given, np.array(given)):
        with pytest.raises(InputError, match="'xs'"):
            echo(type_)(scalar)
    for xs in ([0, given], np.array([given]), np.array([0, given], object)):
        with pytest.raises(InputError, match="'xs'"):
            echo(Array(type_))(xs)


@pytest.mark.parametrize(
    "given",
    [
        range(1, 4),
        np.arange(4, dtype=np.int32)[1:],
        np.array([3, 0, 2, 0, 1], np.int32)[::-2],
        np.array([1, 2, 3], ">i4"),
        misaligned([1, 2, 3]),
        np.ma.array([1, 2, 3]),
        array.array("h", [1, 2, 3]),
        [np.int8(1), np.uint64(2), 3],
        OnlyDLPack(np.array([1, 0, 2, 0, 3])[::2]),
    ],
)
def test_forms_of_an_array(echo, given):
    got = echo(Array(I32))(given)
    assert (type(got), got.dtype, got.tolist()) == (np.ndarray, np.int32, [1, 2, 3])


@pytest.mark.parametrize(
    ("type_", "given", "message"),
    [
        (Array(Array(I32)), [[1], [2, 3]], "ragged"),
        (Array(I32), [1, [2]], "ragged"),
        (Array(I32), np.zeros((2, 2), np.int32), r"1 dimension, got an array of shape \(2, 2\)"),
        (Array(I32), 5, "1 dimension, got 5"),
        (Array(I32), {1, 2}, "type set"),
        (Array(I32), [[], []], "1 dimension"),
        (Array(I32), np.ma.array([1, 2], mask=[0, 1]), "masked"),
        (Array(I32), np.ma.array(np.zeros(1, "i4,i4"), mask=[(0, 1)]), "masked"),
        (Array(Array(I32)), [[1, 2], np.ma.array([1, 2], mask=[0, 1])], "masked"),
        (Array(I32), np.zeros(2, "i4,i4"), "records"),
        (Array(I64), np.zeros(2, "m8[s]"), "timedelta"),
        (Array(I32), range(2**50), "memory"),
        (Array(F64), [0.5, 2**53 + 1], "not exact"),
        (Array(F32), [0.5, 2**24 + 1], "not exact"),
        (I32, [1], "a single int32"),
        (PAIRS, ([1, 2], [1.0]), "differ in shape"),
        (PAIRS, [(1, 2, 3)], "tuple of 2"),
        (PAIRS, [1, 2], "tuple of 2"),
        (PAIRS, np.zeros((2, 3), np.int32), "tuple of 2"),
        (Tuple((I32, I32)), 1, "tuple of 2"),
        (Tuple(()), 0, r"expected \(\)"),
    ],
)
def test_refusals_say_why(echo, type_, given, message):
    with pytest.raises(InputError, match=f"argument 'xs': .*{message}"):
        echo(type_)(given)


def test_integers_that_numpy_would_round_stay_exact(echo):
    assert echo(Array(U64))([2**63 + 1, 1, np.int64(2)]).tolist() == [2**63 + 1, 1, 2]
    assert echo(Array(I64))(range(2**62, 2**62 + 2)).tolist() == [2**62, 2**62 + 1]


@pytest.mark.parametrize(
    ("given", "shape"), [([], (0, 0, 0)), ([[], []], (2, 0, 0)), (np.zeros((3, 0, 2)), (3, 0, 2))]
)
def test_empty_arrays_fit_any_rank(echo, given, shape):
    assert echo(Array(Array(Array(I32))))(given).shape == shape


def test_a_result_is_never_the_argument(echo):
    xs = np.arange(12, dtype=np.int32).reshape(3, 4)
    for given in (xs, xs.T, to_device(xs, "cpu")):
        got = echo(Array(Array(I32)))(given)
        np.testing.assert_array_equal(got, given)
        assert not np.shares_memory(got, given)


@pytest.mark.parametrize(
    "given",
    [
        ([1, 2, 3], [4, 5, 6]),
        [(1, 4), (2, 5), (3, 6)],
        [[1, 4], [2, 5], [3, 6]],
        np.array([(1, 4), (2, 5), (3, 6)], "i2,f4"),
        np.array([(1, 4), (2, 5), (3, 6)]),
    ],
)
def test_forms_of_an_array_of_tuples(echo, given):
    assert [field.tolist() for field in echo(PAIRS)(given)] == [[1, 2, 3], [4, 5, 6]]


def test_nested_tuples(echo):
    type_ = Tuple((BOOL, Array(Tuple((I32, Array(I8)))), Tuple(()), Array(Tuple(()))))
    flag, (keys, rows), unit, units = echo(type_)((True, [(1, [2, 3]), (4, [5, 6])], (), [(), ()]))
    assert (flag, keys.tolist(), rows.tolist()) == (True, [1, 4], [[2, 3], [5, 6]])
    assert (unit, units) == ((), [(), ()])
    assert [field.shape for field in echo(PAIRS)([])] == [(0,), (0,)]
