"""Nests of every shape on the CPU's threads."""

import re
from functools import cache

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

SHAPES = [
    *((rows, columns) for rows in (1, 7, 9, 130, 255, 256, 385) for columns in (1, 3, 64, 67, 259)),
    *((2, 300_001), (300_001, 2), (127, 30_000), (257, 4200), (9000, 70)),
]
IN_ORDER = r"foldl (\s x -> s * 0.5 + x) "
AFFINE = "{-# ASSOCIATIVE andThen #-} let andThen (a, c) (n, d) = (a * n, c * n + d), "


def in_order(m, first):
    for column in m.T:
        first = first * np.float32(0.5) + column
    return first


NESTS = {
    "map (map (* 3)) m": ("whole nest", lambda m: m * 3),
    "map (zipWith (-) (last m)) m": ("4 iterations at a time", lambda m: m[-1] - m),
    "map sum m": ("4 iterations at a time", lambda m: m.sum(axis=1)),
    "sum (map maximum m)": ("whole nest", lambda m: m.max(axis=1).sum()),
    "map (plow (+)) m": ("whole nest", lambda m: m.cumsum(axis=1)),
    r"map (\c -> head c * sum c) (transpose m)": ("interchanged", lambda m: m[0] * m.sum(axis=0)),
    rf"map (\r -> {IN_ORDER} (last r) r) m": ("8 iterations", lambda m: in_order(m, m[:, -1])),
    rf"map (\c -> {IN_ORDER} (last c) c) (transpose m)": (
        "interchanged",
        lambda m: in_order(m.T, m[-1]),
    ),
}


@cache
def compiled(text, language="hywar"):
    return gpuopt.compile(text, language, device="cpu")


def says(program, words):
    return any(words in remark.message for remark in program.remarks)


@pytest.mark.thorough
@pytest.mark.parametrize("nest", NESTS)
def test_results_of_every_shape(nest):
    """Sums of small whole numbers are exact in any order, and so is halving."""
    program, (remark, reference) = compiled(f"let m :: [[Float]] in {nest}"), NESTS[nest]
    assert says(program, remark)
    for shape in SHAPES:
        m = np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)
        np.testing.assert_array_equal(program(m), reference(m), str(shape))


def test_bands_of_a_column_are_joined_in_order():
    nest = r"m :: [[Int]] in map (\c -> snd (reduce andThen (map (\x -> (31, x)) c))) (transpose m)"
    program = compiled(AFFINE + nest)
    assert says(program, "interchanged")
    m = np.random.default_rng(0).integers(100, size=(1001, 67), dtype=np.int32)
    expected = m[0]
    for row in m[1:]:
        expected = expected * 31 + row
    np.testing.assert_array_equal(program(m), expected)


@pytest.mark.parametrize("column", [0, 33, 69])
@pytest.mark.parametrize("value", ["div 9 (head c) + sum c", "div 9 (sum c - 299)"])
def test_faults_before_and_after_an_interchanged_sum(value, column):
    program = compiled(rf"let m :: [[Int]] in map (\c -> {value}) (transpose m)")
    assert says(program, "interchanged")
    m = np.ones((300, 70), np.int32)
    m[0, column] = 0
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        program(m)


@pytest.mark.thorough
@pytest.mark.parametrize("shape", [(2, 300_001), (1001, 333), (300_001, 2)])
def test_float_sums_do_not_depend_on_the_threads(shape, command, tmp_path, monkeypatch):
    sums = "let m :: [[Float]] in map sum m ++ map sum (transpose m) ++ [sum (map sum m)]"
    (tmp_path / "sums.hywar").write_text(sums)
    np.save(tmp_path / "m.npy", m := np.random.default_rng(0).random(shape, np.float32))
    results = []
    for threads in ("1", "3", "16"):
        monkeypatch.setenv("GPUOPT_THREADS", threads)
        command("gpu-run", "sums.hywar", "@m.npy", "--device", "cpu", "-o", "sums.npy")
        results.append(np.load(tmp_path / "sums.npy"))
    assert (results == results[0]).all()
    exact = [*m.sum(axis=1, dtype=float), *m.sum(axis=0, dtype=float), m.sum(dtype=float)]
    np.testing.assert_allclose(results[0], exact, rtol=1e-4)


def test_a_loop_over_many_arrays_that_may_overlap_vectorises():
    """LLVM would not test so many pairs at run time."""
    names = range(20)
    lines = [
        f"%x{k} = ffi.load %p{k}[%i] : f32  %y{k} = arith.divf %x{k}, %a : f32  "
        f"ffi.store %p{k}[%i] = %y{k} : f32"
        for k in names
    ]
    text = f"""
    func.func @f({", ".join(f"%p{k}: index" for k in names)}, %n: index, %a: f32) {{
      par.for %n {{ ^bb0(%i: index): {"  ".join(lines)}  par.yield }}
      func.return
    }}"""
    assert re.search(r"fdiv contract <\d+ x float>", compiled(text, "mlir").emit("llvm-ir"))


