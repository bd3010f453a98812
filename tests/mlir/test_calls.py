"""Calling upstream functions: their arguments, output and faults."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpuopt

from . import corpus
from .upstream_tools import cpu_runner

EXAMPLES = Path(__file__).parents[2] / "examples"


def compile_(text, device="interp", **options):
    return gpuopt.compile(text, language="mlir", device=device, **options)


def load(name, entry, device="interp", **options):
    return gpuopt.load(corpus.FOLDER / f"{name}.mlir", device=device, entry=entry, **options)


def test_only_what_may_be_written_is_marked():
    signatures = gpuopt.load(corpus.FOLDER / "views.mlir", device="interp").signatures
    written = {name: [p.name for p in s.parameters if p.written] for name, s in signatures.items()}
    assert written == {
        "scale_columns": ["m"],
        "count_twice": [],
        "reshaped": [],
        "diffuse": ["x"],
        "tally": ["counts", "tops", "squares"],
        "reverse_rows": ["m"],
        "choose": ["a", "b"],
    }


def test_arguments_may_be_strided_empty_or_the_same(device):
    saxpy, table = load("loops", "saxpy", device), np.arange(12, dtype="f4").reshape(4, 3)
    expected = table.copy()
    expected[:, 1] += 2 * np.array([1, 2, 3, 4])
    expected[3] *= 3
    saxpy(2, [1, 2, 3, 4], table[:, 1])
    saxpy(2, table[3], table[3])
    saxpy(2, [], table[0, :0])
    assert table.tolist() == expected.tolist()


def test_results_may_be_arguments_or_have_no_dimensions(device):
    program = compile_(
        """func.func @f(%x: memref<f64>, %sum: memref<f64>, %m: memref<?xi1>, %t: tensor<i32>)
            -> (memref<f64>, memref<?xi1>, memref<?xi1>, tensor<i32>) {
          linalg.add ins(%x, %sum : memref<f64>, memref<f64>) outs(%sum : memref<f64>)
          %true = arith.constant true
          affine.store %true, %m[1] : memref<?xi1>
          return %sum, %m, %m, %t : memref<f64>, memref<?xi1>, memref<?xi1>, tensor<i32>
        }""",
        device,
    )
    total, flags = np.ones(1), np.zeros(2, bool)
    new, first, second, same = program(np.array(2.5), total, flags, 7)
    assert (new, total.tolist(), same) == (3.5, [3.5], 7)
    assert first.tolist() == second.tolist() == flags.tolist() == [False, True]


def test_tensors_are_joined_and_reshaped(device):
    program = compile_(
        """func.func @f(%x: tensor<?xi16>, %fill: i16) -> tensor<2x3xi16> {
          %two = tensor.splat %fill : tensor<2xi16>
          %shape = arith.constant dense<[2, 3]> : tensor<2xindex>
          %all = tensor.concat dim(0) %two, %x : (tensor<2xi16>, tensor<?xi16>) -> tensor<?xi16>
          %six = tensor.cast %all : tensor<?xi16> to tensor<6xi16>
          %r = tensor.reshape %six(%shape) : (tensor<6xi16>, tensor<2xindex>) -> tensor<2x3xi16>
          return %r : tensor<2x3xi16>
        }""",
        device,
    )
    assert program([1, 2, 3, 4], 5).tolist() == [[5, 5, 1], [2, 3, 4]]
    with pytest.raises(gpuopt.RunError, match="has size 3 in dimension 0, but must have 6"):
        program([1], 5)


@pytest.mark.thorough
@pytest.mark.parametrize("axis", [0, 1])
def test_softmax_does_not_overflow(axis, device):
    program = compile_(
        f"""func.func @f(%x: tensor<?x?xf64>) -> tensor<?x?xf64> {{
          %r = linalg.softmax dimension({axis}) ins(%x : tensor<?x?xf64>)
              outs(%x : tensor<?x?xf64>) -> tensor<?x?xf64>
          return %r : tensor<?x?xf64>
        }}""",
        device,
    )
    powers = np.exp(x := corpus.numbers("f8", 3, 70))
    np.testing.assert_allclose(program(x + 1000), powers / powers.sum(axis, keepdims=True))


TENSOR_ARITHMETIC = """func.func @f(%x: tensor<?xf32>, %n: tensor<?xi8>) -> tensor<?xi16> {
  %y = arith.sitofp %n : tensor<?xi8> to tensor<?xf32>
  %less = arith.cmpf olt, %x, %y : tensor<?xf32>
  %whole = arith.fptosi %x : tensor<?xf32> to tensor<?xi32>
  %index = arith.index_castui %n : tensor<?xi8> to tensor<?xindex>
  %unsigned = arith.index_cast %index : tensor<?xindex> to tensor<?xi32>
  %chosen = arith.select %less, %whole, %unsigned : tensor<?xi1>, tensor<?xi32>
  %same = arith.cmpi eq, %chosen, %whole : tensor<?xi32>
  %minus = arith.extsi %same : tensor<?xi1> to tensor<?xi16>
  %short = arith.trunci %chosen : tensor<?xi32> to tensor<?xi16>
  %r = arith.addi %short, %minus : tensor<?xi16>
  return %r : tensor<?xi16>
}"""


def test_tensors_are_compared_chosen_and_converted(device):
    x, n = corpus.numbers("f4", 30) / 2, corpus.numbers("i1", 30)
    chosen = np.where(x < n, np.trunc(x), n.view("u1"))
    program = compile_(TENSOR_ARITHMETIC, device)
    assert program(x, n).tolist() == (chosen - (chosen == np.trunc(x))).tolist()
    assert compile_(program.ir())(x, n).tolist() == program(x, n).tolist()


def test_a_type_may_know_more_than_the_padding_does():
    program = compile_(
        """func.func @f(%x: tensor<f32>, %high: index) -> tensor<3xf32> {
          %one = tensor.expand_shape %x [] output_shape [1] : tensor<f32> into tensor<1xf32>
          %zero = arith.constant 0.0 : f32
          %r = tensor.pad %one low[0] high[%high] {
          ^bb0(%i: index):
            tensor.yield %zero : f32
          } : tensor<1xf32> to tensor<3xf32>
          return %r : tensor<3xf32>
        }"""
    )
    assert program(5, 2).tolist() == [5, 0, 0]
    with pytest.raises(gpuopt.RunError, match=r"the result of 'tensor\.pad' has size"):
        program(5, 1)


def test_a_reduction_that_reads_its_own_output(device):
    program = compile_(
        """func.func @f(%x: memref<3xi32>, %sum: memref<i32>) {
          linalg.reduce ins(%x : memref<3xi32>) outs(%sum : memref<i32>) dimensions = [0]
            (%term: i32, %old: i32) {
              %again = memref.load %sum[] : memref<i32>
              %more = arith.addi %term, %again : i32
              %new = arith.addi %old, %more : i32
              linalg.yield %new : i32
            }
          return
        }""",
        device,
    )
    program([1, 2, 3], total := np.zeros(1, "i4"))
    assert total == (1 * 2 + 2) * 2 + 3


def test_the_identity_is_no_layout():
    program = compile_(
        """func.func @f(%m: memref<2x2xi32, affine_map<(i, j) -> (i, j)>>) -> i32 {
          %r = affine.load %m[1, 0] : memref<2x2xi32>
          return %r : i32
        }"""
    )
    assert program([[1, 2], [3, 4]]) == 3


def test_addresses_can_be_compared(device):
    program = compile_(
        """func.func @f(%a: memref<2xi32>, %cloned: i1) -> (i1, i32) {
          %copy = bufferization.clone %a : memref<2xi32> to memref<2xi32>
          %b = arith.select %cloned, %copy, %a : memref<2xi32>
          %p = memref.extract_aligned_pointer_as_index %a : memref<2xi32> -> index
          %q = memref.extract_aligned_pointer_as_index %b : memref<2xi32> -> index
          %same = arith.cmpi eq, %p, %q : index
          %last = affine.load %b[1] : memref<2xi32>
          return %same, %last : i1, i32
        }""",
        device,
    )
    assert [program([4, 5], cloned) for cloned in (False, True)] == [(True, 5), (False, 5)]


def test_each_call_starts_with_fresh_globals():
    count_twice = load("views", "count_twice", "cpu")
    assert [count_twice(), count_twice()] == [42, 42]


FAULTS = """func.func @main(%which: index, %m: memref<2x?xi32>, %n: index) { // 0
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  scf.index_switch %which
  case 1 {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      memref.store %zero, %m[%c0, %i] : memref<2x?xi32> // 1
      scf.reduce
    }
    scf.yield
  }
  case 2 {
    gpu.launch blocks(%x, %y, %z) in (%a = %c1, %b = %c1, %c = %c1)
               threads(%i, %j, %k) in (%d = %n, %e = %c1, %f = %c1) {
      %v = memref.load %m[%c1, %i] : memref<2x?xi32>
      %q = arith.remui %v, %v : i32 // 2
      gpu.barrier
      memref.store %q, %m[%c0, %i] : memref<2x?xi32>
      gpu.terminator
    }
    scf.yield
  }
  case 3 {
    %small = arith.cmpi ult, %n, %c1 : index
    cf.assert %small, "{0} {1} is 100% too much" // 3
    scf.yield
  }
  case 4 {
    %s = memref.subview %m[0, 1] [2, %n] [1, 1] // 4
        : memref<2x?xi32> to memref<2x?xi32, strided<[?, 1], offset: 1>>
    scf.yield
  }
  case 5 {
    %new = memref.alloc(%n) : memref<2x?xi32> // 5
    linalg.copy ins(%m : memref<2x?xi32>) outs(%new : memref<2x?xi32>) // 6
    scf.yield
  }
  case 7 {
    %r = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [2] // 7
        : memref<2x?xi32> to memref<?xi32, strided<[2]>>
    scf.yield
  }
  case 8 {
    %c = memref.cast %m : memref<2x?xi32> to memref<2x?xi32, strided<[4, 1]>> // 8
    scf.yield
  }
  default {
    scf.for %i = %c0 to %c1 step %n { } // 9
  }
  return
}"""


@pytest.mark.parametrize(
    ("mark", "which", "n", "message"),
    [
        (0, 0, 1, "argument 'm' has size 1 in dimension 0, but must have 2"),
        (1, 1, 4, "index 3 is out of range for length 3"),
        (2, 2, 3, "division by zero"),
        (3, 3, 5, "{0} {1} is 100% too much"),
        (4, 4, 3, "the subview reaches index 3, which is out of range for length 3"),
        (5, 5, -1, "a memref cannot have the size -1"),
        (5, 5, 2**62, "this memref is too large"),
        (6, 5, 2, "operand 1 of 'linalg.copy' has size 2 in dimension 1, but must have 3"),
        (7, 7, 4, "the cast reaches element 6, which is out of range for length 6"),
        (8, 8, 0, "the result of 'memref.cast' has the stride 3, but its type says 4"),
        (9, 9, 0, "the step of a loop must be positive, and is 0"),
    ],
)
def test_a_fault_is_at_its_line(mark, which, n, message, device):
    with pytest.raises(gpuopt.RunError) as raised:
        compile_(FAULTS, device)(which, np.int32([[1, 2, 3], [4, 0, 6]][: 1 + bool(mark)]), n)
    assert raised.value.message == message
    assert FAULTS.splitlines()[raised.value.position.line - 1].endswith(f"// {mark}")


def test_unchecked_drops_the_checks():
    assert "check.that" in compile_(FAULTS, "cpu").ir(after="optimize")
    assert "check.that" not in compile_(FAULTS, "cpu", checks=False).ir(after="optimize")


NUMBERS = """
func.func private @printI64(i64)
func.func private @printF64(f64)
func.func private @printComma()
func.func private @printNewline()
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %x = arith.constant 1234567.0 : f32
  %y = arith.constant -0.25 : f64
  %true = arith.constant true
  %minus = arith.constant -1 : index
  vector.print str "{} 100%\\n"
  vector.print punctuation <open>
  vector.print %x : f32 punctuation <comma>
  vector.print %true : i1 punctuation <close>
  vector.print %minus : index
  scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
    %n = arith.index_cast %i : index to i64
    func.call @printI64(%n) : (i64) -> ()
    func.call @printComma() : () -> ()
    scf.reduce
  }
  call @printF64(%y) : (f64) -> ()
  call @printNewline() : () -> ()
  return
}"""
PRINTED = ["{} 100%", "( 1.23457e+06, 1 )18446744073709551615", "0, 1, 2, -0.25"]


def test_numbers_print_as_in_mlir(device, printed):
    assert printed(compile_(NUMBERS, device)) == PRINTED


@pytest.mark.needs("mlir-opt-19", "mlir-cpu-runner-19")
def test_so_they_do_under_the_cpu_runner():
    assert cpu_runner(NUMBERS) == PRINTED


def test_arrays_and_kernels_print(device, printed):
    program = compile_(
        """module attributes {gpu.container_module} {
        func.func private @printMemrefF32(tensor<*xf32>)
        func.func private @printMemrefI32(memref<*xi32>)
        func.func @show(%m: memref<*xi32>) {
          call @printMemrefI32(%m) : (memref<*xi32>) -> ()
          return
        }
        gpu.module @kernels {
          memref.global "private" @cell : memref<i32, 3>
          func.func @main() -> index {
            %i = gpu.thread_id x
            return %i : index
          }
          gpu.func @greet(%x: f32, %n: i32) kernel {
            %i = func.call @main() : () -> index
            %cell = memref.get_global @cell : memref<i32, 3>
            memref.store %n, %cell[] : memref<i32, 3>
            %m = memref.load %cell[] : memref<i32, 3>
            gpu.printf "{%lld} %f %+.1e %-4d|%04x %u%%\\n" %i, %x, %x, %m, %m, %m
                : index, f32, f32, i32, i32, i32
            gpu.return
          }
        }
        func.func @main(%m: memref<3xi32>, %x: f32, %n: i32) {
          %t = arith.constant dense<[[1.0, 2.5], [3.0, 4.0]]> : tensor<2x2xf32>
          %u = tensor.cast %t : tensor<2x2xf32> to tensor<*xf32>
          call @printMemrefF32(%u) : (tensor<*xf32>) -> ()
          %v = memref.cast %m : memref<3xi32> to memref<*xi32>
          call @show(%v) : (memref<*xi32>) -> ()
          %c1 = arith.constant 1 : index
          gpu.launch_func @kernels::@greet blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
              args(%x : f32, %n : i32)
          return
        }}""",
        device,
    )
    assert printed(program, [7, 8, 9], 1.5, -2) == [
        "Unranked Memref base@ = 0x0 rank = 2 offset = 0 sizes = [2, 2] strides = [2, 1] data = ",
        "[[1,   2.5], ",
        " [3,   4]]",
        "Unranked Memref base@ = 0x0 rank = 1 offset = 0 sizes = [3] strides = [1] data = ",
        "[7,  8,  9]",
        "{0} 1.500000 +1.5e+00 -2  |fffffffe 4294967294%",
    ]


def test_an_operator_that_is_not_associative_runs_in_order(device):
    text = corpus.source("loops").replace("arith.maxnumf", "arith.subf")
    program, xs = compile_(text, device, entry="largest"), np.arange(1000.0)
    assert program(xs) == -1e9 - xs.sum()
    remarks = compile_(text, "cpu", entry="largest").remarks
    assert any("not known to be associative" in remark.message for remark in remarks)


@pytest.mark.thorough
def test_the_ir_can_be_saved_after_each_pass_of_the_import():
    program = load("launches", "block_sums", "cpu")
    assert "gpu.launch" in program.ir()
    for name in ("import-branches", "import-scf", "import-work-items", "import-upstream"):
        x, sums = corpus.numbers("i4", 3, 8), np.zeros(3, "i4")
        compile_(program.ir(after=name), entry="block_sums")(x, sums)
        assert sums.tolist() == x.sum(1).tolist()


@pytest.mark.thorough
def test_kernels_reach_every_target():
    program = compile_(corpus.with_main("launches"), "cpu")
    assert len(re.findall(r"\.entry", program.emit("ptx"))) >= 3
    assert "barrier(" in program.emit("opencl-c")


@pytest.mark.thorough
def test_gpu_run_shows_what_a_function_writes(command, tmp_path, device):
    loops, views = (corpus.FOLDER / f"{name}.mlir" for name in ("loops", "views"))
    run = "gpu-run", f"--device={device}", "--entry"
    assert command(*run, "saxpy", loops, 2, "[1,2]", "zeros:2").stdout == "[2.0, 4.0]\n"
    command(*run, "tally", views, "[1,3,3]", *["zeros:4"] * 3, "-o", "out.npz")
    assert np.load(tmp_path / "out.npz")["counts"].tolist() == [0, 1, 0, 2]


def test_the_examples(device):
    a, b, c = corpus.numbers("f4", 4, 5), corpus.numbers("f4", 5, 3), np.ones((4, 3), "f4")
    gpuopt.load(EXAMPLES / "matmul.mlir", device=device)(a, b, c)
    assert c.tolist() == (a @ b).tolist()
    assert gpuopt.load(EXAMPLES / "pi.mlir", device=device)(1000) == pytest.approx(np.pi)


def test_a_choice_among_temporaries_in_a_parallel_loop_is_no_copy(device):
    program = compile_(
        """func.func @f(%out: memref<4xi32>) {
          %c0 = arith.constant 0 : index
          %c2 = arith.constant 2 : index
          %seven = arith.constant 7 : i32
          scf.forall (%i) in (4) {
            %a = memref.alloc() : memref<4xi32>
            %b = memref.alloc() : memref<4xi32>
            %early = arith.cmpi ult, %i, %c2 : index
            %either = arith.select %early, %a, %b : memref<4xi32>
            memref.store %seven, %either[%c0] : memref<4xi32>
            %x = memref.load %a[%c0] : memref<4xi32>
            memref.store %x, %out[%i] : memref<4xi32>
          }
          return
        }""",
        device,
    )
    program(out := np.ones(4, np.int32))
    assert out.tolist() == [7, 7, 0, 0]


def test_an_attribution_is_shared_or_private_whatever_its_type_says(device):
    program = compile_(
        """func.func @f(%m: memref<2xi32>) {
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          gpu.launch blocks(%x, %y, %z) in (%a = %c1, %b = %c1, %c = %c1)
                     threads(%i, %j, %k) in (%d = %c2, %e = %c1, %f = %c1)
                     workgroup(%ours : memref<2xi32>) private(%mine : memref<i32, 3>) {
            %v = memref.load %m[%i] : memref<2xi32>
            memref.store %v, %ours[%i] : memref<2xi32>
            memref.store %v, %mine[] : memref<i32, 3>
            gpu.barrier
            %other = arith.subi %c1, %i : index
            %p = memref.load %ours[%other] : memref<2xi32>
            %q = memref.load %mine[] : memref<i32, 3>
            %r = arith.subi %p, %q : i32
            memref.store %r, %m[%i] : memref<2xi32>
            gpu.terminator
          }
          return
        }""",
        device,
    )
    program(m := np.int32([3, 10]))
    assert m.tolist() == [7, -7]


def test_a_reduction_with_no_term_keeps_its_start():
    program = compile_(
        """func.func @f(%x: memref<?xf32>, %last: memref<f32>, %start: f32) -> f32 {
          linalg.reduce ins(%x : memref<?xf32>) outs(%last : memref<f32>) dimensions = [0]
            (%term: f32, %old: f32) { linalg.yield %term : f32 }
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %n = memref.dim %x, %c0 : memref<?xf32>
          %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%start) -> f32 {
            %term = memref.load %x[%i] : memref<?xf32>
            scf.reduce(%term : f32) {
            ^bb0(%a: f32, %b: f32):
              %unused = arith.maxnumf %a, %b : f32
              scf.reduce.return %b : f32
            }
          }
          return %r : f32
        }"""
    )
    last = np.float32([7])
    assert (program([], last, 2), last[0]) == (2, 7)
    assert (program([5, 3], last, 2), last[0]) == (3, 3)


def test_an_operator_may_use_a_value_of_its_iteration(device):
    program = compile_(
        """func.func @f(%n: index) -> index {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%c0) -> index {
            %c7 = arith.constant 7 : index
            scf.reduce(%i : index) {
            ^bb0(%a: index, %b: index):
              %sum = arith.addi %a, %b : index
              %more = arith.addi %sum, %c7 : index
              scf.reduce.return %more : index
            }
          }
          return %r : index
        }""",
        device,
    )
    assert program(4) == sum(i + 7 for i in range(4))


def test_only_contiguous_memory_is_reshaped():
    program = compile_(
        """func.func @f(%m: memref<3x2xi32>, %width: index, %shape: memref<1xindex>)
            -> memref<?xi32> {
          %part = memref.subview %m[0, 0] [3, %width] [1, 1]
              : memref<3x2xi32> to memref<3x?xi32, strided<[2, 1]>>
          %any = memref.cast %part : memref<3x?xi32, strided<[2, 1]>> to memref<*xi32>
          %r = memref.reshape %any(%shape) : (memref<*xi32>, memref<1xindex>) -> memref<?xi32>
          return %r : memref<?xi32>
        }"""
    )
    m = np.arange(6).reshape(3, 2)
    assert program(m, 2, [6]).tolist() == m.ravel().tolist()
    with pytest.raises(gpuopt.RunError, match="has the stride 2, but its type says 1"):
        program(m, 1, [3])
