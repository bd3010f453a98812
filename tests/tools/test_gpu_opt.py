"""`gpu-opt` as a process: its files, exit statuses and plug-ins. Its output is tested by lit."""

import subprocess
import sys

import pytest

VALID = "func.func @f(%x: i32) -> i32 {\n  func.return %x : i32\n}\n"
INVALID = VALID.replace("-> i32", "-> i64")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-p", "optimise"], "did you mean 'optimize'?"),
        (["-p", "cse{"], "Expected argument name"),
        (["-p", "cse{depth=1}"], "bad options for the pass 'cse'"),
        (["-t", "ptz"], "invalid choice"),
        (["-t", "{"], "Expected pass name"),
        (["-f", "hywa"], "invalid choice"),
        (["notes.txt"], "with -f"),
        (["--no-such-flag"], "unrecognized"),
    ],
)
def test_wrong_usage_exits_2(command, tmp_path, flags, cause):
    (tmp_path / "notes.txt").write_text(VALID)
    assert cause in command("gpu-opt", *flags, input=VALID, status=2).stderr


def test_a_missing_file_is_an_error(command):
    assert "cannot read 'none.mlir'" in command("gpu-opt", "none.mlir", status=1).stderr


def test_the_language_can_be_named_for_any_extension(command, tmp_path):
    (tmp_path / "p.txt").write_text("let xs :: [Int] in map (+ 1) xs")
    assert "fa." in command("gpu-opt", "p.txt", "-f", "hywar").stdout


def test_an_error_quotes_its_line_and_leaves_the_output_file_alone(command, tmp_path):
    (tmp_path / "out").write_text("old")
    done = command("gpu-opt", "-o", "out", input=INVALID, status=1)
    assert done.stderr.startswith("<stdin>:2:3: error: 'func.return' op")
    assert done.stderr.endswith("  func.return %x : i32\n  ^\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_output_goes_through_a_link(command, tmp_path):
    (tmp_path / "link").symlink_to("out")
    command("gpu-opt", "-o", "link", input=VALID)
    assert "func.func @f" in (tmp_path / "out").read_text()


def test_a_redirected_standard_output_is_not_replaced(command, tmp_path):
    command("sh", "-c", "{ echo before; gpu-opt -o /dev/stdout; } > log", input=VALID)
    assert (tmp_path / "log").read_text().startswith("before\nbuiltin.module")


def test_unwritable_output_is_an_error(command):
    assert "cannot write" in command("gpu-opt", "-o", "no/out", input=VALID, status=1).stderr


def test_a_closed_pipe_is_silent(tmp_path):
    (tmp_path / "p.mlir").write_text(VALID)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["gpu-opt", tmp_path / "p.mlir"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ir_may_be_larger_and_deeper_than_source(command):
    depth = 600
    text = "builtin.module {\n" * depth + "}\n" * depth + "// padding\n" * 300_000
    assert command("gpu-opt", input=text).stdout.count("builtin.module") == depth


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("text", "complaints"),
    [
        (INVALID, ["<stdin>:2:3: error: unexpected error: 'func.return' op"]),
        (VALID + "// expected-error {{x}}", ['<stdin>:4:4: error: expected error "x" was not']),
        (INVALID + "// expected-error @-2 {{other}}", ["unexpected error", "was not produced"]),
        (INVALID + "// expected-error {{func.return}}", ["unexpected error", "was not produced"]),
        (VALID + "// expected-error: x", ["write this as"]),
    ],
    ids=["unexpected", "missing", "other-text", "other-line", "malformed"],
)
def test_diagnostics_that_differ_from_the_comments_fail(command, text, complaints):
    done = command("gpu-opt", "--verify-diagnostics", input=text, status=1)
    assert all(complaint in done.stderr for complaint in complaints), done.stderr


@pytest.mark.thorough
def test_each_pass_of_a_named_pipeline_is_seen(command):
    flags = ["-p", "optimize"]
    passes = command("gpu-opt", *flags, "--print-pipeline").stdout.strip().split(",")
    output = command("gpu-opt", *flags, "--time-passes", "--print-between-passes", input=VALID)
    assert output.stdout.count(" seconds\n") == len(passes) > 1
    assert output.stdout.count("IR after ") == len(passes) - 1


@pytest.mark.thorough
def test_a_target_runs_its_own_pipeline_unless_given_one(command):
    def pipeline(*flags):
        return command("gpu-opt", "--print-pipeline", *flags).stdout

    assert pipeline("-t", "ptx{arch=sm_80}") == pipeline("-p", "lower-to-cuda{arch=sm_80}")
    assert pipeline("-t", "llvm-ir") == pipeline("-p", "lower-to-cpu")
    assert pipeline("-t", "ptx", "-p", "cse") == "cse\n"


PLUGIN = """
from xdsl.passes import ModulePass
from xdsl.universe import Universe

class Behead(ModulePass):
    name = "behead"

    def apply(self, ctx, op):
        op.body.block.first_op.body.block.last_op.detach()

def missing():
    import no_such_module

UNIVERSE = Universe(all_passes={"behead": lambda: Behead, "missing": missing, "cse": missing})
"""


def test_a_plugin_that_fails_to_load_is_a_warning(command, install_plugin):
    install_plugin("broken", "1 / 0")
    done = command("gpu-opt", input=VALID)
    assert done.stderr.startswith("warning: plug-in 'broken' is broken: ZeroDivisionError")
    assert "func.func @f" in done.stdout


def test_a_plugin_cannot_take_a_name(command, install_plugin):
    install_plugin("extra", PLUGIN)
    assert "'cse' of plug-in 'extra'" in command("gpu-opt", "-p", "cse", input=VALID).stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [("behead", "pass 'behead' left invalid IR"), ("missing", "plug-in 'extra' is broken")],
)
def test_a_faulty_pass_is_named(command, install_plugin, name, cause):
    install_plugin("extra", PLUGIN)
    assert cause in command("gpu-opt", "-p", name, input=VALID, status=1).stderr


def test_starting_imports_neither_llvm_nor_the_kit(command):
    slow = {"llvmlite.binding", "gpuopt.frontends.kit"}
    script = f"import sys, gpuopt.tools.gpu_opt; print({slow} & sys.modules.keys())"
    assert command(sys.executable, "-c", script).stdout == "set()\n"
