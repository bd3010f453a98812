"""How Python's values reach a fragment."""

import array
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuopt
from gpuopt import clop

GET = "NDRange(i : 0 .. 1) { out[i] = value; }"
COPY = "NDRange(i : 0 .. n) { y[i] = x[i]; }"
value = 4


@pytest.fixture
def out():
    return np.zeros(1, np.int64)


def test_the_order_of_scopes(out):
    class Holder:
        __slots__ = ()
        value = property(lambda self: 3)

        def given(self, out, value=2):
            clop.run(GET, {"value": 1})

        def local(self, out, value=2):
            clop.run(GET)

        def attribute(self, out):
            clop.run(GET)

    ways = [Holder().given, Holder().local, Holder().attribute, lambda out: clop.run(GET)]
    assert [way(out) or out[0] for way in ways] == [1, 2, 3, 4]


def test_a_failing_property_is_not_replaced_by_a_global(out):
    class Holder:
        value = property(lambda self: self.misspelt)

        def run(self, out):
            clop.run(GET)

    with pytest.raises(AttributeError, match="misspelt"):
        Holder().run(out)


def test_a_nested_function_is_told_what_it_lacks():
    y = np.zeros(1)

    def inner():
        clop.run("NDRange(i : 0 .. 1) { y[i] = 1; }")

    with pytest.raises(gpuopt.CompileError, match=r"'y' is not defined.*a nested function"):
        inner()


def test_comprehensions_and_exec():
    out, value = np.zeros(1, np.int64), 7
    assert [[clop.run(GET) or [0] for _ in "a"] for _ in "b"] and out[0] == 7
    assert sum(clop.run(GET) or out[0] for value in range(4)) == 6
    exec("value = 9\nclop.run(GET)", {"clop": clop, "GET": GET}, {"out": out})
    assert out[0] == 9


def test_declared_names_and_calls_are_not_captured():
    y, i, step, k, min = np.zeros(3), "text", 2, None, 1
    clop.run(
        "enum { k = 5 }; NDRange(i : 0 .. 3) { y[i] = step * step(1.0, (double)i) + min(k, min); }"
    )
    assert y.tolist() == [1, 3, 3]


def test_names_that_opencl_reserves():
    y, kernel, half, größe = np.zeros(2), [1, 2], 10, 100
    clop.run("NDRange(i : 0 .. 2) { y[i] = kernel[i] + (half) + größe; }")
    assert y.tolist() == [111, 112]


def test_the_types_of_scalars(device):
    given = {"small": 2**31 - 1, "large": 2**31, "yes": True, "byte": np.uint8(200), "a": 0.1}
    given |= {"strong": np.float64(0.1), "boxed": np.array(-3, np.int16), "f": np.float32(3)}
    expected = {
        "small + 1": -(2**31),
        "large + large": 2**32,
        "yes + yes + sizeof(yes)": 3,
        "byte + byte + sizeof(byte)": 401,
        "boxed * (int)sizeof(boxed)": -6,
        "a * f": np.float32(0.1) * np.float32(3),
        "f * a": np.float32(0.1) * np.float32(3),
        "(1 - a) * -a * f": np.float32(0.9 * -0.1) * np.float32(3),
        "fmin(a, f)": np.float32(0.1),
        "yes ? a : f": np.float32(0.1),
        "(a * (float2)(1, 2)).y": np.float32(0.2),
        "0.1f == a": 1,
        "a": 0.1,
        "a * byte": 20.0,
        "strong * f": 0.1 * 3,
    }
    y = np.zeros(len(expected))
    body = "".join(f"y[{k}] = {expression};" for k, expression in enumerate(expected))
    clop.run(f"NDRange(i : 0 .. 1) {{ {body} }}", given, device=device)
    assert dict(zip(expected, y.tolist(), strict=True)) == {
        k: float(x) for k, x in expected.items()
    }


