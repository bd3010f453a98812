"""What the passes for tasks make of whole programs, and what they must leave as it is."""

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

KEYS = np.random.default_rng(5).integers(-1000, 1000, 3000).astype(np.int32)


def build(text, device, entry="f"):
    return gpuopt.compile(text, "polycute", device=device, entry=entry)


def says(program, text):
    return any(text in remark.message for remark in program.remarks)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("type_", "start", "statement", "expected"),
    [
        ("int 64", 5, "x += v[i];", 5 + KEYS.sum()),
        ("int 64", 5, "atomic x = x - v[i] + 2;", 5 - KEYS.sum() + 2 * len(KEYS)),
        ("int 32", 0, "if (v[i] > 0) x++;", (KEYS > 0).sum()),
        ("int 8", 1, "x += v[i];", (1 + KEYS.sum()).astype(np.int8)),
        ("int 32", 1, "x *= v[i] | 1;", (KEYS | 1).prod(dtype=np.int32)),
        ("int 32", 0, "x ^= v[i];", np.bitwise_xor.reduce(KEYS)),
        ("int 32", 0, "atomic x = max(x, v[i]);", KEYS.max()),
        ("int 32", 0, "atomic if (v[i] < x) x = v[i];", KEYS.min()),
        ("uint 32", 0, "atomic if (x <= v[i]) x = v[i];", KEYS.astype(np.uint32).max()),
        ("int 32", 0, "atomic x = x > v[i] ? x : v[i];", KEYS.max()),
        ("uint 8", 0, "{ uint 8 y = v[i] | 1; atomic x = max(x, y); }", 255),
        ("uint 8", 200, "{ uint 8 y = v[i] | 3; atomic if (y < x) x = y; }", 3),
        ("int 16", 0, "{ int 16 y = v[i]; atomic x = min(x, y); }", KEYS.min()),
        ("float 64", 0, "x += v[i] * 0.5;", KEYS.sum() / 2),
        ("float 32", 0, "atomic x = x + v[i] * 0.5;", KEYS.sum() / 2),
        ("float 64", 0, "{ float 64 r = sqrt(v[i]); atomic if (r > x) x = r; }", KEYS.max() ** 0.5),
        ("bool", 0, "x |= v[i] > 990;", True),
    ],
)
def test_an_update_becomes_a_reduction(device, type_, start, statement, expected):
    program = build(
        f"""{type_} f(int 32 [] v) {{
            {type_} lock x = {start};
            sync for (int 32 i to length(v)) spawn {statement}
            return x;
        }}""",
        device,
    )
    assert program(KEYS) == expected
    assert program(KEYS[:0]) == start
    assert says(program, "becomes a reduction")


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("atomic x = 1 - x;", 0),
        ("atomic x = (x * 3 + 1) % 1000;", 3 ** len(KEYS) // 2 % 1000),
        ("atomic x = min(x + 1, 77);", 77),
        ("atomic if (x < 50) x += 1;", 50),
        ("atomic { int 64 y = x + 3; if (y > x) x = y; }", 3 * len(KEYS)),
    ],
)
def test_what_is_not_one_operation_keeps_its_lock(device, statement, expected):
    program = build(
        f"""int 64 f(int 32 n) {{
            int 64 lock x;
            sync for (int 32 i to n) spawn {statement}
            return x;
        }}""",
        device,
    )
    assert program(len(KEYS)) == expected
    assert not says(program, "reduction")
    assert not says(program, "needs no lock")


@pytest.mark.compiled
def test_a_lock_that_never_changes_still_keeps_tasks_apart(device):
    program = build(
        """int 32 f(int 32 n) {
            bool lock mutex; int 32 plain;
            sync for (int 32 i to n) spawn atomic if (!mutex) plain += 1;
            return plain;
        }""",
        device,
    )
    assert program(300_000) == 300_000


