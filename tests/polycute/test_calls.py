"""Polycute's functions, called from Python and from the command line."""

import numpy as np
import pytest

import gpuopt

LIBRARY = """
struct Point { float 32 x; uint 8 tag; }
struct Path { int 32 lock id; struct Point [] points; bool [] marks; }
struct Tree { struct Tree [] children; }

int 32 calls = 10;
int 32 Count() { return ++calls; }

uint 64 Widen(uint 8 a, uint 16 b, uint 32 c, bool negate) { return negate ? -1 : 0l + a + b + c; }

int 32 [] Doubled(int 32 [] v)
{
    sync for (int 32 i to length(v)) spawn v[i] *= 2;
    return v;
}

int 32 [] Same(int 32 [] v) { return v; }
float 64 [] Nothing() { float 64 [] none; return none; }

/* It does not wait for its spawns, but the call does. */
void Add(float 32 [] ref into, float 32 [] terms)
{
    for (int 32 i to length(terms)) spawn deref(into)[i] += terms[length(terms) - 1 - i];
}

int 32 First(int 32 [] ref v) { return v != null && length(deref v) ? deref(v)[0] : -1; }
int 32 Spoilt(int 32 [] ref v) { int 32 [] own = deref v; return own[0] += First(v); }
void Raise(int 32 [] ref v, int 32 [] ref by) { deref(v)[1] += Spoilt(by); }

void ByCallee(int 32 [] ref v) { Raise(v, v); }
void ByAlias(int 32 [] ref v) { int 32 [] ref same = v; deref(same)[1] = 4; }
void ByPointer(int 32 [] ref v) { data(deref v)[1] = 4; }
void ByElement(int 32 [] ref v) { deref ref deref(v)[1] = 4; }
void ByFunctionPointer(int 32 [] ref v) { (v ? ByAlias : null)(v); }

void Replace(int 32 [] ref v, int 32 n) { deref v = int 32 [n]; deref(v)[0] = 7; }

int 64 [] [] Transposed(int 64 [] [] rows)
{
    int 64 [] [] columns = int 64 [] [length(rows[0])];
    for (int 32 c to length(columns)) {
        columns[c] = int 64 [length(rows)];
        for (int 32 r to length(rows)) columns[c][r] = rows[r][c];
    }
    return columns;
}

int 8 [] [] Triangle(int 32 n)
{
    int 8 [] [] rows = int 8 [] [n];
    for (int 32 i to n) rows[i] = int 8 [i + 1];
    return rows;
}

void Tag(struct Point [] ref points)
{
    for (int 32 i to length(deref points)) deref(points)[i].tag += 200;
}

struct Path Marked(struct Path ref path, int 32 ref at)
{
    path->marks[deref(at)++] = true;
    path->points[deref at].x = path->id++;
    return deref path;
}

int 32 TakesPointer(int 32 pointer p) { return p[0]; }
int 32 TakesFunction(int 32 () pointer f) { return f(); }
int 32 TakesTree(struct Tree tree) { return 0; }
int 32 ref GivesRef() { return null; }
"""
POINT = np.dtype([("x", "f4"), ("tag", "u1")])


@pytest.fixture(scope="module")
def library(device):
    return gpuopt.compile(LIBRARY, "polycute", device=device)


def test_globals_start_afresh_in_each_call(library):
    assert [library["Count"](), library["Count"]()] == [11, 11]


def test_unsigned_numbers(library):
    assert library["Widen"](255, 65535, 2**32 - 1, False) == 255 + 65535 + 2**32 - 1
    assert library["Widen"](0, 0, 0, negate=True) == 2**64 - 1
    with pytest.raises(gpuopt.InputError, match="'a'"):
        library["Widen"](-1, 0, 0, False)


@pytest.mark.parametrize("length", [0, 1, 100])
def test_a_vector_is_passed_by_value(library, length):
    given = np.arange(length, dtype=np.int32)
    assert library["Doubled"](given).tolist() == list(range(0, 2 * length, 2))
    library["Same"](given)[:] = -1
    assert given.tolist() == list(range(length))


def test_a_vector_that_was_never_made_is_empty(library):
    assert library["Nothing"]().shape == (0,)


def test_a_ref_to_a_vector_is_written_even_if_it_is_also_an_input(library):
    values = np.array([1, 2, 4], np.float32)
    library["Add"](values, [10, 20, 30])
    assert values.tolist() == [31, 22, 14]
    library["Add"](values, values)
    assert values.tolist() == [45, 44, 45]


def test_a_ref_that_is_only_read_is_an_input(library):
    values = np.array([1, 2], np.int32)
    library["Raise"](values, [10])
    library["Raise"](values, values)
    values.flags.writeable = False
    assert library["Spoilt"](values) == 2
    assert values.tolist() == [1, 24]


@pytest.mark.parametrize("way", ["Callee", "Alias", "Pointer", "Element", "FunctionPointer"])
def test_a_ref_is_written_in_any_way(library, way):
    values = np.array([1, 2], np.int32)
    library[f"By{way}"](values)
    assert values.tolist() == [1, 4]


def test_a_written_vector_may_be_replaced_by_one_as_long(library):
    values = np.ones(2, np.int32)
    library["Replace"](values, 2)
    assert values.tolist() == [7, 0]
    with pytest.raises(gpuopt.Error, match="'v'"):
        library["Replace"](values, 3)


def test_nested_vectors_are_rectangular(library):
    rows = np.arange(6).reshape(2, 3)
    assert library["Transposed"](rows).tolist() == rows.T.tolist()
    assert library["Triangle"](1).tolist() == [[0]]
    assert library["Triangle"](0).shape == (0, 0)
    with pytest.raises(gpuopt.RunError, match="rows have lengths 1 and 2"):
        library["Triangle"](2)


def test_a_vector_of_structs_is_a_structured_array(library):
    points = np.array([(0.5, 1), (1.5, 2)], POINT)
    library["Tag"](points)
    assert points.tolist() == [(0.5, 201), (1.5, 202)]


def test_other_refs_are_given_by_value(library):
    points, marks = np.array([(0.5, 1), (1.5, 2)], POINT), np.array([False, False])
    number, moved, marked = library["Marked"]((7, points, marks), 0)
    assert (number, moved.tolist(), marked.tolist()) == (8, [(0.5, 1), (7, 2)], [True, False])
    assert (points.tolist(), marks.any()) == ([(0.5, 1), (1.5, 2)], False)


@pytest.mark.parametrize("name", ["TakesPointer", "TakesFunction", "TakesTree", "GivesRef"])
def test_what_cannot_cross_is_no_entry_point(library, name):
    with pytest.raises(gpuopt.Error, match=name):
        library[name]


@pytest.mark.thorough
@pytest.mark.parametrize(("body", "status"), [("return 3;", 3), ("", 0)])
def test_main_gives_the_exit_status(command, tmp_path, body, status):
    (tmp_path / "p.pc").write_text(f'int 32 main() {{ print("ran"); {body} }}')
    assert command("gpu-run", "p.pc", "--device", "cpu", status=status).stdout == "ran\n"


@pytest.mark.thorough
@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_c_prints_in_order_with_print(command, tmp_path, device):
    main = 'void main() { print(1); printf("%d\\n", 2); print(3); printf("4"); }'
    (tmp_path / "p.pc").write_text(f"extern int 32 printf(int 8 pointer, ...); {main}")
    assert command("gpu-run", "p.pc", "--device", device).stdout == "1\n2\n3\n4"
