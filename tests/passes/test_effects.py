"""Memory that is reached in more than one way: by name, by address, and through a `memref`."""

import math

import pytest

import gpuopt

pytestmark = pytest.mark.thorough

PROGRAM = """
struct S { int 32 n; }

int 32 Add(struct S lock ref s, int 32 pointer p) {
    atomic { int 32 old = s->n; p[0] = 7; s->n = old + 1; }
    return s->n;
}

int 32 Overwritten(int 32 more) {
    struct S lock s;
    int 32 pointer p = pointer s.n;
    sync { spawn Add(ref s, p); spawn if (more > 0) s.n += more; }
    return s.n;
}

int 32 Watched(int 32 n) {
    struct S lock s;
    int 32 pointer p = pointer s.n;
    int 32 seen;
    sync for (int 32 i to n) spawn if (i == 3) { s.n += 5; seen = p[0]; }
    return seen;
}

int 64 Bytes(int 64 n) {
    int 64 [] v = int 64 [n];
    int 64 pointer whole = data(v);
    int 8 pointer bytes = cast(int 8 pointer, whole);
    for (int 64 i to n) whole[i] = cast(int 64, 1000000.0 * cos(cast(float 64, bytes[i])));
    return v[1];
}

int 32 Count(int 32 [] ref v, int 32 i) { deref(v)[0] += 1; return i; }

int 32 Tests(int 32 n) {
    int 32 [] v = int 32 [n];
    int 32 i = 0;
    while (Count(ref v, i) < n) i++;
    return v[0];
}

int 32 Tickets(int 32 n) {
    int 32 [] next = int 32 [n];
    int 32 [] tickets = int 32 [n];
    sync for (int 32 i to n) { next[0] += 1; int 32 ticket = next[0]; spawn tickets[i] = ticket; }
    return tickets[n - 1];
}
"""


def build(entry, **options):
    return gpuopt.compile(PROGRAM, "polycute", device="cpu", entry=entry, **options)


def test_a_store_through_a_pointer_parts_the_read_and_the_write_of_a_lock():
    assert build("Overwritten")(0) == 1


def test_a_pointer_finds_the_update_of_its_own_iteration():
    assert build("Watched")(10) == 5


def test_one_index_is_another_place_at_another_type():
    second_byte = (1000000).to_bytes(8, "little")[1]
    assert build("Bytes", checks=False)(100) == int(1000000 * math.cos(second_byte))


@pytest.mark.parametrize(("entry", "n", "expected"), [("Tests", 10, 11), ("Tickets", 10**5, 10**5)])
def test_stores_to_fields_count_in_saved_ir_that_has_memrefs(entry, n, expected):
    saved = build(entry).ir(after="expand-fields")
    assert gpuopt.compile(saved, "mlir", device="cpu")(n) == expected
