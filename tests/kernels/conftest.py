"""Parallel loops on each device that has kernels."""

import re

import pytest
from xdsl.dialects.builtin import FileLineColLoc

import gpuopt
from gpuopt import driver, registry
from gpuopt.targets.mlir import MLIRTarget

PROGRAM = """
func.func @f(%given: !place.buffer<T>, %length: index, %rows: i64, %columns: i64)
    -> (!place.buffer<T>, index, index) attributes {
  fn.signature = #fn.signature<"f", ["xs", "m", "n"], (!fa.array<T>, i64, i64) -> !fa.array<T>, loc(unknown)>
} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = arith.index_cast %rows : i64 to index
  %n = arith.index_cast %columns : i64 to index
  %own = place.alloc %length : !place.buffer<T>
  %from = place.acquire read %given : !place.buffer<T> -> memref<?xT>
  %to = place.acquire write %own : !place.buffer<T> -> memref<?xT>
  par.for %length {
  ^bb0(%at: index):
    %copied = memref.load %from[%at] : memref<?xT>
    memref.store %copied, %to[%at] : memref<?xT>
    par.yield
  }
  %xs = place.acquire readwrite %own : !place.buffer<T> -> memref<?xT>
  BODY
  func.return %own, %c0, %length : !place.buffer<T>, index, index
}
"""  # noqa: E501


@pytest.fixture(scope="session", params=["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture
def in_place(device):
    """Compiles IR that changes `%xs`, whose elements are `T`, given the sizes `%m` and `%n`.

    `on` is a device, or a pipeline whose kernels the interpreter is to run.
    """

    def build(body, type_="i32", on=device):
        text = re.sub(r"(\b|(?<=x))T\b", type_, PROGRAM.replace("BODY", body))
        if on.startswith("lower-to-"):
            return _interpreted_kernels(text, "f", on, language="mlir")
        return gpuopt.compile(text, "mlir", device=on)

    return build


@pytest.fixture
def interpreted_kernels():
    return _interpreted_kernels


def _interpreted_kernels(text, name, pipeline, language="opencl"):
    """Takes a program as far as a device's kernels, and has the interpreter run their saved IR.

    Unlike a device, it refuses a barrier that some threads skip, and an access out of bounds.
    """
    ctx = registry.new_context()
    module = driver.parse(ctx, registry.find_frontend(language), text.encode(), "k.cl")
    for pass_ in driver.expand(registry.find_passes(f"select-entry{{entry={name}}},{pipeline}")):
        pass_.apply(ctx, module)
        if pass_.name == "groups-to-kernels":
            break
    module.verify()
    assert all(isinstance(op.location, FileLineColLoc) for op in module.body.walk())
    return gpuopt.compile(driver.render(ctx, MLIRTarget(), module), "mlir", device="interp")
