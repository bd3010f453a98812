"""Kernels in the interpreter: hand-written ones, and the skeletons of both kinds of GPU."""

import threading

import numpy as np
import pytest

import gpuopt

KERNEL = """
func.func @f(%xs: !place.buffer<i32>, %n: index) -> (!place.buffer<i32>, index, index) attributes {
  fn.signature = #fn.signature<"f", ["xs"], (!fa.array<i32>) -> !fa.array<i32>, loc(unknown)>
} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = arith.constant 4 : index
  %groups = arith.divui %n, %size : index
  %ys = place.alloc %n : !place.buffer<i32>
  %from = place.acquire read %xs in device : !place.buffer<i32> -> memref<?xi32>
  %to = place.acquire write %ys in device : !place.buffer<i32> -> memref<?xi32>
  "gpu.launch_func"(%groups, %one, %one, %size, %one, %one, %from, %to) <{
    kernel = @kernels::@mirror,
    operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 2, 0>
  }> : (index, index, index, index, index, index, memref<?xi32>, memref<?xi32>) -> ()
  func.return %ys, %zero, %n : !place.buffer<i32>, index, index
}
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (memref<?xi32>, memref<?xi32>) -> (), kernel}> ({
  ^bb0(%from: memref<?xi32>, %to: memref<?xi32>):
    %last = arith.constant 3 : index
    %t = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index
    %g = "gpu.block_id"() <{dimension = #gpu<dim x>}> : () -> index
    %size = "gpu.block_dim"() <{dimension = #gpu<dim x>}> : () -> index
    %start = arith.muli %g, %size : index
    %i = arith.addi %start, %t : index
    %tile = memref.alloca() : memref<4xi32, 3 : i32>
    %x = memref.load %from[%i] : memref<?xi32>
    memref.store %x, %tile[%t] : memref<4xi32, 3 : i32>
    BARRIER
    %opposite = arith.subi %last, %t : index
    %y = memref.load %tile[%opposite] : memref<4xi32, 3 : i32>
    memref.store %y, %to[%i] : memref<?xi32>
    "gpu.return"() : () -> ()
  }) {sym_name = "mirror", gpu.known_block_size = array<i32: 4, 1, 1>} : () -> ()
}) : () -> ()
"""
BARRIER = '"gpu.barrier"() : () -> ()'


def mirror(barrier, device="interp"):
    return gpuopt.compile(KERNEL.replace("BARRIER", barrier), "mlir", device=device)


@pytest.mark.parametrize(
    "device", ["interp", "opencl", pytest.param("cuda", marks=pytest.mark.cuda)]
)
def test_threads_see_each_other_after_a_barrier(device):
    assert mirror(BARRIER, device)(range(8)).tolist() == [3, 2, 1, 0, 7, 6, 5, 4]


@pytest.mark.parametrize("device", ["interp", "opencl"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"mirror"', '"other"', "there is no kernel"),
        ("array<i32: 4, 1, 1>", "array<i32: 8, 1, 1>", "must be launched with 8 threads"),
        ("%from, %to)", "%from, %n)", "the operands do not fit"),
    ],
)
def test_a_launch_must_fit_its_kernel(device, old, new, message):
    text = KERNEL.replace("BARRIER", "").replace(old, new)
    if "%n" in new:
        text = text.replace("index, memref<?xi32>, memref<?xi32>)", "index, memref<?xi32>, index)")
    with pytest.raises(gpuopt.CompileError, match=rf":12:\d+: error: .*{message}"):
        gpuopt.compile(text, "mlir", device=device)


def test_a_missing_barrier_shows():
    assert mirror("")(range(4)).tolist() != [3, 2, 1, 0]


def test_a_barrier_that_some_threads_skip():
    program = mirror(f"%few = arith.cmpi ult, %t, %last : index\nscf.if %few {{ {BARRIER} }}")
    threads = threading.active_count()
    with pytest.raises(gpuopt.RunError, match=r"'gpu\.barrier' is not reached by all"):
        program(range(4))
    for thread in threading.enumerate()[threads:]:
        thread.join()
    assert threading.active_count() == threads


CASES = {
    "zipWith (-) (drop 1 xs) xs": np.diff,
    "sum xs": np.sum,
    r"reduce (\a b -> b) xs": lambda xs: xs[-1],
    "plow (+) xs": np.cumsum,
    "filter even xs": lambda xs: xs[xs % 2 == 0],
    "plow (+) (filter odd xs)": lambda xs: xs[xs % 2 == 1].cumsum(),
    r"filter (\x -> gcd x 6 == 1) xs": lambda xs: xs[np.gcd(xs, 6) == 1],
    "histogram 5 xs": lambda xs: np.bincount(xs, minlength=5)[:5],
}


def kernels(command, body, lowering):
    passes = f"optimize,bufferize,place{{offload=true}},hoist-acquires,free-buffers,{lowering}"
    text = command(
        "gpu-opt", "-f", "hywar", "-p", passes, input=f"let xs :: [Int] in {body}"
    ).stdout
    assert "gpu.launch_func" in text
    return gpuopt.compile(text, "mlir", device="interp")


@pytest.mark.thorough
@pytest.mark.parametrize("body", CASES)
def test_portable_skeletons(command, body):
    """The longest input has several tiles in each span."""
    program = kernels(command, body, "par-to-portable-kernels{threads=2},legalize-for-opencl")
    for n in (1, 31, 32, 33, 1100):
        xs = np.random.default_rng(n).integers(0, 9, n)
        np.testing.assert_array_equal(program(xs), CASES[body](xs), err_msg=f"length {n}")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "n"),
    [("sum xs", 2100), (r"reduce (\a b -> b) xs", 4200), (r"filter (\x -> gcd x 6 == 1) xs", 400)],
)
def test_skeletons_with_warps(command, body, n):
    """Each input needs a second work-group, so that tickets and look-back take part."""
    xs = np.random.default_rng(n).integers(0, 9, n)
    np.testing.assert_array_equal(kernels(command, body, "par-to-kernels")(xs), CASES[body](xs))
