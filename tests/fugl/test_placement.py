"""What runs on the device, what is copied there and back, and what the remarks say of it."""

from pathlib import Path

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.parametrize(
    "device", ["opencl", pytest.param("cuda", marks=pytest.mark.cuda)]
)

XS = np.arange(50_000, dtype=np.int32)
SMALL = 1024
"""More than the bytes of scalars and counts that any of these programs moves."""

TRANSFERS = """
gpu func bump(mutable [Int] xs) { set(xs, gpu.threadID, get(xs, gpu.threadID) + 1) }
gpu func addTo(mutable [Int] ys, [Int] xs) {
    set(ys, gpu.threadID, get(ys, gpu.threadID) + get(xs, gpu.threadID))
}
func add(A a, A b -> A) { a + b }
func total([A] xs -> Int64) { reduce(map(xs, toInt64), 0, add) }

func run(String case, [Int] xs, Int rounds -> Int64) {
    let gpu all = gpu(length(xs)), mutable [Int] ys = xs {
        if case == "host" { total(scan(filter(map(xs, add(1)), even), max)) }
        elseif case == "resident" {
            let gpu mutable [Int] kept = xs {
                for(1, rounds, func (Int64 i) { all.bump(kept) })
                total(filter(kept, even))
            }
        }
        elseif case == "read" {
            let mutable Int64 sum = 0 {
                for(1, rounds, func (Int64 i) { all.addTo(ys, xs) sum = sum + last(ys) })
                sum + total(xs)
            }
        }
        else {
            for(1, rounds, func (Int64 i) { all.bump(ys) })
            total(ys)
        }
    }
}
"""


@pytest.fixture
def measure(build):
    """Gives the result, the launches, and the whole arrays that went to and from the device."""

    def run(case, rounds):
        with gpuopt.profile() as p:
            result = program(case, XS, rounds)
        moved = [divmod(count, XS.nbytes) for count in (p.bytes_to_device, p.bytes_to_host)]
        assert all(rest < SMALL for _, rest in moved)
        return result, p.launches, *(arrays for arrays, _ in moved)

    program = build(TRANSFERS, entry="run")
    return run


def test_host_arrays_do_not_use_the_device(measure):
    assert measure("host", 0) == ((XS + 1)[1::2].sum(), 0, 0, 0)


def test_a_gpu_array_stays_on_the_device_through_generic_functions(measure):
    _, to_reduce, *_ = measure("resident", 0)
    assert to_reduce > 0
    assert measure("resident", 10) == ((XS + 10)[::2].sum(), 10 + to_reduce, 1, 0)


def test_one_element_comes_back_without_its_array(measure):
    result, launches, sent, fetched = measure("read", 3)
    assert (result, launches, fetched) == ((2 + 3 + 4) * XS[-1] + XS.sum(), 3, 0)
    assert sent <= 2


def test_a_mutable_array_comes_back_only_when_the_host_reads_it(measure):
    assert measure("unread", 10) == ((XS + 10).sum(), 10, 1, 1)


def test_device_arrays_are_used_where_they_lie(build, device):
    text = """func f(gpu [Int] xs, gpu mutable [Int] ys -> gpu [Int]) {
        gpu(length(xs) - 1).for(func (Int64 i) { set(ys, i, -get(xs, i)) })
        zipWith(xs, ys, func (Int x, Int y) { x - y })
    }"""
    f, xs, ys = build(text), gpuopt.to_device(XS, device), gpuopt.to_device(XS * 0, device)
    with gpuopt.profile() as p:
        doubled = f(xs, ys)
    assert (p.launches, p.bytes_to_device, p.bytes_to_host) == (2, 0, 0)
    np.testing.assert_array_equal([xs.numpy(), ys.numpy(), doubled.numpy()], [XS, -XS, 2 * XS])


KERNELS = """
func fib(Int n -> Int) { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
type Tree { Int value, [Tree] children }
gpu func root(Tree tree) { tree.value }
gpu func loud() { print(gpu.threadID) }
func turn([Int] xs, [Int] ys, Int64 n) { if n == 0 { last(xs) } else { turn(ys, xs, n - 1) } }
gpu func either([Int] xs, [Int] ys) { turn(xs, ys, gpu.threadID) }
gpu func ragged([Int] xs) { if gpu.threadID == 0 { xs } else { tail(xs) } }
gpu func shorten(mutable [[Int]] m) { set(m, gpu.threadID, tail(get(m, gpu.threadID))) }
gpu func largest() { let mutable a = list(1, 4096, toInt) { set(a, gpu.threadID, 0) first(a) } }
gpu func tooLarge() { let mutable a = list(0, 4096, toInt) { set(a, gpu.threadID, 9) first(a) } }
"""
OUTCOMES = [
    ("gpu(2).loud()", ["0", "1"], "on the CPU: it prints"),
    ("print(gpu(2).either(xs, xs ++ [7]))", ["[6, 7]"], "on the CPU"),
    ("print(gpu(2).ragged(xs))", ["[[5, 6], [6]]"], "on the CPU: its rows may differ"),
    ("let mutable m = [xs] { gpu(1).shorten(m) print(m) }", ["[[6]]"], "on the CPU"),
    ("let gpu [Int] d = xs, [Int] h = map(d, fib) { print(h) }", ["[5, 8]"], "recursive"),
    ("print(gpu(2).root(Tree(4, [])))", ["[4, 4]"], "lives on the heap"),
    ("print(gpu(2).largest())", ["[0, 1]"], "offloaded"),
    ("print(gpu(2).tooLarge())", ["[9, 0]"], "offloaded"),
]


def test_a_kernel_that_needs_the_host_runs_there_with_a_remark(build, printed):
    body = "\n".join(code for code, _, _ in OUTCOMES)
    program = build(f"func run([Int] xs) {{\n{body}\n}}{KERNELS}", entry="run")
    with gpuopt.profile() as p:
        assert printed(program, [5, 6]) == [line for _, lines, _ in OUTCOMES for line in lines]
    assert p.launches == 3  # The array that is too large is filled by a kernel of its own.
    for line, (code, _, said) in enumerate(OUTCOMES, 2):
        assert any(said in r.message for r in program.remarks if r.position.line == line), code


def test_a_fold_that_adds_a_term_for_each_element_runs_in_parallel(build):
    program = build("""func f(gpu [Int] xs) {
        reduce(xs, (odds = 0, squares = toInt64(5)), func ((Int odds, Int64 squares) s, Int x) {
            (odds = if odd(x) { s.odds + 1 } else { s.odds }, squares = s.squares - toInt64(x) * x)
        })
    }""")
    with gpuopt.profile() as p:
        assert tuple(program(XS)) == ((XS % 2).sum(), 5 - (XS.astype(int) ** 2).sum())
    assert p.launches > 0
    assert not any("sequence" in remark.message for remark in program.remarks)


@pytest.mark.thorough
def test_kernels_with_small_arrays_and_new_rows_stay_on_the_device(device, printed):
    path = Path(__file__).parent / "programs" / "kernels" / "small_arrays.fugl"
    with gpuopt.profile() as p:
        printed(gpuopt.load(path, device=device))
    assert p.launches == 7
