"""`--check-passes` names the pass that a test has spoilt, and no other."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import after, before, clop, dfssl
from gpuopt.frontends.hywar import HywarFrontend
from gpuopt.miscompiles import checker_for
from gpuopt.miscompiles.differences import compare
from gpuopt.miscompiles.outcomes import Outcome
from gpuopt.passes.cpu.to_loops import ParToLoops
from gpuopt.passes.llvm.to_llvm import HostToLLVM
from gpuopt.registry import find_passes
from gpuopt.request import Request

SEVEN = "replace{old=777 new=778}"
PRINTING = "func main(-> Void) { print(1)  print(777) }"


def finding(text, language, *arguments, passes=(), device="cpu", **launch):
    program = gpuopt.compile(text, language, device=device, passes=passes, check_passes=True)
    with pytest.raises(gpuopt.InternalError) as raised:
        program(*arguments, **launch)
    return raised.value.message


def test_a_sound_pipeline_gives_the_result_and_prints_once(device, capfd):
    text = """func f(mutable [Int] xs -> Int) {
        print(length(xs))  set(xs, 0, 5)  reduce(xs, 0, func (Int a, Int b -> Int) { a + b })
    }"""
    program = gpuopt.compile(text, "fugl", device=device, entry="f", check_passes=True)
    xs = gpuopt.to_device(np.int32([1, 2, 3]), device)
    assert program(xs) == 10
    assert xs.numpy().tolist() == [5, 2, 3]
    output, notes = capfd.readouterr()
    assert output == "3\n" and "passes changes the result" in notes


def test_the_first_of_two_faulty_passes_is_named(faulty, device):
    passes = [after("inline:1", "cse"), after("fuse", SEVEN), after("bufferize", "times-to-plus")]
    text = "let xs :: [Int] in map (* 777) xs"
    assert finding(text, "hywar", [0, 2], passes=passes, device=device) == (
        "pass 'replace' changes the result: element [1] was 1554, and is now 1556 (1 of 2 differ)"
    )


def test_a_change_that_a_later_pass_undoes_is_found(faulty):
    passes = [after("fuse", SEVEN, "replace{old=778 new=777}")]
    assert "'replace:1'" in finding("let x :: Int in x * 777", "hywar", 1, passes=passes)


@pytest.mark.parametrize(
    ("text", "language", "arguments", "message"),
    [
        (PRINTING, "fugl", (), "changes the output: line 2 was '777', and is now '778'"),
        ("let n :: Int in replicate 777 n", "hywar", (1,), "shape was (777,), and is now (778,)"),
        ("let x :: Int in (x, x + 777)", "hywar", (1,), "changes field 1 of the result: it was"),
        (
            "let x :: Int in div 1 (x - 777)",
            "hywar",
            (778,),
            "now stops at <string>:1:17: division",
        ),
        ("let x :: Int in div 1 (x - 777)", "hywar", (777,), "(division by zero) is gone"),
        ("let x :: Double in x * 777", "hywar", (1.0,), "it was 777.0, and is now 778.0"),
        (
            'extern int 32 printf(int 8 pointer f, ...); void main() { printf("%d", 777); }',
            "polycute",
            (),
            "line 1 was '777', and is now '778'",
        ),
    ],
    ids=["output", "shape", "field", "new-fault", "lost-fault", "float", "output-of-c"],
)
def test_each_kind_of_change_is_told(faulty, capfd, text, language, arguments, message):
    assert message in finding(text, language, *arguments, passes=[before("optimize", SEVEN)])
    assert capfd.readouterr().out == ""


def test_kernels_are_checked_and_their_arguments_left_alone(faulty):
    text = "kernel void k(global int *xs) { xs[get_global_id(0)] += 777; }"
    xs, passes = np.zeros(4, np.int32), [after("groups-to-loops", SEVEN)]
    message = finding(text, "opencl", xs, passes=passes, global_size=4)
    assert "changes 'xs': element [0] was 777" in message
    with pytest.raises(gpuopt.InternalError, match="pass 'replace'"):
        clop.run(
            "NDRange(i : 0 .. 4) { xs[i] += 777; }",
            device="interp",
            passes=[after("place", SEVEN)],
            check_passes=True,
        )
    assert not xs.any()


def test_dfssl_is_checked(faulty):
    @dfssl.program
    def shifted(x: dfssl.i64):
        return x + 777

    with pytest.raises(gpuopt.InternalError, match="it was 778, and is now 779"):
        shifted.compile("cpu", passes=[after("fuse", SEVEN)], check_passes=True)(1)


@pytest.mark.parametrize("place", ["par-to-kernels", "par-to-loops"])
def test_the_passes_for_cuda_are_checked_on_both_sides(faulty, place):
    text, passes = b"let xs :: [Int] in map (* 777) xs", (after(place, SEVEN),)
    request = Request("p.hywar", text, None, None, "sm_90", None, True, False, passes=passes)
    function = gpuopt.compile(text, "hywar", device="interp")["program"]
    with pytest.raises(gpuopt.InternalError, match="pass 'replace' changes"):
        checker_for(request).guarding(function)([1])


@pytest.mark.parametrize(
    ("spoilt", "suspect"),
    [
        (ParToLoops, "pass 'par-to-loops' changes"),
        (HostToLLVM, "pass 'host-to-llvm', or the back end for cpu, changes"),
    ],
)
def test_our_own_passes_and_the_back_end_are_suspects(faulty, monkeypatch, spoilt, suspect):
    apply, (spoil,) = spoilt.apply, find_passes(SEVEN)
    monkeypatch.setattr(spoilt, "apply", lambda p, *ir: (spoil.apply(*ir), apply(p, *ir)))
    monkeypatch.setattr("gpuopt.cache.store", lambda *_: None)
    assert suspect in finding("let y :: Int in 777 - y", "hywar", 1)


def test_the_first_passes_of_a_front_end_are_suspects(faulty, monkeypatch):
    monkeypatch.setattr(HywarFrontend, "passes", [before("optimize", "cse", SEVEN)], raising=False)
    assert "pass 'replace' changes" in finding("let z :: Int in 777 - z", "hywar", 1)


@pytest.mark.parametrize("place", ["import-upstream", "import-memrefs"])
def test_a_pass_on_upstream_mlir_is_a_suspect(faulty, place):
    text = """func.func @f(%m: memref<1xi32>) {
      %x = arith.constant 777 : i32
      linalg.fill ins(%x : i32) outs(%m : memref<1xi32>)
      return
    }"""
    message = finding(text, "mlir", np.zeros(1, np.int32), passes=before(place, SEVEN))
    assert message == "pass 'replace' changes 'm': element [0] was 777, and is now 778"


def test_a_large_input_excuses_no_pass_of_a_plugin(faulty):
    text, passes = "let xs :: [Float] in head xs * 777.0", after("fuse", SEVEN)
    assert "pass 'replace' changes the result" in finding(text, "hywar", [1, 1e9], passes=passes)


def test_a_fault_of_the_program_is_its_own():
    program = gpuopt.compile("let x :: Int in div 1 x", "hywar", device="cpu", check_passes=True)
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        program(0)


def test_regrouped_floats_are_a_note(device, capsys):
    xs = np.random.default_rng(1).standard_normal(300).astype(np.float32)
    text = "let xs :: [Float] in plow (+) (map sin xs)"
    program = gpuopt.compile(text, "hywar", device=device, check_passes=True)
    assert program(xs) == pytest.approx(np.sin(xs.astype(float)).cumsum(), abs=1e-4)
    assert "changes the rounding of the result" in capsys.readouterr().err


def test_a_program_that_differs_from_itself_blames_no_pass():
    text = "extern int 32 rand(); void main() { print(rand()); }"
    with pytest.raises(gpuopt.RunError, match="differs between two runs of the same IR"):
        gpuopt.compile(text, "polycute", device="cpu", check_passes=True)()


@pytest.mark.parametrize(
    ("old", "new", "is_parallel", "is_harmless"),
    [
        (np.float32([1, np.nan]), np.float32([1, np.nan]), False, None),
        (np.float32([1]), np.float32([1.0001]), False, True),
        (np.float64([1]), np.float64([1.0001]), False, False),
        (np.float32([1, 1e-7]), np.float32([1, -1e-7]), False, True),
        (np.float32([0]), np.float32([-0.0]), False, True),
        (np.float32([np.inf]), np.float32([3e38]), False, False),
        (np.float32([1]), np.float32([np.nan]), False, False),
        (np.int64([2**62]), np.int64([2**62 + 1]), False, False),
        ("x = 0.33333334\n", "x = 0.3333333\n", False, True),
        ("0.124", "0.125", False, True),
        ("0.1", "0.2", False, False),
        ("1000000", "1000001", False, False),
        ("x = 1.5", "y = 1.5", False, False),
        ("a\nb\n", "b\na\n", True, True),
        ("a\nb\n", "b\na\n", False, False),
        ("a\n", "a\na\n", True, False),
    ],
)
def test_what_counts_as_harmless(old, new, is_parallel, is_harmless):
    def outcome(given):
        return (
            Outcome([], given, None)
            if isinstance(given, str)
            else Outcome([("x", given)], "", None)
        )

    difference = compare(outcome(old), outcome(new), [], is_parallel)
    assert (difference and difference.is_harmless) == is_harmless


@pytest.mark.thorough
def test_the_command_exits_1_and_keeps_the_ir_before_the_pass(command, faulty, triple):
    run = "gpu-run", triple, "[2]", "--check-passes"
    assert command(*run).stdout == "[6]\n"
    done = command(*run, "--load", faulty, "--after", "fuse=times-to-plus", status=1)
    assert done.stdout == "" and done.stderr.startswith("error: pass 'times-to-plus' changes")
    advised = shlex.split(done.stderr.rpartition(", run: ")[2])
    for text, result in ((Path(advised[1]).read_text(), 6), (command(*advised).stdout, 5)):
        assert gpuopt.compile(text, "mlir", device="interp")([2]).tolist() == [result]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [((0, 0), (0, 3), True), ((2, 0, 0), (2, 0, 3), True), ((2, 0), (3, 0), False)],
)
def test_the_dimensions_inside_an_empty_one_do_not_count(old, new, is_same):
    outcomes = (Outcome([("the result", np.zeros(shape))], "", None) for shape in (old, new))
    assert (compare(*outcomes, (), False) is None) == is_same