def test_one_compilation_for_each_set_of_types(monkeypatch):
    compile, seen = gpuopt.program.open_program, []
    monkeypatch.setattr(
        "gpuopt.program.open_program", lambda *a, **k: seen.append(a) or compile(*a, **k)
    )
    for dtype, n in [("i2", 3), ("i2", 500), ("u1", 3), ("i2", 0), ("u1", 9)]:
        x, y = np.arange(2 * n).astype(dtype)[::2], np.zeros(n, dtype)
        clop.run(COPY + " ", device="interp")
        np.testing.assert_array_equal(y, x)
    assert len(seen) == 2


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_kinds_of_array(device):
    n, numbers = 4, np.arange(4, dtype=np.int32)
    sources = [numbers.tolist(), range(4), array.array("i", numbers), numbers.astype(">i4")]
    for x in [*sources, Foreign(numbers), gpuopt.to_device(numbers, device)]:
        strided, foreign = np.zeros(8, np.int32)[::-2], np.zeros(4, np.int32)
        resident = gpuopt.zeros(4, np.int32, device)
        for y in (strided, Foreign(foreign), resident):
            clop.run(COPY, {"x": x, "y": y}, device=device)
        assert strided.tolist() == foreign.tolist() == resident.numpy().tolist() == [0, 1, 2, 3]


def test_bytes_and_buffers():
    n, x = 2, bytes([1, 255])
    for y in (bytearray(2), array.array("B", [0, 0]), memoryview(bytearray(2))):
        clop.run(COPY, device="interp")
        assert list(y) == [1, 255]


def test_layouts_and_booleans(device):
    A = np.asfortranarray(np.arange(24.0).reshape(2, 3, 4))
    B, odd = np.zeros((4, 3, 2)).T, np.zeros(24, bool)
    source = """NDRange(k : 0 .. 4, i : 0 .. 2, j : 0 .. 3) {
        B[i, j, k] = A[i][j][k] + A[(i * 3 + j) * 4 + k];
        odd[(i * 3 + j) * 4 + k] = k & (wanted[k] ? 3 : 0);
    }"""
    clop.run(source, {"wanted": [True, True, False, True]}, device=device)
    np.testing.assert_array_equal(B, 2 * A)
    assert odd.view(np.uint8).tolist() == [0, 1, 0, 1] * 6


@pytest.mark.parametrize("align", [False, True])
def test_structured_arrays(align, device):
    dtype = np.dtype([("tag", "i1"), ("v", "f4", 3), ("mass", "f8")], align=align)
    whole = np.zeros((2, 6), dtype)
    whole["v"], whole["tag"] = np.arange(36).reshape(2, 6, 3), -7
    p, q, expected = whole[:, ::2], np.zeros(6, dtype), whole.copy()
    source = """NDRange(r : 0 .. 2, c : 0 .. 3) {
        p[r, c].mass = p[r, c].v[c] + p[r, c].tag;
        *(global uchar *)&q[3 * r + c] = sizeof(p[0]);
    }"""
    clop.run(source, device=device)
    expected["mass"][:, ::2] = expected["v"][:, [0, 2, 4], [0, 1, 2]] - 7
    np.testing.assert_array_equal(whole, expected)
    assert q["tag"].tolist() == [dtype.itemsize] * 6


def test_two_names_for_one_array(device):
    source = "NDRange(i : 0 .. 4) { int old = x[i]; y[i] = 1; z[i] += x[i] + old; }"
    for x in (np.arange(8, dtype=np.int32)[::2], gpuopt.to_device(np.int32([0, 2, 4, 6]), device)):
        y, z = x, x[:] if isinstance(x, np.ndarray) else x
        clop.run(source, device=device)
        assert np.asarray(x).tolist() == [2, 4, 6, 8]


@pytest.mark.thorough
def test_partial_overlaps(device):
    n, whole = 4, np.arange(5, dtype=np.int32)
    x, y = whole[:-1], whole[1:]
    clop.run(COPY, device=device)
    assert whole.tolist() == [0, 0, 1, 2, 3]
    for late in [
        "NDRange(i : 0 .. 3) { y[i] = 1; y[i] += x[i + 1]; }",
        "NDRange(i : 0 .. 1) { for (int k = 0; k < n; k++) y[k] = x[k]; }",
        "Horizontal NDRange(r : 0 .. n, c : 0 .. 1) { y[r] = x[r]; }",
    ]:
        with pytest.raises(gpuopt.CompileError, match="'x' overlaps 'y'"):
            clop.run(late, device=device)
    with pytest.raises(gpuopt.InputError, match="overlap, and both are written"):
        clop.run("NDRange(i : 0 .. n) { x[i] = y[i] = 0; }", device="interp")


