"""FuGL's functions, called from Python and from the command line."""

import numpy as np
import pytest

import gpuopt

LIBRARY = """
type Point { Float x, Int y }
type Pet { String name, Point home }
type Tree { [Tree] children }

func scalars(Bool b, Char c, Int i, Int64 n, Float f, Double d) {
    (b = !b, c = toChar(c + 1), i = i + 1, n = n + 1, f = f / 2, d = d / 3)
}
func greet(String name, [String] others) {
    (line = "¡" ++ name, lengths = map(others, length), all = append(others, name))
}
func move([Pet] pets, Point by -> [Pet]) {
    map(pets, func (Pet p) { Pet(p.name ++ "!", Point(p.home.x + by.x, p.home.y + by.y)) })
}
func rows([[Int]] m -> [[Int]]) { map(m, func ([Int] row) { filter(row, odd) }) }
func grow(mutable [Int] xs) { push(xs, 1) }
namespace arrays {
    func reverse([Int] from, mutable [Int] to, mutable Int count -> Int) {
        for(1, length(to), func (Int64 i) {
            set(to, i - 1, get(from, length(from) - i))
            count = count + 1
        })
        count
    }
}

func generic(A x) { x }
func higher((Int -> Int) f) { f(1) }
func recursive(Tree t) { length(t.children) }
gpu func kernel() { 1 }
"""


@pytest.fixture(scope="module", params=["cpu", "interp"])
def library(request):
    return gpuopt.compile(LIBRARY, "fugl", device=request.param)


def test_only_plain_functions_can_be_called(library):
    assert list(library) == ["scalars", "greet", "move", "rows", "grow", "arrays.reverse"]


def test_scalars(library):
    result = library["scalars"](True, "a", 2**31 - 1, 2**40, d=1, f=0.1)
    assert tuple(result) == (False, "b", -(2**31), 2**40 + 1, np.float32(0.1) / 2, 1 / 3)
    assert result.n == 2**40 + 1
    with pytest.raises(gpuopt.InputError, match="'i'"):
        library["scalars"](True, "a", 0.5, 0, 0, 0)


def test_strings(library):
    others = ["", "größe", "ab"]
    line, lengths, everyone = library["greet"]("長", others)
    assert (line, everyone.tolist()) == ("¡長", [*others, "長"])
    assert lengths.tolist() == [len(text.encode()) for text in others]


def test_records_are_structured_arrays(library):
    dtype = [("home", [("y", "i4"), ("x", "f4")]), ("name", "U4")]
    pets = np.array([((1, 0.5), "Rex"), ((2, 1.5), "Mimi")], dtype)
    moved = library["move"](pets, {"x": 1, "y": 10})
    assert moved.dtype.names == ("name", "home")
    assert moved.tolist() == [("Rex!", (1.5, 11)), ("Mimi!", (2.5, 12))]


def test_nested_arrays_cross_if_they_are_rectangular(library):
    assert library["rows"]([[1, 2], [4, 3]]).tolist() == [[1], [3]]
    with pytest.raises(gpuopt.RunError, match="length"):
        library["rows"]([[1, 3], [2, 4]])


def test_a_mutable_array_is_changed_in_place_and_its_alias_is_not(library):
    xs = np.arange(5, dtype=np.int32)
    assert library["arrays.reverse"](xs, xs, 10) == 15
    assert xs.tolist() == [4, 3, 2, 1, 0]
    with pytest.raises(gpuopt.InputError, match="'to'"):
        library["arrays.reverse"](xs, np.arange(5.0), 0)


def test_the_array_of_a_caller_cannot_grow(library):
    with pytest.raises(gpuopt.RunError, match="'xs'"):
        library["grow"](np.zeros(2, np.int32))


def test_the_integer_of_main_is_the_exit_status(command, tmp_path):
    text = 'namespace app { func code() { 3 } func main(-> Int) { print("bye") code() } }'
    (tmp_path / "p.fugl").write_text(text)
    assert command("gpu-run", "p.fugl", "--device", "interp", status=3).stdout == "bye\n"


@pytest.mark.thorough
def test_gpu_run_prints_the_result_alone(command, tmp_path):
    (tmp_path / "p.fugl").write_text(LIBRARY)
    words = ["p.fugl", "--entry", "arrays.reverse", "[1, 2]", "[0, 0]", "5", "--device", "interp"]
    assert command("gpu-run", *words).stdout == "7\n"


@pytest.mark.parametrize("device", ["cpu"])
def test_a_change_to_an_import_reaches_a_cached_program(tmp_path, device):
    (tmp_path / "main.fugl").write_text('import "n.fugl" func main(-> Int) { n() }')
    for n in (1, 2):
        (tmp_path / "n.fugl").write_text(f"func n() {{ {n} }}")
        assert gpuopt.load(tmp_path / "main.fugl", device=device)() == n


def test_names_never_clash_with_generated_code(build):
    names = "kernel float4 exp malloc memcpy größe global gpuopt_alloc format_i64 println thread"
    functions = "".join(
        f"type {name}_t {{ Int {name} }}"
        f"gpu func {name}(Int {name}, Int threads) {{ {name}_t({name} + threads).{name} }}"
        for name in names.split()
    )
    calls = " + ".join(f"{name}(n, 1)" for name in names.split())
    text = f"{functions} gpu func local(Int n) {{ {calls} }} func free(Int n) {{ gpu(1).local(n) }}"
    assert build(text)(4).tolist() == [5 * len(names.split())]
