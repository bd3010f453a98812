"""Programs that put the passes under strain: their values, their memory and their loops."""

import numpy as np
import pytest

import gpuopt
from gpuopt.runtime import _native

HUGE = 10**15

pytestmark = pytest.mark.compiled


@pytest.fixture(autouse=True)
def no_buffer_is_left():
    before = _native.counters()["leaked_buffers"]
    yield
    assert _native.counters()["leaked_buffers"] == before


def optimized(text, after):
    return gpuopt.compile(text, language="hywar", device="cpu").ir(after=after)


@pytest.mark.parametrize(
    ("body", "xs", "expected"),
    [
        pytest.param(
            r"map (\k -> sum (plow (+) [1 .. k])) (filter (< 100) xs)",
            [3, HUGE],
            [10],
            id="work for a skipped element",
        ),
        pytest.param(
            r"sum (map (\k -> sum (map (\i -> i * i `mod` 7) [1 .. k])) (filter (< 100) xs))",
            [3, HUGE],
            7,
            id="a loop for a skipped element",
        ),
        pytest.param(
            r"let n = head xs in map (\x -> plow (+) [1 .. n] !! x) (tail xs)",
            [HUGE],
            [],
            id="an invariant array in a loop that does not run",
        ),
        pytest.param(
            r"let n = head xs in map (\x -> histogram n xs !! x) (tail xs)",
            [HUGE],
            [],
            id="an invariant histogram in a loop that does not run",
        ),
        pytest.param(
            r"let n = head xs in map (\x -> plow (+) [1 .. n] !! x) (tail xs)",
            [4, 3, 0],
            [10, 1],
            id="an invariant array in a loop that runs",
        ),
        pytest.param(
            r"map (\x -> if x < 10 then [9, 8, 7, 6, 5, 4, 3, 2, 1, 0] !! x else -1) xs",
            [2, 10, 9],
            [7, -1, 0],
            id="a table in a branch",
        ),
        pytest.param(
            r"map (\x -> sum (if x > 1 then take x xs else reverse (tail xs))) xs",
            [2, 1, 7],
            [3, 8, 10],
            id="a choice of arrays",
        ),
        pytest.param(
            r"map (\x -> if odd x then xs else reverse xs) xs",
            [1, 2],
            [[1, 2], [2, 1]],
            id="a choice of rows",
        ),
        pytest.param(
            r"map (\x -> [[[x, 1], [2, 3]], [[4, 5], [6, x]]] !! x !! x) xs",
            [0, 1],
            [[0, 1], [6, 1]],
            id="a nested literal",
        ),
        pytest.param("map sum [[1, 2], [3], [], xs]", [4, 5], [3, 3, 0, 9], id="a ragged literal"),
    ],
)
def test_value(build, plain, body, xs, expected):
    assert plain(build(f"let xs :: [Int64] in {body}")(xs)) == expected


def test_a_list_of_functions_of_which_only_some_capture_an_array(build):
    program = build(r"""
        let xs :: [Int],
            fs = map (\x -> if x > 2 then (plow (+) xs !!) else (+ 1)) (take 4 xs)
        in (fs !! head xs) 1 + last fs 2""")
    assert program(np.arange(4_000_000, dtype=np.int32)) == 2 + 3


def test_an_endless_range_faults_before_it_is_summed(build):
    program = build(r"let xs :: [Double], s :: Double in map (\x -> x + sum [1, s .. 5]) xs")
    assert program([], 1.0).size == 0
    with pytest.raises(gpuopt.RunError, match="step of 0"):
        program([1.0], 1.0)


def test_the_length_of_a_concatenation_does_not_wrap(build):
    program = build("let n :: Int64 in length (replicate n 1 ++ replicate n 2) :: Int64")
    assert program(2**61) == 2**62
    with pytest.raises(gpuopt.RunError, match="out of memory"):
        program(2**62)


