"""What can be fuzzed: for each reader, where its seeds are."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import programs, python_functions, values
from .mutator import Mutator
from .population import Population
from .seeds import files, framed, functions, strings


class Target(NamedTuple):
    read: Callable[[bytes], str]
    """Gives a word for how far a mutant came. Whatever it raises is a fault."""
    seeds: Callable[[], list[list[str]]]
    covered: tuple[str, ...]
    """The packages whose coverage guides the long run."""
    encoding: str = "utf-8"

    def population(self):
        return Population(Mutator(*self.seeds()), self.encoding)


def _fugl():
    snippets = strings("tests/frontends/test_fugl_[ep]*.py", "tests/fugl/*.py")
    frame = """type P { Int width }
func f(Int n, Float x, mutable Int m, [Int] xs, mutable [Int] ms, gpu mutable [Int] ds, P p) {
§
}"""
    snippets = framed(snippets, r"\b(func|type|namespace) \w|import", frame)
    return [files("examples/*.fugl", "tests/**/*.fugl"), snippets, snippets, snippets]


def _hywar():
    snippets = strings("tests/frontends/test_hywar_[ept]*.py", "tests/hywar/*.py")
    snippets = framed(snippets, r"^(?!\w[^=]* = )|\bin\b", "let x :: Int, §\nin f x")
    snippets = framed(snippets, r"^let|^\{-", "let xs :: [Int], ys :: [Float], n :: Int in §")
    return [files("examples/*.hywar", "tests/**/*.hywar"), snippets, snippets]


def _polycute():
    snippets = strings("tests/frontends/test_polycute_[ep]*.py", "tests/polycute/*.py")
    frame = """struct S { int 32 count; }
void f(int 32 n, float 32 x, int 32 [] v, int 32 [] ref r, struct S s, int 32 pointer p) {{
§;
}}"""
    snippets = framed(snippets, r"(?m)^\s*(void|struct \w+ \{|extern|\w+ \d+ \w+\()", frame)
    return [files("examples/*.pc", "tests/**/*.pc"), snippets, snippets, snippets]


def _kernels(snippets):
    frame = """typedef struct { int height; } Point;
kernel void k(global float *g, global int *a, int count, float4 v, int4 n, Point p) {
float row[4]; {
§;
}}"""
    return framed(snippets, r"\bkernel\b", frame)


def _opencl():
    snippets = _kernels(
        strings("tests/frontends/test_opencl_[ep]*r[s.]*", "tests/opencl_c/**/*.py")
    )
    return [files("examples/*.cl", "tests/**/*.cl"), snippets, snippets, snippets]


def _preprocessor():
    return [_kernels(strings("tests/frontends/test_opencl_preprocessor.py", like="#[a-z]"))]


def _clop():
    snippets = strings("tests/clop/*.py", "examples/*.py", like=r"NDRange\((?s:.*)\}")
    return [[*snippets, *files("tests/lit/clop/*")]]


def _dfssl():
    return [functions("tests/dfssl/test_*.py", "examples/cholesky.py", "examples/nbody.py")]


def _mlir():
    return [
        files("tests/lit/dialects/*"),
        files("tests/lit/passes/*"),
        files("tests/mlir/*/*.mlir"),
    ]


def _pipelines():
    return [programs.specs()]


def _literals():
    return [
        strings("tests/tools/test_literals.py", "tests/tools/test_text*.py", like=r"^[-\d[('\"]")
    ]


def _tables():
    return [strings("tests/tools/test_data_files.py", "tests/tools/test_text*.py", like=r"\d\n")]


def _language(name, seeds):
    covered = f"gpuopt.frontends.{name}", "gpuopt.frontends.kit"
    return Target(partial(programs.read_program, name), seeds, covered)


_VALUES = "gpuopt.tools.values", "gpuopt.runtime.conversion", "gpuopt.runtime.arguments"
_IR = "gpuopt.frontends.mlir", "gpuopt.dialects", "xdsl.parser"

TARGETS = {
    "fugl": _language("fugl", _fugl),
    "hywar": _language("hywar", _hywar),
    "polycute": _language("polycute", _polycute),
    "opencl": _language("opencl", _opencl),
    "preprocessor": _language("opencl", _preprocessor),
    "clop": Target(
        programs.read_fragment, _clop, ("gpuopt.frontends.clop", "gpuopt.frontends.opencl")
    ),
    "dfssl": Target(python_functions.read_functions, _dfssl, ("gpuopt.frontends.dfssl",)),
    "mlir": _language("mlir", _mlir)._replace(covered=_IR),
    "pipelines": Target(programs.read_spec, _pipelines, ("gpuopt.registry", "xdsl.utils.arg_spec")),
    "literals": Target(values.read_literal, _literals, _VALUES),
    "tables": Target(values.read_file, _tables, _VALUES),
    "npy": Target(values.read_array, lambda: [values.arrays()], _VALUES, "latin-1"),
    "npz": Target(values.read_archive, lambda: [values.archives()], _VALUES, "latin-1"),
}
