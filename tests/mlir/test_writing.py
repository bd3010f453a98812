"""MLIR's own tools accept the IR that we print."""

import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import clop, driver, registry

pytestmark = pytest.mark.needs("mlir-opt-19")  # Its package has mlir-translate-19 too.

EXAMPLES = Path(__file__).parents[2] / "examples"
PIPELINES = ("lower-to-cpu", "lower-to-cuda", "lower-to-opencl")
PROGRAMS = [
    path.name
    for extension in ("hywar", "fugl", "pc", "cl")
    for path in sorted(EXAMPLES.glob(f"*.{extension}"))
]
GENERIC = "{print_generic_format=true}"


def tool(command, text):
    done = subprocess.run(command.split(), input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def parse(text, language="mlir", file="saved.mlir"):
    frontend = registry.find_frontend(language)
    return driver.parse(registry.new_context(), frontend, text.encode(), file)


def render(module, target="mlir"):
    return driver.render(registry.new_context(), registry.find_target(target), module).decode()


def example(name):
    return parse((EXAMPLES / name).read_text(), registry.language_of(name), str(EXAMPLES / name))


def stages(module, pipeline):
    for pass_ in driver.expand(registry.find_passes(pipeline)):
        pass_.apply(registry.new_context(), module)
        yield module


def check_lowered(module, pipeline):
    """Both forms mean the same to `mlir-opt`, with no flag, and the host's part translates."""
    *_, module = stages(module, pipeline)
    custom = tool("mlir-opt-19", render(module))
    assert custom == tool("mlir-opt-19", render(module, f"mlir{GENERIC}"))
    assert "define i32 @gpuopt_f_" in tool("mlir-translate-19 --mlir-to-llvmir", custom)
    return custom


# The pipelines take turns, so that each meets every language.
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "pipeline"), [(name, PIPELINES[k % 3]) for k, name in enumerate(PROGRAMS)]
)
def test_a_lowered_example(name, pipeline):
    check_lowered(example(name), pipeline)


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_lowered_clop_fragment(pipeline):
    grid, step = np.zeros((4, 4, 4), np.float32), runpy.run_path(str(EXAMPLES / "heat.py"))["STEP"]
    variables = {"u": grid, "v": grid.copy(), "rate": 0.1, "depth": 4, "height": 4, "width": 4}
    check_lowered(parse(clop.compile(step, variables, device="interp").ir()), pipeline)


def test_a_lowered_dfssl_program():
    program = runpy.run_path(str(EXAMPLES / "cholesky.py"))["cholesky"]
    check_lowered(parse(program.compile("interp").ir()), "lower-to-cpu")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("pipeline", "target"),
    [("lower-to-cpu", "llvm-ir"), ("lower-to-cuda", "ptx"), ("lower-to-opencl", "opencl-c")],
)
def test_what_has_been_through_mlir_opt_gives_the_same_code(pipeline, target):
    module = parse("let xs :: [Int] in sum (map (div 100) xs)", "hywar", "größe.hywar")
    theirs = parse(check_lowered(module, pipeline))
    codes = (render(each, target) for each in (theirs, parse(render(module))))
    first, second = (re.sub(r"saved\.mlir:\d+:\d+", "", code) for code in codes)
    assert first == second


def test_the_name_of_a_file_need_not_be_utf8():
    check_lowered(parse("let x :: Int in div 1 x", "hywar", "caf\udce9.hywar"), "lower-to-cpu")


def test_a_scalar_program_needs_no_lowering():
    source = "func gap(Float x, Float y -> Float) { if x > y { x - y } else { y - x } }"
    *_, module = stages(parse(source, "fugl", "gap.fugl"), "optimize")
    text = tool("mlir-opt-19 --canonicalize", render(module))
    assert gpuopt.compile(text, "mlir", device="interp")(1.5, 4.0) == 2.5


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "pipeline"), [("matmul.hywar", PIPELINES[0]), ("best_trade.hywar", PIPELINES[1])]
)
def test_every_stage_parses_in_generic_form_with_our_dialects_unregistered(name, pipeline):
    *_, module = stages(example(name), "optimize")  # MLIR finds no callee from within our ops.
    texts = {render(module, f"mlir{GENERIC}")}
    texts |= {render(stage, f"mlir{GENERIC}") for stage in stages(module, pipeline)}
    tool("mlir-opt-19 --allow-unregistered-dialect --split-input-file", "// -----\n".join(texts))