def test_a_tail_loop_reuses_its_memory(build):
    program = build("""
        let n :: Int, go k v = if k == 0 then v else go (k - 1) (map (+ 1) v)
        in last (go n [1 .. 100000])""")
    before = _native.counters()["pool_misses"]
    assert program(1000) == 101000
    assert _native.counters()["pool_misses"] - before < 20


@pytest.mark.parametrize(
    ("body", "loops", "buffers"),
    [
        (r"sum (map (\x -> x * x) (filter even xs))", 1, 0),
        ("let kept = filter even xs in sum kept `div` length kept", 1, 0),
        ("(minimum xs, maximum xs)", 1, 0),
        ("length (filter even xs)", 1, 0),
        ("let (a, b) = unzip (zip xs (tail xs)) in sum (zipWith (*) a b)", 1, 0),
        ("sum [x * x | x <- [1 .. length xs], odd x]", 1, 0),
        ("plow (+) (map (* 2) (filter even xs))", 1, 1),
        (r"map (\r -> map (\c -> sum (zipWith (*) r c)) (transpose m)) m", 3, 1),
        (r"map (\x -> sum (if x > 0 then xs else head m)) xs", 2, 1),
        (r"map (\r -> if head r > 0 then r else reverse r) m", 2, 1),
        (r"map (\x -> [1, 2, 3, 4, 5, 6, 7, 8, 9, x] !! x) xs", 1, 1),
        ("[[1, 2, 3], [4, 5, 6], [7, 8, 9], [0, 0, head xs]] !! last xs", 0, 1),
    ],
)
def test_fusion(body, loops, buffers):
    text = f"let xs :: [Int], m :: [[Int]] in {body}"
    words = optimized(text, after="free-buffers").split()
    kinds = ("par.for", "par.reduce", "par.scan", "par.compact", "scf.for")
    assert (sum(map(words.count, kinds)), words.count("place.alloc")) == (loops, buffers)


def state_machine(n):
    states = (
        f"f{i} x s | x <= 0 = s | odd s = f{i} (x - 1) (s + 1) | True = f{(i + 1) % n} x (s + 1),"
        for i in range(n)
    )
    return f"let {' '.join(states)} k :: Int in f0 k k", 5 + 2 * 5 - 1


def list_of_functions(n):
    functions = ", ".join(rf"\x -> x * k + {i}" for i in range(n))
    return f"let k :: Int in ([{functions}] !! k) 2", 2 * 5 + 5


def chain_of_conses(n):
    lists = " ".join(f"v{i + 1} = {i} : v{i}," for i in range(n))
    return f"let v0 = [1 .. k], {lists} k :: Int in sum v{n}", 15 + sum(range(n))


@pytest.mark.thorough
@pytest.mark.parametrize("make", [state_machine, list_of_functions, chain_of_conses])
def test_code_grows_linearly(build, make):
    (short, expected), (long, _) = make(40), make(120)
    assert build(short)(5) == expected
    sizes = [len(optimized(text, after="optimize").split()) for text in (short, long)]
    assert sizes[1] < 4.5 * sizes[0]


@pytest.mark.thorough
def test_functions_that_each_return_two_copies_of_the_one_before(build):
    functions = " ".join(
        rf"f{i + 1} a = (let g = f{i} a, h = f{i} 0 in \x -> if x > 0 then g x else h x),"
        for i in range(20)
    )
    text = rf"let f0 a = (let b = a * a in \x -> x + b), {functions} k :: Int in f20 k 1"
    assert len(optimized(text, after="specialize").splitlines()) < 2000
    assert build(text)(5) == 26


@pytest.mark.parametrize("keeps", [False, True])
def test_a_filter_whose_answer_is_a_constant(device, keeps):
    source = f"""let xs :: [Int],
        kept = filter (const {keeps})
    in (sum (map (div 60) (kept xs)), filter (\\x -> x > 0 && div 60 x > 9) (kept xs))"""
    total, small = gpuopt.compile(source, "hywar", device=device)([5, 30 * keeps, 6])
    assert (total, small.tolist()) == ((12 + 2 + 10, [5, 6]) if keeps else (0, []))
