"""What a fragment's mistakes say, and where in the Python file they point."""

import linecache
import re
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import clop

VARIABLES = {
    "n": 4,
    "real": 1.5,
    "y": np.zeros(4, np.int32),
    "A": np.zeros((2, 3), np.int32),
    "text": "four",
    "ragged": [[1], [2, 3]],
    "waves": np.zeros(2, complex),
    "self": object(),
    "wide": 2**16,
    "deep": np.zeros((1, 1, 1, 1)),
}
RECORD = np.zeros(1, [("m", np.int32)])[0]
GROUP = "NDRange(i : 0 .. 4 $ 2) { local int t[2];"

# The message's position is that of the `§`.
REFUSED = {
    "NDRange(i : 0 .. n) { y[i] = §rael; }": "'rael' is not defined.*did you mean 'real'",
    "NDRange(i : 0 .. n) { §n = 1; }": "'n' is a host scalar",
    "void f(void) { §real++; } NDRange(i : 0 .. n) { }": "'real' is a host scalar",
    "NDRange(i : 0 .. n) { int *p = §&n; }": "has no address",
    "NDRange(i : 0 .. n) { §i += 2; }": "'i' is an index",
    "NDRange(i : 0 .. n) { §y = 0; }": "only its elements",
    "NDRange(i : 0 .. n) { y§[i, 0] = 0; }": "'y' takes 1 index, not 2",
    "NDRange(i : 0 .. n) { A§[i, 0, 0] = 0; }": "'A' takes 2 indices, not 3",
    "NDRange(i : 0 .. n) { int own[2]; own§[i, 0] = 0; }": "'own' takes 1 index, not 2",
    "NDRange(i : 0 .. n) { A[i, §real] = 0; }": "must be an integer, not 'double'",
    "NDRange(i : 0 .. n) { y[i] = §text; }": "cannot use 'text': it is 'four'",
    "NDRange(i : 0 .. n) { y[i] = §ragged[i]; }": "ragged",
    "NDRange(i : 0 .. n) { y[i] = §waves[i]; }": "it holds complex128",
    "NDRange(i : 0 .. n) { y[i] = §deep[i]; }": "4 dimensions",
    "NDRange(i : 0 .. §self.n) { }": "need no 'self.'",
    "NDRange(i : 0 .. y.§size) { }": "give 'y.size' a name in Python",
    "NDRange(i : 0 .. y[0]§++) { }": "the end of a range may only compute a value",
    "NDRange(i : 0 .. §65536 * 65536) { }": "this end is 4294967296",
    "NDRange(i : 0 .. 1) { y[i] = §n; } enum { n };": "'n' is used before it is declared",
    "NDRange(i : 0 .. §real) { }": "must be an integer",
    "NDRange(i : 0 .. n, j : §i .. n) { }": "cannot depend on the index 'i'",
    "NDRange(i : 0 .. n, §i : 0 .. n) { }": "already declared",
    "NDRange(i : 0 .. §get_global_id(0)) { }": "cannot call 'get_global_id'",
    "NDRange(i : 0 §to n) { }": "expected '..'",
    "NDRange(i : 0..1, j : 0..1, k : 0..1, §l : 0..1) { }": "at most 3 dimensions",
    "§NDrange(i : 0 .. n) { }": "did you mean 'NDRange'",
    "§AntiDiagonal NDRange(i : 0 .. n, j : 0 .. n) { }": "did you mean 'Antidiagonal'",
    "§Horizontal NDRange(i : 0 .. n) { }": "takes two ranges",
    "Horizontal NDRange(i : 0 .. n, j : 0 .. n) { §barrier(1); }": "no work-groups",
    "Horizontal NDRange(i : 0..n, j : 0..n) { } §apply(rectangular_tiling(0, 2))": "positive",
    "NDRange(i : 0 .. n) { } §NDRange(i : 0 .. n) { }": "only one NDRange",
    "int one(void) { return 1; }§": "expected an NDRange",
    "NDRange(i : 0 .. n) { §barrier(1); }": "needs the size of the work-groups",
    "NDRange(i : 0 .. 4 $ §3) { barrier(1); }": "the size 3 must divide the range's length, 4",
    "NDRange(i : 0 .. 4 $ §0) { }": "cannot have 0 items",
    "NDRange(i : 0 .. 4 $ 2) { local int t[§i]; }": "host's variables, but not 'i'",
    "NDRange(i : 0 .. 4 $ 2) { int t[§n]; }": "integer constant",
    "NDRange(i : 0 .. 4 $ 2) { local int t§[2, 2]; }": "each dimension by itself",
    "§kernel void add(void) { }": "is its NDRange",
    "constant §half N = 1; NDRange(i : 0 .. N) { }": "'half' is not supported",
    GROUP + ' reduce!"a + b"(0, §y); }': "combines a local array",
    GROUP + ' reduce!"a + §c"(0, t); }': "'c' is not defined",
    GROUP + ' reduce!"a +§"(0, t); }': "expected an expression",
    GROUP + ' reduce!"y[0] §+= b"(0, t); }': "may only compute a value",
    GROUP + ' §reduce!"a + b"(t); }': "a value to start from",
    GROUP + ' local int u[2][2]; int k; reduce!"a + b"(0, u[k§++]); }': "may only compute a value",
    "NDRange(i : 0 .. n) { local int t[4]; §async_work_group_copy(t, y, 4, 0); }": "needs the size",
}
FAULTS = {
    "NDRange(i : 0 .. 1 $ wide, j : 0 .. 1 $ §wide) { y[0] = 1; }": "cannot have 4294967296 items",
    "NDRange(i : 0 .. §wide * wide / 2 + 1L) { y[0] = 1; }": "2147483649, which an 'int' cannot",
    "NDRange(i : 0 .. n) { A§[0, i] = 1; }": "3 is out of range for axis 1 of 'A', of length 3",
    "NDRange(i : -1 .. n) { y[i & 3] = A§[i]; }": "index -1 is out of range for 'A', of length 6",
    "NDRange(i : 0 .. 6 $ §n) { barrier(1); }": "the size 4 must divide the range's length, 6",
    "NDRange(i : 0 .. 2 $ 2) { local int t[§n - 5]; t[0] = 1; }": "cannot have -1 elements",
    "NDRange(i : 0 .. 5 $ 5) { local int t[n]; t§[i] = 1; y[0] = t[0]; }": "index 4 is out of",
    "NDRange(i : 0 .. 6 $ §n) { local int t[4]; async_work_group_copy(t, y, 4, 0); }": "divide",
    GROUP + ' local int u[4][2]; y[i] = reduce!"a + b"(0, u§[n]); }': "index [89] is out of range",
}


