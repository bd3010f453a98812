"""MLIR's own tools, as references."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

BUFFERIZE = (
    "--convert-elementwise-to-linalg",
    "--empty-tensor-to-alloc-tensor",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map",
)
_TO_LLVM = (
    *("--convert-linalg-to-loops", "--expand-realloc", "--expand-strided-metadata"),
    *("--lower-affine", "--scf-forall-to-for", "--convert-math-to-funcs", "--convert-scf-to-cf"),
    *(
        "--arith-expand",
        "--convert-func-to-llvm",
        "--convert-vector-to-llvm",
        "--convert-math-to-llvm",
    ),
    *("--convert-math-to-libm", "--finalize-memref-to-llvm", "--convert-to-llvm"),
    "--reconcile-unrealized-casts",
)


def _run(*words, text=None):
    done = subprocess.run(words, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def mlir_opt(text, *passes):
    return _run("mlir-opt-19", *passes, text=text)


@cache
def _utilities():
    folder = TemporaryDirectory()
    source = Path(__file__).with_name("runner_utils.c")
    _run("cc", "-shared", "-fPIC", "-o", f"{folder.name}/utils.so", source)
    return folder


def cpu_runner(text):
    """The lines that `main` prints."""
    lowered = mlir_opt(text, *BUFFERIZE * ("tensor<" in text), *_TO_LLVM)
    library = f"--shared-libs={_utilities().name}/utils.so"
    return _run(
        "mlir-cpu-runner-19", "--entry-point-result=void", library, text=lowered
    ).splitlines()