@pytest.mark.compiled
@pytest.mark.parametrize("draw", ["at = next++;", "atomic { at = next; next += 1; }"])
def test_tickets_are_all_different(device, draw):
    program = build(
        f"""int 32 [] f(int 32 [] v) {{
            int 32 lock next; int 32 [] kept = int 32 [length(v)];
            sync for (int 32 i to length(v))
                spawn if (v[i] > 0) {{ int 32 at; {draw} kept[at] = v[i]; }}
            return kept;
        }}""",
        device,
    )
    assert sorted(program(KEYS)) == sorted(np.maximum(KEYS, 0))
    assert says(program, "needs no lock")


def test_a_total_that_is_never_updated_need_not_exist(device):
    program = build(
        """int 32 f(int 32 [] v) {
            int 32 lock ref total = null;
            sync for (int 32 i to length(v)) spawn if (v[i] > 5000) deref total += 1;
            return 7;
        }""",
        device,
    )
    assert program(KEYS) == 7
    with pytest.raises(gpuopt.RunError, match="null"):
        program([1, 6000])


def test_what_is_read_between_spawns_is_read_before_the_code_after_them(device):
    program = build(
        """int 32 [] f(int 32 [] v) {
            int 32 [] seen = int 32 [length(v)];
            sync {
                for (int 32 i to length(v)) {
                    int 32 x = v[i];
                    spawn for (int 32 k to x & 15) seen[i] = seen[i] * 2 + 1;
                }
                for (int 32 i to length(v)) v[i] = 0;
            }
            return seen;
        }""",
        device,
    )
    np.testing.assert_array_equal(program(KEYS), 2 ** (KEYS & 15) - 1)


def test_a_null_in_a_nest_is_reported_as_such(device):
    program = build(
        """struct Grid { int 32 [] cells; }
        void f(int 32 rows, int 32 columns) {
            struct Grid ref none = null;
            if (rows == 99) none = alloc(struct Grid);
            sync for (int 32 r to rows) for (int 32 c to columns)
                spawn none->cells[r * columns + c] = 1;
        }""",
        device,
    )
    program(3, 0)
    with pytest.raises(gpuopt.RunError, match="null"):
        program(3, 4)


@pytest.mark.parametrize(
    ("stride", "offset", "outcome"),
    [
        (3, 0, [1, 0, 0, 1, 0, 0, 1]),
        (-3, 6, [1, 0, 0, 1, 0, 0, 1]),
        (4, 0, None),
        (-(2**31), 0, None),
    ],
)
def test_an_index_that_is_computed_in_32_bits(device, stride, offset, outcome):
    program = build(
        """int 32 [] f(int 32 stride, int 32 offset) {
            int 32 [] v = int 32 [7];
            sync for (int 32 i to 3) spawn v[i * stride + offset + i * 65536 * 65536] = 1;
            return v;
        }""",
        device,
    )
    if outcome is None:
        with pytest.raises(gpuopt.RunError, match="out of range"):
            program(stride, offset)
    else:
        assert list(program(stride, offset)) == outcome


COPIES = """
struct Bag { int 32 [] items; }
int 32 Peek(int 32 [] v, int 32 [] ref other) { (deref other)[0] += 1; return v[0]; }
int 32 Inner(int 32 [] [] rows, int 32 ref x) { deref x += 1; return rows[0][0]; }
int 32 [] Grown(int 32 [] v) { v[0] += 1; return v; }

int 32 f(int 32 which, int 32 [] given) {
    int 32 [] v = given;
    if (which == 0) return Peek(v, ref v);
    if (which == 1) { int 32 ref first = ref v[0]; int 32 [] w = v; deref first = 9; return w[0]; }
    if (which == 2) { int 32 pointer p = data(v); int 32 [] w = v; p[0] = 9; return w[0]; }
    if (which == 3) {
        int 32 [] [] rows = int 32 [] [1];
        rows[0] = v;
        return Inner(rows, ref rows[0][0]);
    }
    if (which == 4) { for (int 32 i to 3) v = Grown(v); return v[0] - given[0] + 2; }
    struct Bag a;
    a.items = v;
    struct Bag b = a;
    a.items[0] = 9;
    return b.items[0];
}
"""