def expect(kind, marked, message, device):
    with pytest.raises(kind, match=message) as raised:
        clop.run(marked.replace("§", ""), VARIABLES, device=device)
    assert raised.value.position == ("<fragment>", 1, marked.index("§") + 1)
    assert raised.value.excerpt.startswith(marked.replace("§", ""))


@pytest.mark.parametrize(("marked", "message"), REFUSED.items())
def test_compile_errors(marked, message):
    expect(gpuopt.CompileError, marked, message, "interp")


@pytest.mark.parametrize(("marked", "message"), FAULTS.items())
def test_faults(marked, message, device):
    expect(gpuopt.RunError, marked, message, device)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((5,), "a fragment is a string, not 5"),
        (("NDRange(i : 0 .. n) { }", [4]), "come in a dict"),
        (("NDRange(i : 0 .. n) { }", {"n": 2**70}), "'n'.*out of range"),
        (("NDRange(i : 0 .. 1) { y[i] = 1; }", {"y": [0]}), "'y'.*an array that can be written"),
        (("NDRange(i : 0 .. 1) { y[i] = 1; }", {"y": b"0"}), "'y'.*an array that can be written"),
        (("NDRange(i : 0 .. 1) { y[i].m = 1; }", {"y": [RECORD]}), "'y'.*that can be written"),
        (("NDRange(i : 0 .. 1) { y[i] = 1; }", {"y": np.broadcast_to(0, 1)}), "'y'.*read-only"),
    ],
)
def test_unfit_arguments(arguments, message):
    with pytest.raises(gpuopt.InputError, match=message):
        clop.run(*arguments, device="interp")


