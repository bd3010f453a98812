"""What `mlir-opt` prints means the same to it after we have read and printed it."""

import subprocess
from functools import cache
from pathlib import Path

import pytest

from gpuopt import driver, registry
from gpuopt.dialects.upstream.linalg_table import FORMULAS, UNARY

pytestmark = pytest.mark.needs("mlir-opt-19")

FOLDER = Path(__file__).parent / "syntax"
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries"
AS_WRITTEN = [(path.stem, "") for path in sorted(FOLDER.glob("*.mlir"))]
TRANSFORMED = [
    ("scf", "--convert-scf-to-cf"),
    ("scf", "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=4,8 --canonicalize"),
    ("memref", "--expand-strided-metadata --expand-realloc"),
    ("memref", "--fold-memref-alias-ops --memref-expand --canonicalize"),
    ("affine", "--affine-loop-tile=tile-size=8 --affine-loop-unroll=unroll-factor=2"),
    ("affine", "--affine-parallelize=parallel-reductions --affine-loop-normalize"),
    ("affine", "--affine-expand-index-ops --lower-affine"),
    ("tensor", BUFFERIZE),
    ("tensor", f"{BUFFERIZE} --buffer-deallocation-pipeline --convert-linalg-to-loops"),
    ("linalg", f"--convert-elementwise-to-linalg {BUFFERIZE}"),
    ("linalg", f"--convert-elementwise-to-linalg {BUFFERIZE} --convert-linalg-to-affine-loops"),
    (
        "linalg",
        f"--convert-elementwise-to-linalg {BUFFERIZE} --convert-linalg-to-parallel-loops "
        "--gpu-map-parallel-loops",
    ),
    (
        "linalg",
        f"--convert-elementwise-to-linalg {BUFFERIZE} --convert-linalg-to-parallel-loops "
        "--gpu-map-parallel-loops --convert-parallel-loops-to-gpu",
    ),
    ("gpu", "--gpu-kernel-outlining"),
]


@cache
def mlir_opt(text, flags=""):
    done = subprocess.run(
        ["mlir-opt-19", *flags.split()], input=text, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def parse(text):
    frontend = registry.find_frontend("mlir")
    return driver.parse(registry.new_context(), frontend, text.encode(), "input.mlir")


def render(module, options=""):
    target = registry.find_target(f"mlir{options}")
    return driver.render(registry.new_context(), target, module).decode()


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "passes"), AS_WRITTEN + TRANSFORMED)
def test_every_form_is_read_and_written_faithfully(name, passes):
    custom = mlir_opt((FOLDER / f"{name}.mlir").read_text(), passes)
    ours = render(module := parse(custom))
    assert mlir_opt(ours) == mlir_opt(custom)
    assert render(parse(ours)) == ours
    generic = render(module, "{print_generic_format=true print_debuginfo=true}")
    assert mlir_opt(generic) == mlir_opt(custom)
    assert render(parse(generic)) == ours
    for flags in ("--mlir-print-op-generic", ""):
        other = parse(mlir_opt(custom, f"{flags} --mlir-print-debuginfo"))
        assert mlir_opt(render(other, "{print_debuginfo=true}")) == mlir_opt(custom), flags


@pytest.mark.parametrize("name", [name for name, _ in AS_WRITTEN])
def test_text_that_people_write_is_read_too(name):
    text = (FOLDER / f"{name}.mlir").read_text()
    assert mlir_opt(render(parse(text))) == mlir_opt(text)


def named_op(name, element, output, options=""):
    """A function around the op, on memrefs of unknown sizes."""
    formula = FORMULAS[name]
    if formula.subscripts:
        ranks = list(map(len, formula.subscripts.replace("->", ",").split(",")))
        if (axes := sum(map(str.isupper, formula.loops()[0]))) and name.count("_") > 1:
            strides, dilations = ([2, 3, 5][:axes], [7, 11, 13][:axes])
            options += f"strides = dense<{strides}> : tensor<{axes}xi64>, "
            options += f"dilations = dense<{dilations}> : tensor<{axes}xi64>"
    else:
        unary = name in (*UNARY, "fill", "copy", "elemwise_unary")
        ranks = [0, 2] if name == "fill" else [2] * (2 if unary else 3 + (name == "select"))
    *inputs, last = ranks
    types = [f"memref<{'?x' * rank}{element}>" if rank else element for rank in inputs]
    if name == "select":
        types[0] = "memref<?x?xi1>"
    result, values = f"memref<{'?x' * last}{output}>", [f"%x{k}" for k in range(len(types))]
    parameters = ", ".join(f"{value}: {type_}" for value, type_ in zip(values, types, strict=True))
    operands = f"ins({', '.join(values)} : {', '.join(types)}) outs(%y : {result})"
    body = f"linalg.{name} {{{options}}} {operands}\nreturn"
    return f"module {{ func.func @{name}({parameters}, %y: {result}) {{ {body} }} }}\n"


def named_ops():
    for name, formula in FORMULAS.items():
        if name == "batch_reduce_matmul":  # MLIR 19 forgets to convert its first factor.
            yield named_op(name, "f32", "f32")
            continue
        if formula.subscripts or name in ("fill", "copy"):
            yield from (named_op(name, *types) for types in [("i8", "i32"), ("f32", "f64")])
            continue
        if name != "div_unsigned":
            yield named_op(name, "f32", "f32")
        if name in ("add", "sub", "mul", "div_unsigned", "max", "min", "select"):
            yield named_op(name, "i16", "i16")
    unsigned = "cast = #linalg.type_fn<cast_unsigned>"
    for types in [("i1", "i1"), ("i8", "f32"), ("f32", "i8"), ("i64", "i8"), ("f64", "f32")]:
        yield from (named_op("matmul", *types, options) for options in ("", unsigned))
    yield named_op("fill", "index", "i32")
    yield named_op("elemwise_unary", "i8", "f32", f"fun = #linalg.unary_fn<log>, {unsigned}")
    yield named_op("elemwise_binary", "i8", "i32", "fun = #linalg.binary_fn<max_unsigned>")


def loop_nest(op):
    """Its subscripts, whatever the order of its parallel loops."""
    maps = [each.data for each in op.get_indexing_maps()]
    kinds = [kind.data for kind in op.get_iterator_types()]
    order = [result.position for result in maps[-1].results]
    order += [loop for loop, kind in enumerate(kinds) if kind == "reduction"]
    point = [1000 ** order.index(loop) for loop in range(len(kinds))]
    return [each.eval(point, []) for each in maps]


@pytest.mark.thorough
def test_each_named_op_of_linalg_is_the_generic_op_that_mlir_makes_of_it():
    text = "".join(named_ops())
    ours = parse(mlir_opt(text))
    generalized = mlir_opt(text, "--linalg-generalize-named-ops")
    generic = render(ours, "{print_generic_format=true}")
    assert mlir_opt(generic, "--linalg-generalize-named-ops") == generalized  # It keeps our bodies.
    assert mlir_opt(render(ours)) == mlir_opt(text)
    nests = (
        [op for op in m.walk() if op.name.removeprefix("linalg.") in names]
        for m, names in ((ours, FORMULAS), (parse(generalized), ["generic"]))
    )
    for named, expected in zip(*nests, strict=True):
        assert loop_nest(named) == loop_nest(expected), named.name