def test_copies_that_something_could_tell_stay(device):
    program, given = build(COPIES, device), np.array([5, 6], np.int32)
    assert [program(which, given) for which in range(6)] == [5] * 6
    assert list(given) == [5, 6]


@pytest.mark.compiled
def test_parameters_that_are_only_read_and_results_are_not_copied(device):
    program = build(
        """int 32 [] Sum(int 32 [] a, int 32 [] b) {
            int 32 [] r = int 32 [length(a)];
            for (int 32 i to length(a)) r[i] = a[i] + b[i];
            return r;
        }
        int 32 [] f(int 32 [] a) { return Sum(Sum(a, a), a); }""",
        device,
    )
    np.testing.assert_array_equal(program(KEYS), 3 * KEYS)
    assert "place.copy" not in program.ir(after="optimize")


@pytest.mark.compiled
@pytest.mark.parametrize("bins", [1, 7, 5000])
def test_counts_and_maxima_by_key(device, bins):
    program = build(
        """int 64 [] f(int 32 [] v, int 32 bins) {
            int 64 lock [] counts = int 64 lock [bins]; int 32 lock [] most = int 32 lock [bins];
            sync for (int 32 i to length(v)) spawn { counts[v[i] % bins]++; }
            sync for (int 32 i to length(v)) spawn atomic
                most[v[i] % bins] = max(most[v[i] % bins], i);
            int 64 [] both = int 64 [bins];
            for (int 32 k to bins) both[k] = counts[k] * 1000000 + most[k];
            return both;
        }""",
        device,
    )
    values = np.random.default_rng(bins).integers(0, 10**6, 200_000).astype(np.int32)
    most = np.zeros(bins, np.int64)
    np.maximum.at(most, values % bins, np.arange(len(values)))
    expected = np.bincount(values % bins, minlength=bins) * 10**6 + most
    np.testing.assert_array_equal(program(values, bins), expected)


@pytest.mark.parametrize("n", [0, 1, 2, 1025, 3000])
def test_a_stencil_whose_edges_are_conditional(device, n):
    program = build(
        """int 32 [] f(int 32 [] v, int 32 reach) {
            int 32 [] sums = int 32 [length(v)];
            sync for (int 32 i to length(v)) spawn {
                if (i > 0) sums[i] += v[i - 1];
                if (i + 1 < length(v)) sums[i] += v[i + reach];
            }
            return sums;
        }""",
        device,
    )
    padded = np.pad(KEYS[:n], 1)
    np.testing.assert_array_equal(program(KEYS[:n], 1), padded[:-2] + padded[2:])
    if n > 1:
        with pytest.raises(gpuopt.RunError, match=f"index {n} is out of range"):
            program(KEYS[:n], 2)


@pytest.mark.compiled
def test_a_task_does_not_overwrite_what_an_earlier_iteration_reads(device):
    program = build(
        """int 32 [] f(int 32 [] v) {
            sync for (int 32 i to length(v) - 1) { int 32 x = v[i + 1]; spawn v[i] = x; }
            sync for (int 32 i to length(v)) { int 32 x = v[i]; spawn v[i] = 2 * x; }
            return v;
        }""",
        device,
    )
    values = np.arange(200_000, dtype=np.int32)
    np.testing.assert_array_equal(program(values), 2 * np.minimum(values + 1, values[-1]))
    assert [r.position.line for r in program.remarks if "one parallel loop" in r.message] == [3]


@pytest.mark.compiled
def test_a_conditional_sync_keeps_rounds_in_order(device):
    program = build(
        """int 32 [] f(int 32 rounds, bool big) {
            int 32 [] v = int 32 [100];
            for (int 32 round to rounds) sync (big) for (int 32 i to 100) spawn (big) v[i] += 1;
            return v;
        }""",
        device,
    )
    assert {*program(3000, True), *program(3000, False)} == {3000}


