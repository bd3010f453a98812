"""`gpu-update-checks`. lit and filecheck are the judges of what it writes."""

import os
import re

import pytest
from filecheck.main import main as filecheck
from filecheck.options import parse_argv_options

import gpuopt
from gpuopt.tools.update_checks.layout import Layout
from gpuopt.tools.update_checks.patterns import Context
from gpuopt.tools.update_checks.running import Call
from gpuopt.tools.update_checks.sharing import blocks

CONFIG = "from gpuopt.tools.lit_config import configure\nconfigure(config, __file__)\n"
PROGRAM = "let xs :: [Int], k :: Int in map (div k) xs"


@pytest.fixture
def passes(tmp_path):
    """Writes the checks for one output, and says whether filecheck then takes another."""

    def run(original, output, *flags):
        call = Call([], parse_argv_options(["filecheck", "test", *flags]), original)
        new = blocks([call], ["CHECK"], 1, Context(["/some/where"], ["CHECK", "OTHER"]))
        pad = "--strict-whitespace" not in flags
        text = Layout(b"// RUN: true\n", ".mlir").with_blocks(new, ["CHECK"], pad)
        (tmp_path / "test").write_bytes(text)
        (tmp_path / "output").write_text(output)
        words = str(tmp_path / "test"), "--input-file", str(tmp_path / "output"), *flags
        with pytest.raises(SystemExit) as status:
            filecheck(["filecheck", *words])
        return status.value.code == 0

    return run


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("target", "value", "renamed", "right", "wrong"),
    [
        ("mlir", r"%(\d+)", r"%t\1", "arith.divsi", "arith.divui"),
        ("llvm-ir", r"%v(\d+)", r"%w\1", "icmp eq", "icmp ne"),
        ("ptx", r"%(rd?)(\d+)", r"%\g<1>7\2", "div.s32", "div.u32"),
        ("opencl-c", r"\b(v|xs)_(\d+)", r"\1_7\2", "get_local_id", "get_global_id"),
    ],
)
def test_checks_pin_the_code_but_not_its_names(passes, target, value, renamed, right, wrong):
    program = gpuopt.compile(PROGRAM, "hywar", device="interp")
    code = program.ir() if target == "mlir" else program.emit(target)
    assert re.search(value, code)
    assert passes(code, re.sub(value, renamed, code))
    assert not passes(code, code.replace(right, wrong))


def test_checks_follow_the_flow_of_values(passes):
    code = 'func.func @f(%a: i32, %b: i32) {\n  %0 = arith.subi %a, %b {s = "%a"} : i32\n}\n'
    assert passes(code, code.replace("%b", "%c"))
    assert not passes(code, code.replace("%a, %b", "%b, %a"))
    assert not passes(code, code.replace("%a", "%c"))


@pytest.mark.parametrize(
    "flags", [(), ("--match-full-lines",), ("--match-full-lines", "--strict-whitespace")]
)
def test_text_is_never_read_as_a_pattern(passes, tmp_path, flags):
    lines = [
        *("[[1, 2], [3]]", "{{.*}} [[X:.]] [[X]] [[#N]] {{{a}}}", "", "  two  spaces\tand a tab"),
        *("RUN: false", "COMPUTE CHECK", "CHECK-NOT: a", "OTHER: b", "END.", "XFAIL: *"),
        *("expected-error {{x}}", "ends in \\", "é \x1b[0m \x0c.", "{/some/where/a", "42"),
    ]
    text = "\n".join(lines) + "\n"
    assert passes(text, text, *flags)
    written = (tmp_path / "test").read_text().partition("\n")[2]
    assert not re.search(r"RUN:|OTHER:|END\.|XFAIL:|expected-|\\\n|\x1b|/some/where", written)
    for index in range(len(lines)):
        changed = [*lines[:index], "something else", *lines[index + 1 :]]
        assert not passes(text, "\n".join(changed) + "\n", *flags), lines[index]
    assert not passes(text, text.replace("42", "-421"), *flags)


@pytest.mark.thorough
def test_ir_in_parts(command, tmp_path):
    function = 'func.func @{0}(%x: i1) {{\n  check.that %x, "no" at loc("a":1:2)\n  return\n}}\n'
    original = (
        "// RUN: gpu-opt %s --split-input-file \\\n// RUN:   --print-debuginfo | filecheck %s\n\n"
        f"// About f.\n{function.format('f')}\n{function.format('g')}\n// -----\n\n"
        f"{function.format('f')}"
    ).replace("\n", "\r\n")[:-2]
    (tmp_path / "lit.cfg.py").write_text(CONFIG)
    (test := tmp_path / "t.mlir").write_bytes(original.encode())
    test.chmod(0o751)

    assert command("gpu-update-checks", "t.mlir").stdout == "t.mlir: updated\n"
    lines = test.read_bytes().decode().split("\r\n")
    assert [line for line in lines if "CHECK" not in line] == original.split("\r\n")
    assert re.findall(r"(LABEL: +|\n)func.func @(\w)", "\n".join(lines)) == [
        (start, name) for name in "fgf" for start in ("LABEL:   ", "\n")
    ]
    assert test.stat().st_mode & 0o777 == 0o751
    assert command("gpu-update-checks", "--check", "t.mlir").stdout == ""
    assert {*os.listdir(tmp_path)} == {"lit.cfg.py", "t.mlir"}

    (tmp_path / "moved").mkdir()
    (tmp_path / "moved" / "t.mlir").write_bytes(b"\r\n" + test.read_bytes())
    command("lit", "moved")


