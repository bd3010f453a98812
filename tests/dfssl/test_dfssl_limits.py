"""The limits on constants and on unrolling, and Python that is long or strangely laid out."""

import pytest

import gpuopt
from gpuopt import dfssl


@pytest.fixture
def compiled(load_module, capped):
    def make(body, before=""):
        source = f"{before}def f(n: int):\n" + "".join(f"    {line}\n" for line in body)
        return dfssl.program(load_module(source).f).compile("interp")

    return make


def test_the_elements_of_a_constant(compiled):
    assert compiled(["return len(T)"], "T = bytes(65536); T = list(T)\n")(0) == 65536
    with pytest.raises(gpuopt.CompileError, match="65537 elements, and a constant can have 65536"):
        compiled(["return len(T)"], "T = [0] * 65537\n")


def test_a_constant_that_holds_one_tuple_many_times_over(compiled):
    with pytest.raises(gpuopt.CompileError, match="more values than the limit of 262144"):
        compiled(["return len(T)"], "T = 1\nfor _ in range(30): T = T, T\n")


def test_the_values_in_a_tuple(compiled):
    rows = "ROW = (1,) * 1023\nT = (ROW,) * 255 + (1,) * {}\n"
    assert compiled(["return len(T)"], rows.format(1023))(0) == 255 + 1023
    with pytest.raises(gpuopt.CompileError, match="more values than the limit of 262144"):
        compiled(["return len(T)"], rows.format(1024))


def test_a_tuple_that_keeps_doubling(compiled):
    with pytest.raises(gpuopt.CompileError, match=r":19:9: .* the limit of 262144"):
        compiled([*["n = n, n"] * 40, "return n"])


def test_the_depth_of_calls(compiled):
    def chain(calls):
        links = "".join(f"def g{k}(n): return g{k + 1}(n)\n" for k in range(1, calls))
        return compiled(["return g1(n)"], f"{links}def g{calls}(n): return n\n")

    assert chain(255)(7) == 7
    for calls in 256, 3000:
        with pytest.raises(gpuopt.CompileError, match="the limit of 256 levels"):
            chain(calls)


def test_copies_of_a_comprehension(compiled):
    assert compiled(["return len([0 for i in range(4096)])"])(0) == 4096
    for count in (4097, 10**12):
        with pytest.raises(gpuopt.CompileError, match="over 4096 items"):
            compiled([f"return len([0 for i in range({count})])"])


@pytest.mark.parametrize("doubling", ["s = s + s", "s = f'{s}{s}'"])
def test_a_constant_str_that_keeps_doubling(compiled, doubling):
    assert compiled(["s = 'a'", *[doubling] * 21, "return s == 'a'"])(0) is False
    with pytest.raises(gpuopt.CompileError, match=r":24:9: .* limit of 2097152 characters"):
        compiled(["s = 'a'", *[doubling] * 60, "print(s)"])


def test_any_other_str_may_keep_doubling(compiled, printed):
    program = compiled(
        ["s = f'{n}'", *["s += s"] * 9, "print(s)", "if n: return", *["s += s"] * 60]
    )
    assert printed(program, 7) == ["7" * 512]


def test_rounding_to_a_great_many_digits(compiled):
    with pytest.raises(gpuopt.CompileError, match="'round' takes a float"):
        compiled(["return round(1, -10**10)"])


def test_a_chain_of_elifs_is_not_nesting(compiled):
    links = (f"elif n == {k}: n = {k * k}" for k in range(1, 270))
    assert compiled(["if n == 0: pass", *links, "return n"])(269) == 269**2


def test_a_function_may_start_a_page(compiled):
    assert compiled(["return n + 1"], "\f")(1) == 2


def test_nothing_may_be_repeated_any_number_of_times(compiled):
    assert compiled(["return len(() * 10**30), 'a' * -10**30"])(0) == (0, "")


def test_a_long_chain_of_elifs_is_flat_and_may_jump(load_module, device):
    bodies = ["total += i", "a, b = b, a", "continue", "a[0] += total", "total *= 0.5"]
    links = [f"elif (k := i + n) == {k}: {bodies[k % 5]}" for k in range(1, 50)]
    links += ["elif False: never()", "elif k == 55: break", "elif k == 70: return -1.0"]
    lines = ["if i + n == 0: pass", *links, "else: total -= 1", "total += a[0]"]
    function = load_module(
        "from gpuopt.dfssl import Buffer\ndef f(n: int):\n"
        "    a, b, total = Buffer(1.0), Buffer(2.0), 0\n    for i in range(9):\n"
        + "".join(f"        {line}\n" for line in lines)
        + "    return total + b[0]\n"
    ).f
    program = dfssl.program(function).compile(device)
    assert all(program(n) == function(n) for n in range(-3, 75, 4))
    assert max(len(line) - len(line.lstrip()) for line in program.ir().splitlines()) < 60