@pytest.mark.compiled
def test_an_update_is_not_put_off_past_one_that_another_task_may_see(device):
    program = build(
        """bool f(int 32 n) {
            int 64 lock total; bool lock started; bool in_order = true;
            sync {
                spawn if (started) in_order = total > 0;
                for (int 32 i to n) spawn { total += 1; started = true; }
            }
            return in_order;
        }""",
        device,
    )
    assert program(100_000)
    assert not says(program, "becomes a reduction")


def test_one_task_rounds_as_it_is_written(device):
    program = build(
        """float 64 f(float 64 a) {
            float 64 lock x = -a;
            sync spawn atomic x = x + a + 1.0;
            return x;
        }""",
        device,
    )
    assert program(1e17) == 1.0


def test_tasks_that_wait_for_a_parked_lock_do_not_run_in_place(device):
    program = build(
        """int 32 f(int 32 [] v) {
            int 32 lock x;
            sync release {
                atomic reeval x += 1;
                for (int 32 i to length(v)) { int 32 term = v[i]; spawn atomic x += term; }
            }
            return x;
        }""",
        device,
    )
    assert program([4, 5, 6]) == 16


def test_vectors_that_tasks_outlast_or_that_change_places(device):
    program = build(
        """struct Pair { int 32 [] a; int 32 [] b; }
        void Sum(int 32 [] v, int 32 low, int 32 high, int 64 lock ref total) {
            if (high - low == 1) deref total += v[low];
            else {
                spawn Sum(v, low, (low + high) / 2, total);
                spawn Sum(v, (low + high) / 2, high, total);
            }
        }
        void Swap(struct Pair ref p) { int 32 [] t = p->a; p->a = p->b; p->b = t; }
        int 64 f(int 32 [] given) {
            struct Pair ref p = alloc(struct Pair);
            p->a = given;
            p->b = int 32 [1];
            int 32 ref first = ref p->a[0];
            for (int 32 i to 3) Swap(p);
            deref first = 1000000;
            int 64 lock total = p->b[0] + length(p->a);
            sync Sum(given, 0, length(given), ref total);
            return total;
        }""",
        device,
    )
    assert program(KEYS[:200]) == KEYS[0] + 1 + KEYS[:200].sum()


@pytest.mark.compiled
def test_a_vector_that_a_task_still_reads_is_not_moved(device):
    program = build(
        """int 64 f(int 32 n) {
            int 32 [] v = int 32 [n];
            int 64 seen;
            sync {
                spawn for (int 32 round to 5) for (int 32 i to n) seen += v[i];
                int 32 [] other = v;
                for (int 32 i to n) other[i] = 1;
            }
            return seen;
        }""",
        device,
    )
    assert program(1_000_000) == 0
    assert not says(program, "the original is not used again")


@pytest.mark.compiled
def test_a_copy_keeps_what_an_earlier_task_changes_under_a_lock(device):
    program = build(
        """int 32 f(int 32 n) {
            int 32 lock paused; int 32 [] v = int 32 [n]; int 32 changes;
            sync {
                spawn for (int 32 i to 300000) atomic if (!paused) v[0] += 1;
                for (int 32 i to 30000) {
                    paused = 1;
                    int 32 [] copy = v;
                    int 32 was = v[0];
                    paused = 0;
                    for (int 32 k to 20) paused += 0;
                    changes += copy[0] != was;
                }
            }
            return changes;
        }""",
        device,
    )
    assert program(5) == 0
    assert says(program, "copy kept")