def test_a_compiled_program(device):
    n, x, y = 2, np.int32([1, 2, 3]), np.zeros(3, np.int32)
    program = clop.compile(COPY, device=device)
    assert str(program.signature) == "fragment(n: int32, written y: [int32], x: [int32])"
    assert not y.any()
    program()
    assert y.tolist() == [1, 2, 0]
    program(x=np.float32([7.5, 8]))
    program({"x": [9], "n": 1})
    assert y.tolist() == [9, 8, 0]
    gpuopt.compile(program.ir(), "mlir", device=device)(3, y, x)
    assert y.tolist() == [1, 2, 3]
    with pytest.raises(gpuopt.InputError, match="no free name 'xs'; did you mean 'x'"):
        program(xs=x)


def test_a_program_compiled_for_one_array_under_two_names():
    n, x = 2, np.int32([1, 2])
    program, y = clop.compile(COPY, {"y": x}, device="interp"), np.zeros(2, np.int32)
    assert [parameter.name for parameter in program.signature.parameters] == ["n", "y", "x"]
    program(n, y, 2 * x)
    assert y.tolist() == [2, 4]
    with pytest.raises(gpuopt.InputError, match="'n' is given twice"):
        program(n, n=1)


def test_options_reach_the_compiler():
    n, x, y = 2, np.ones(2), np.ones(2)
    source = "NDRange(i : 0 .. n) { y[i] += x[i]; }"
    usual, fast = clop.compile(source), clop.compile(source, checks=False, fast_math=True)
    assert "check.that" in usual.ir("simplify") and "check.that" not in fast.ir("simplify")
    assert "reassoc" not in usual.ir("simplify") and "reassoc" in fast.ir("simplify")
    assert ".entry" in fast.emit("ptx")


def test_threads():
    def work(n):
        x, y = np.arange(n, dtype=np.int32), np.zeros(n, np.int32)
        for _ in range(20):
            clop.run(COPY)
        return y.sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [n * (n - 1) // 2 for n in range(40)]


def test_a_cached_fragment_needs_no_compiler():
    n, x, y = 1, np.int32([5]), np.int32([0])
    clop.run(COPY + "\n", device="cpu")
    script = f"""import sys, numpy as np
from gpuopt import clop
n, x, y = 1, np.int32([5]), np.int32([0])
clop.run({COPY!r} + "\\n", device="cpu")
print(y, "xdsl" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[5] False\n", done.stderr


def test_definitions_and_a_header_that_changes(tmp_path):
    source = '#include "term.h"\nNDRange(i : 0 .. 1) { int own[N]; y[i] = sizeof(own) + TERM; }'
    y, first, second = np.zeros(1, np.int32), 100, 200
    for term, length, expected in [("first", 1, 104), ("first", 2, 108), ("second", 2, 208)]:
        (tmp_path / "term.h").write_text(f"#define TERM {term}")
        clop.run(source, device="cpu", defines={"N": length}, include_dirs=tmp_path)
        assert y[0] == expected


def test_the_arguments_of_printf_are_not_partners(capsys):
    clop.run('NDRange(i : 0 .. 1) { printf("%.12f %.1f", a, 1.0f); }', {"a": 0.1}, device="interp")
    assert capsys.readouterr().out == "0.100000000000 1.0"


def test_a_repeated_call_notices_each_change(device):
    """Each call differs in one way from the plain one before it."""
    source = "NDRange(i : 0 .. 2) { y[i] = 1; y[i] += x[i] * sizeof(k); }"
    whole = np.int32([3, 4, 5, 6])
    changes = [
        ({"k": 2**31}, [25, 33]),
        ({"k": True}, [4, 5]),
        ({"k": np.int16(0)}, [7, 9]),
        ({"x": whole[::2]}, [13, 21]),
        ({"y": np.zeros(4, np.int32)[::-2]}, [13, 17]),
        ({"x": whole.astype(np.float32)}, [13, 17]),
        ({"x": (same := whole[:2].copy()), "y": same}, [5, 5]),
    ]
    for change, expected in changes:
        plain = {"k": 0, "x": whole, "y": np.zeros(2, np.int32)}
        for given, wanted in [(plain, [13, 17]), (plain, [13, 17]), (plain | change, expected)]:
            clop.run(source, given, device=device)
            assert given["y"].tolist() == wanted
    frozen = np.frombuffer(bytes(16), np.int32)
    refused = [(whole[1:], "overlaps"), (whole[::2], "overlaps")]
    for y, message in [*refused, (frozen, "read-only"), (frozen[::2], "read-only")]:
        clop.run(source, plain, device=device)
        with pytest.raises(gpuopt.Error, match=message):
            clop.run(source, plain | {"y": y}, device=device)
