"""What `mlir-opt` prints means the same to it after we have read and printed it."""

import subprocess
from functools import cache
from pathlib import Path

import pytest

from gpuopt import driver, registry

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