@pytest.mark.thorough
def test_a_result_and_a_stale_one(command, tmp_path):
    text = "-- RUN: gpu-run %s [[1,2]] --device interp > %t && FileCheck %s --input-file=%t\n"
    (test := tmp_path / "t.hywar").write_text(f"{text}let m :: [[Int]] in map (map (* 2)) m\n")
    command("gpu-update-checks", test)
    assert test.read_text().endswith("m\n\n-- CHECK:       {{\\[\\[}}2, 4]]\n")
    test.write_text(stale := test.read_text().replace("* 2", "* 3"))
    assert "3, 6]]" in command("gpu-update-checks", "--check", test, status=1).stdout
    assert test.read_text() == stale


@pytest.mark.thorough
def test_prefixes_and_output_that_the_checks_themselves_move(command, tmp_path):
    (test := tmp_path / "t.py").write_text(
        "# RUN: echo same | filecheck %s --check-prefixes=ALL,A\n"
        "# RUN: echo same | filecheck %s --check-prefixes=ALL,B\n"
        "# RUN: %python %s | filecheck %s --check-prefix=LINES\n"
        "# RUN: echo mine | filecheck %s --check-prefix=HAND\n"
        "print(len(open(__file__).readlines()))  # HAND: in\n"
    )
    assert "keeping the hand-written HAND lines" in command("gpu-update-checks", test).stdout
    assert re.sub(r" \(\w{8}\)", "", test.read_text()).splitlines()[4:] == [
        "# Written by gpu-update-checks: A, ALL, B, LINES",
        "print(len(open(__file__).readlines()))  # HAND: in",
        "",
        "# ALL:         {{^}}same{{$}}",
        "# LINES:       {{^}}9{{$}}",
    ]


@pytest.mark.thorough
def test_edits_of_generated_lines_are_not_lost(command, tmp_path):
    (test := tmp_path / "t.mlir").write_text("// RUN: echo one | filecheck %s\n")
    command("gpu-update-checks", test)
    run, note, *rest = test.read_text().splitlines()
    text = "\n".join([run.replace("one", "two"), f"{note}, as of May", *rest, ""])
    for edited in text + "// CHECK: mine\n", text.removesuffix("\n") + " // Why.\n":
        test.write_text(edited)
        assert "edited by hand" in command("gpu-update-checks", test, status=1).stderr
        assert test.read_text() == edited
    test.write_text(text)
    command("gpu-update-checks", test)
    assert re.fullmatch(r"(?s).*\), as of May\n.*CHECK: +\S*two\S*\n", test.read_text())


NOTE = "// Written by gpu-update-checks: CHECK (00000000)"
REFUSED = {
    "// RUN: echo a | filecheck %s\n// CHECK: a\n": ":2:1: error: this CHECK line is hand-written",
    f"// RUN: echo a | filecheck %s\n{NOTE}\n// CHECK-NOT: b\n": (
        ":3:1: error: this CHECK line is hand-written"
    ),
    "// RUN: false | filecheck %s\n": "a command fails",
    "// RUN: echo a | filecheck %s\n// RUN: echo b | filecheck %s\n": "differ in their output",
    "// RUN: echo a | filecheck %s --check-prefixes=A,B\n// B: b\n": "filecheck would fail",
    "// REQUIRES: nothing\n// RUN: echo a | filecheck %s\n": "nothing",
    "no commands\n": "no RUN line",
}


@pytest.mark.thorough
def test_a_file_is_left_alone_if_anything_is_wrong(command, tmp_path):
    files = {f"{n}.mlir": text for n, text in enumerate(REFUSED)}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = command("gpu-update-checks", *files, "absent.mlir", status=1)
    reports = re.split(r"(?m)^(?=\w+\.mlir:(?:\d+:1:)? error)", done.stderr)[1:]
    for report, complaint in zip(reports, [*REFUSED.values(), "cannot read"], strict=True):
        assert complaint in report
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
    command("gpu-update-checks", "--force", "1.mlir")
    assert "CHECK-NOT" not in (tmp_path / "1.mlir").read_text()