# Each points at the last `oops` on the line with the comment.
SCRIPTS = {
    "escapes": r"""ü = 1; clop.run('NDRange(i\x20:\t0 .. 1)\n{ \N{DIGIT ONE} + oops; }')  # here""",
    "raw": r"""clop.run(r'''
#define TWO \
    2
NDRange(i : 0 .. TWO) { printf("\n"); oops; }  //# here
''')""",
    "joined": """clop.run(
    "NDRange(i : 0 .. 1) {"  # a 'comment'
    '''\\
    1;'''
    " oops; }"  # here
)""",
    "twice": """def first(): clop.run("NDRange(i : 0 .. 1) { oops; }")
def second(): clop.run("NDRange(i : 0 .. 1) { oops; }")  # here
def third(): clop.run("NDRange(i : 0 .. 1) { oops; }")
second()""",
    "constant": """def use(): clop.compile(source=WANTED)
WANTED = "NDRange(i : 0 .. 1) { oops; }"  # here
OTHER = "NDRange(i : 0 .. 1) { oops; }"
use()""",
    "variable": """source = "NDRange(i : 0 .. 1) { oops; }"
def use():
    source = "NDRange(i : 0 .. 1) { oops; }"  # here
    other = "NDRange(i : 0 .. 1) { oops; }"
    clop.run(source)
use()""",
    "wrapper": """unused = "NDRange(i : 0 .. 1) { oops; }"
def launch(text): clop.run(text)
launch("NDRange(i : 0 .. 1) { oops; }")  # here""",
    "table": """kernels = {"k": "NDRange(i : 0 .. 1) { oops; }"}  # here
clop.run(kernels["k"])""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_place_in_a_notebook_cell(name, monkeypatch):
    """A notebook keeps the text of its cells in `linecache`."""
    cell, lines = f"<cell {name}>", (SCRIPTS[name] + "\n").splitlines(keepends=True)
    monkeypatch.setitem(linecache.cache, cell, (0, None, lines, cell))
    with pytest.raises(gpuopt.CompileError) as raised:
        exec(compile(SCRIPTS[name], cell, "exec"), {"clop": clop})
    ((number, line),) = [pair for pair in enumerate(lines, 1) if "# here" in pair[1]]
    assert raised.value.position == (cell, number, line.rindex("oops") + 1)
    assert raised.value.excerpt == line + " " * line.rindex("oops") + "^"


def test_a_fragment_from_an_earlier_cell(monkeypatch):
    names = {"clop": clop}
    with pytest.raises(gpuopt.CompileError, match="<cell 1>:1:32: "):
        for number, text in enumerate(
            ['K = "NDRange(i : 0 .. 8 - 1) { oops; }"', "clop.run(K)"], 1
        ):
            cell = f"<cell {number}>"
            monkeypatch.setitem(linecache.cache, cell, (0, None, [text + "\n"], cell))
            exec(compile(text, cell, "exec"), names)


def test_a_fragment_from_another_module(tmp_path, monkeypatch):
    (tmp_path / "clop_kernels.py").write_text('\nBAD = "NDRange(i : 0 .. 9 - 1) { oops; }"\n')
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(gpuopt.CompileError, match=r"clop_kernels.py:2:34: "):
        clop.run(__import__("clop_kernels").BAD)


def test_faults_of_a_program_and_of_its_saved_ir(device):
    source = """NDRange(i : 0 .. n) {
        y[i] = 8 / i;
    }"""
    program = clop.compile(source, VARIABLES, device=device)
    saved = gpuopt.compile(program.ir(), "mlir", device=device)
    line = Path(__file__).read_text().splitlines().index("        y[i] = 8 / i;") + 1
    for call in program, lambda: saved(4, VARIABLES["y"]):
        with pytest.raises(gpuopt.RunError, match=re.escape(f"{__file__}:{line}:18: error: div")):
            call()


@pytest.mark.parametrize(
    "script",
    [
        "\nclop.run('NDRange(i : 0 .. 7 - 1) { oops; }')",
        "\nclop.run(r'''NDRange(i : 0 .. 7 - 2) { oops; }''')",
        "\nclop.run('''NDRange(i : 0 .. 7 - 3) { oops;\n}''')",
        "K = '''NDRange(i : 0 .. 7 - 4)\n  { oops; }'''\n(lambda: clop.run(K))()",
    ],
)
def test_the_place_in_source_that_python_does_not_keep(script):
    with pytest.raises(gpuopt.CompileError) as raised:
        exec(compile(script, "<stdin>", "exec"), {"clop": clop})
    assert raised.value.position == ("<stdin>", 2, script.splitlines()[1].index("oops") + 1)
    quoted, caret = raised.value.excerpt.splitlines()
    assert quoted.index("oops") == caret.index("^")
