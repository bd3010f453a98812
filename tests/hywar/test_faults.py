"""A fault stops the program at its place, which `§` marks."""

import numpy as np
import pytest

import gpuopt


@pytest.mark.parametrize(
    ("marked", "bad", "message"),
    [
        ("map (§div 100) xs", [1, 0], "division by zero"),
        (r"sum (map (\x -> 7 `§rem` x) xs)", [1] * 9999 + [0], "division by zero"),
        ("xs §!! 1", [1], "index 1 is out of range for length 1"),
        ("map (xs §!!) xs", [0, -1], "index -1 is out of range for length 2"),
        ("§reduce (+) xs", [], "empty"),
        ("§maximum (filter odd xs)", [2], "empty"),
        ("§minimum xs", [], "empty"),
        ("§head xs", [], "'head' of an empty list"),
        ("§last xs", [], "'last' of an empty list"),
        ("§tail xs", [], "'tail' of an empty list"),
        ("§init xs", [], "'init' of an empty list"),
        ("map (2 §^) xs", [-3], "the exponent -3 is negative"),
        ("let §f x | x > 0 = 1 | x < 0 = 2 in map f xs", [1, 0], "no guard holds"),
        ("let §f 1 = 2 in map f xs", [3], "no pattern matches"),
        ("let §[a, b] = xs in a + b", [3], "the pattern does not match"),
        ("§[0, head xs .. 9]", [0], "step of 0"),
        pytest.param(
            "§length [0 .. head xs]",
            [2**31 - 1],
            "the length 2147483648 does not fit in Int",
            marks=pytest.mark.compiled,
        ),
        (
            "length §[fromIntegral (head xs) .. 9223372036854775807 :: Int64] :: Int64",
            [-1],
            "too far apart",
        ),
        (r"§transpose (map (\n -> [1 .. n]) xs)", [1, 2], "length"),
        (r"§map (\n -> [1 .. n]) xs", [1, 2], "length"),
    ],
)
def test_fault(build, marked, bad, message):
    program = build("let xs :: [Int] in\n" + marked.replace("§", ""))
    with pytest.raises(gpuopt.RunError, match=message) as raised:
        program(np.array(bad, np.int32))
    assert raised.value.position[1:] == (2, marked.index("§") + 1)


def test_a_program_works_again_after_a_fault(build):
    program = build("let xs :: [Int] in sum (map (div 100) xs)")
    with pytest.raises(gpuopt.RunError):
        program([5] * 70_000 + [0])
    assert program([5, 50]) == 100 // 5 + 100 // 50


@pytest.mark.compiled
def test_endless_recursion_that_could_be_a_loop_exhausts_the_stack(build):
    with pytest.raises(gpuopt.RunError, match="stack"):
        build("let n :: Int, f k = 1 + f (k + 1) in f n")(1)


@pytest.mark.thorough
def test_endless_recursion_exhausts_the_stack(build):
    program = build("let n :: Int,\n f k = if k == 0 then 0 else mod (f (k + 2) * 3 + k) 7\nin f n")
    with pytest.raises(gpuopt.RunError, match=r":2:\d+: .*stack"):
        program(1)
    assert program(-2) == 5