@pytest.mark.parametrize("same", [False, True])
def test_a_nest_that_reads_one_ref_between_spawns_that_write_another(device, same):
    program = build(
        """int 32 [] f(int 32 [] a, bool same) {
            int 32 [] b = a;
            int 32 [] ref from = ref a;
            int 32 [] ref into = same ? ref a : ref b;
            sync for (int 32 i to length(a) / 2 - 1) {
                int 32 x = (deref from)[2 * i + 2];
                for (int 32 j to 2) spawn (deref into)[2 * i + j] = x;
            }
            return deref into;
        }""",
        device,
    )
    with gpuopt.profile() as counts:
        result = program(KEYS[:400], same)
    np.testing.assert_array_equal(result[:-2], KEYS[2:400:2].repeat(2))
    assert same or counts.launches <= 1


def test_a_lock_that_changes_only_before_the_tasks_that_read_it(device):
    program = build(
        """int 32 f(int 32 n) {
            int 32 lock step = 2; int 32 lock x = 1;
            step += n;
            sync for (int 32 i to 3) spawn { int 32 by = step; atomic x = x * by + 1; }
            return x;
        }""",
        device,
    )
    assert program(8) == 1111


def test_a_strided_load_sees_the_store_before_it(device):
    text = """
    void f(int 32 [] ref a, int 32 [] ref sums, int 64 k) {
        sync for (int 64 i to length(deref sums)) spawn {
            int 32 x = deref(a)[2 * i];
            deref(a)[2 * i + k] = x + 100;
            deref(sums)[i] = x + deref(a)[2 * i + 1];
        }
    }"""
    sums = np.zeros(200, np.int32)
    build(text, device)(KEYS.copy(), sums, 1)
    np.testing.assert_array_equal(sums, 2 * KEYS[:400:2] + 100)


def test_strided_accesses_through_two_pointers_keep_their_order(device):
    text = """
    int 32 [] f(int 32 [] v, int 64 k) {
        int 32 pointer a = data(v), b = a + k;
        sync for (int 64 i to length(v) / 2) spawn {
            b[2 * i + 1] = a[2 * i] + 100;
            b[2 * i] = a[2 * i + 1] * 2;
        }
        return v;
    }"""
    expected = np.outer(KEYS[:400:2] + 100, [2, 1]).ravel()
    np.testing.assert_array_equal(build(text, device)(KEYS[:400], 0), expected)


def test_a_pointer_sees_the_update_before_it(device):
    text = """
    int 32 [] f(int 32 n) {
        int 32 lock [] counts = int 32 lock [n];
        int 32 [] seen = int 32 [n];
        int 32 pointer p = (int 32 pointer) (int 64) data(counts);
        sync for (int 32 i to n) spawn { counts[i] += i; seen[i] = p[i]; }
        return seen;
    }"""
    assert build(text, device)(300).tolist() == list(range(300))


@pytest.mark.parametrize(
    ("statement", "is_tallied"),
    [
        ("c[i & 1] += 1;", True),
        ("{ c[0] += 1; c[5000] += 1; }", False),
        ("for (int 32 j to two) c[5000 * j] += 1;", False),
    ],
)
def test_another_task_sees_the_updates_of_one_vector_in_order(statement, is_tallied):
    text = f"""
    int 32 f(int 32 n, int 32 two) {{
        int 32 lock [] c = int 32 lock [5001];
        int 32 overtaken = 0;
        sync {{
            spawn for (int 32 k to n) {{ int 32 later = c[5000]; if (c[0] < later) overtaken++; }}
            for (int 32 i to n) spawn {statement}
        }}
        return overtaken;
    }}"""
    program = build(text, "cpu")
    assert says(program, "tallied") == is_tallied
    assert program(500_000, 2) == 0


def test_a_store_to_a_copy_does_not_show_in_a_row_of_the_original(device):
    text = """
    int 32 f(int 32 [][] rows) {
        int 32 before = rows[0][0];
        int 32 [][] copy = rows;
        copy[0][0] = 5;
        return before * 100 + rows[0][0] * 10 + copy[before - 1][0];
    }"""
    assert build(text, device)(np.ones((1, 1), np.int32)) == 115