IMPERATIVE = """
extern int 32 abs(int 32 x);

float 32 [] Update(float 32 [] m, float 32 [] row, int 32 rows) {
    int 64 n = length(row);
    sync for (int 64 i to rows) spawn {
        float 32 first = m[i * n];
        sync for (int 64 j to n) spawn m[i * n + j] -= first * row[j];
    }
    return m;
}

int 64 Locked(float 32 [] m, float 32 [] row, int 32 rows) {
    int 64 lock total = 0;
    int 64 count = 0;
    sync for (int 64 i to rows) for (int 64 j to length(row)) spawn {
        int 32 size = abs(cast(int 32, m[i * length(row) + j]));
        atomic { total += size; count += 1; }
    }
    return total * 1000000 + count;
}
"""


@pytest.mark.parametrize("shape", [(1, 1), (2, 100_001), (100_001, 2), (131, 67), (9, 30_000)])
def test_nests_that_update_in_place_or_hold_locks(shape):
    update, locked = (
        gpuopt.compile(IMPERATIVE, "polycute", device="cpu", entry=name)
        for name in ("Update", "Locked")
    )
    assert says(update, "4 iterations at a time")
    m = np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)
    row, rows = m[-1], len(m)
    np.testing.assert_array_equal(update(m.ravel(), row, rows), (m - m[:, :1] * row).ravel())
    assert locked(m.ravel(), row, rows) == int(abs(m).sum()) * 1000000 + m.size
    with pytest.raises(gpuopt.RunError, match=f"index {m.size} is out of range"):
        update(m.ravel(), row, rows + 1)


IN_MEMORY = """
void Add(float 32 [] ref m, float 32 [] ref sums, int 32 rows, int 32 columns) {
    sync for (int 32 i to columns) spawn
        for (int 32 j to rows) (deref sums)[i] += (deref m)[(rows - 1 - j) * columns + i];
}

float 32 [] Sums(float 32 [] m, float 32 [] sums, int 32 rows, int 32 columns, bool in_place) {
    Add(ref m, in_place ? ref m : ref sums, rows, columns);
    return in_place ? m : sums;
}
"""


@pytest.mark.parametrize("shape", [(1, 1), (5, 70), (300, 67)])
def test_a_total_in_memory_may_be_among_its_terms(shape):
    program = gpuopt.compile(IN_MEMORY, "polycute", device="cpu", entry="Sums")
    assert says(program, "kept in a register")
    m = np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)
    flat, sums = m.ravel(), m.sum(axis=0)
    np.testing.assert_array_equal(program(flat, m[-1], *shape, False), m[-1] + sums)
    np.testing.assert_array_equal(program(flat, m[-1], *shape, True)[: shape[1]], 2 * sums)
    assert program(flat, flat[:0], 0, shape[1], False).size == 0


@pytest.mark.parametrize(
    "after", ["interchange-loops", "spread-nests", "lockstep", "unroll-and-jam", "expand-math"]
)
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_saved_ir_gives_the_same_results(after, device):
    sums = r"map (\c -> sin (sum c)) (transpose m) ++ map sum m"
    saved = compiled(f"let m :: [[Float]] in {sums}").ir(after=after)
    m = np.random.default_rng(0).integers(-9, 10, (259, 5)).astype(np.float32)
    expected = [*np.sin(m.sum(axis=0)), *m.sum(axis=1)]
    np.testing.assert_allclose(gpuopt.compile(saved, "mlir", device=device)(m), expected, rtol=1e-6)


THROUGH_POINTERS = """
int 32 [] Firsts(int 32 [] w, int 32 rows, int 32 columns) {
    int 32 [] v = int 32 [rows * columns];
    int 32 [] firsts = int 32 [rows];
    int 32 pointer from = data(v);
    int 32 pointer into = data(firsts);
    sync for (int 32 i to rows) spawn {
        sync for (int 32 j to columns) spawn v[i * columns + j] = w[i * columns + j] + 1;
        into[i] = from[i * columns];
    }
    return firsts;
}

int 32 [] Turned(int 32 [] w, int 32 rows, int 32 columns) {
    int 16 [] shifts = int 16 [rows];
    int 32 [] turned = int 32 [rows * columns];
    int 16 pointer p = data(shifts);
    sync for (int 32 i to rows) spawn {
        int 32 shift = shifts[i];
        sync for (int 32 j to columns) spawn {
            turned[i * columns + j] = w[j * rows + i] + shift;
            if (j == 0) p[i] = 100;
        }
    }
    return turned;
}
"""


def test_a_pointer_finds_what_a_short_row_has_stored():
    program = gpuopt.compile(THROUGH_POINTERS, "polycute", device="cpu", entry="Firsts")
    assert says(program, "unrolled if they are short")
    w = np.arange(900, dtype=np.int32)
    np.testing.assert_array_equal(program(w, 300, 3), w[::3] + 1)


def test_a_row_keeps_what_it_loaded_before_a_store_through_a_pointer():
    program = gpuopt.compile(
        THROUGH_POINTERS, "polycute", device="cpu", entry="Turned", checks=False
    )
    w = np.arange(300 * 300, dtype=np.int32)
    np.testing.assert_array_equal(program(w, 300, 300), w.reshape(300, 300).T.ravel())
