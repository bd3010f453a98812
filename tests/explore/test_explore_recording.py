"""What `--explore` and `explore()` record, read without a browser."""

import os
import re
import runpy
from pathlib import Path

import pytest

import gpuopt
from gpuopt import driver, registry, schedule
from gpuopt.compilation import Compilation, Observer
from gpuopt.dialects.locations import position_of
from gpuopt.tools.gpu_opt import GpuOpt

SCALE = """\
#include "factor.h"
kernel void scale(global float *xs) {
    size_t i = get_global_id(0);
    xs[i] = times(xs[i]);
}
"""
FACTOR = "factor.h", "float times(float x) {\n    return x * 2.5f;\n}\n"
DOUBLE = "let xs :: [Int] in map (* 2) xs\n"

CLOP = '''\
import numpy as np
from gpuopt import clop
ys = np.ones(8, np.float32)
program = clop.compile("""
NDRange(i : 0 .. 8) {
    ys[i] *= 2.5f;
}""", device="opencl")
'''

DFSSL = """\
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, InOut, Kernel, KernelContainer, Range1D, f32
scale = Kernel(KernelContainer("scale.cl"), "scale")(InOut)

@dfssl.program
def program(xs: Buffer[f32]):
    scale.using(Range1D(4, 2))(xs)
    return xs[0] - xs[1]
"""

FAULTY = """
from xdsl.dialects import arith
from xdsl.dialects.builtin import i64
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

class Widen(ModulePass):
    name = "widen"

    def apply(self, ctx, module):
        product = next(op for op in module.walk() if isinstance(op, arith.MuliOp))
        Rewriter.replace_value_with_new_type(product.result, i64)
"""


def places_of(stage, pattern):
    return {place for text, places in stage.lines if re.search(pattern, text) for place in places}


@pytest.mark.thorough
def test_each_stage_is_the_ir_after_its_pass(evens):
    """Against a compilation that nothing records, and apart from the names of values."""
    source = evens.path.with_name("evens.hywar")
    ctx, frontend = registry.new_context(), registry.find_frontend("hywar")
    compilation = Compilation(ctx, frontend, source.read_bytes(), str(source))
    steps, parsed = schedule.arrange(registry.find_passes("lower-to-cuda")), {}

    reader = registry.find_frontend("mlir")

    class Compare(Observer):
        def after(self, step, module, seconds):
            stage = evens.stages[step.label]
            if stage.text not in parsed:
                parsed[stage.text] = anonymous(driver.parse(ctx, reader, stage.text.encode(), "ir"))
            assert parsed[stage.text] == anonymous(module.clone()), step.label
            lines = {place.line for op in module.walk() if (place := position_of(op))}
            assert {line for _, line in places_of(stage, "")} <= lines

    def anonymous(module):
        for op in module.walk():
            op.properties = dict(sorted(op.properties.items()))
            op.attributes = dict(sorted(op.attributes.items()))
            blocks = [block for region in op.regions for block in region.blocks]
            for named in (*op.results, *blocks, *(arg for block in blocks for arg in block.args)):
                named.name_hint = None
        return str(module)

    compilation.observers.append(Compare())
    compilation.run(steps)
    assert list(evens.stages) == ["front end", *(step.label for step in steps), "ptx"]
    assert evens.last.text == compilation.render(registry.find_target("ptx")).decode()


def test_stages_have_groups_times_and_remarks(evens):
    stages = evens.stages
    groups = [stages[name].group for name in ("seal-entries", "fuse", "bufferize", "host-to-llvm")]
    assert groups == ["optimize", "optimize", "lower-to-cuda", "lower-to-cuda"]
    assert all(stage.seconds > 0 for stage in stages.values())
    assert stages["prune-locks"].changes == 0 < stages["fuse"].changes
    assert {place for *_, place in stages["fuse"].notes} == {("evens.hywar", 2), ("evens.hywar", 3)}
    assert all("fused" in message for _, message, _ in stages["fuse"].notes)
    assert any("offloaded" in message for _, message, _ in stages["place"].notes)


def test_a_line_has_its_op_at_every_stage(evens):
    for name, stage in evens.stages.items():
        assert ("evens.hywar", 3) in places_of(stage, r"\.muli? |mul\.lo|mad\.lo"), name


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "target", "product"),
    [
        ([], "ptx", r"mul\S*\.f32"),
        (["-p", "lower-to-opencl"], "opencl-c", r"\* 2\.5"),
        (["-t", "spirv"], "opencl-c", r"\* 2\.5"),
        (["-p", "lower-to-cpu"], "llvm-ir", r"fmul.* 2\.5"),
    ],
)
def test_the_page_ends_in_the_real_code_with_its_lines(explore, capfd, flags, target, product):
    page = explore("scale.cl", SCALE, *flags, others=[FACTOR])
    assert capfd.readouterr() == ("", "")
    assert page.files == {"scale.cl": SCALE.splitlines(), "factor.h": FACTOR[1].splitlines()}
    assert page.last.name == target
    source, code = page.path.with_name("scale.cl"), page.path.with_name("code")
    passes = ["-p", "lower-to-opencl"] if "spirv" in flags else flags
    assert GpuOpt(args=[str(source), *passes, "-t", target, "-o", str(code)]).execute() == 0
    assert page.last.text == code.read_text()
    statement = {("scale.cl", 4)} if target == "opencl-c" else set()  # It loads and stores too.
    assert places_of(page.last, product) == {("factor.h", 2)} | statement


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "last", "start"),
    [
        (["-p", "optimize"], "fuse", b"module"),
        (["-t", "mlir"], "front end", b"module"),
        (["-p", "lower-to-cuda", "-t", "mlir"], "host-to-llvm", b"module"),
        (["-t", "spirv"], "opencl-c", b"\x03\x02\x23\x07"),
    ],
)
def test_the_output_is_what_the_other_options_say(explore, tmp_path, flags, last, start):
    assert explore("p.hywar", DOUBLE, *flags, "-o", tmp_path / "out").last.name == last
    assert (tmp_path / "out").read_bytes().removeprefix(b"builtin.").startswith(start)


def test_remarks_still_reach_standard_error(explore, capsys):
    explore("p.hywar", "let xs :: [Int] in sum (map (* 2) xs)", "-p", "optimize", "--remarks")
    assert "remark: fused" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "message"), [(b"let xs :: [Int]\nin sum xz", "xz"), (b"1\n-- \xff", "not UTF-8")]
)
def test_an_error_of_the_front_end(explore, capsys, source, message):
    page = explore("p.hywar", source, status=1)
    ((kind, text, place),) = page.last.notes
    assert (page.last.name, kind, place) == ("front end", "error", ("p.hywar", 2))
    assert message in text
    assert text in capsys.readouterr().err
    assert page.files["p.hywar"] == source.decode(errors="replace").split("\n")


def test_a_faulty_pass_is_shown_with_what_it_left(command, unpack, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "p.hywar").write_text(DOUBLE)
    (tmp_path / "faulty.py").write_text(FAULTY)
    placed = "--load", "faulty.py", "--after", "fuse=widen"
    done = command("gpu-opt", "p.hywar", *placed, "--explore", "out.html", "-o", "out", status=1)
    page = unpack(tmp_path / "out.html")
    assert list(page.stages)[-2:] == ["fuse", "widen"]
    assert "'widen' left invalid IR" in page.last.notes[0][1]
    assert "'widen' left invalid IR" in done.stderr
    assert places_of(page.last, "muli.*i64")
    assert not done.stdout
    assert not (tmp_path / "out").exists()


def test_a_crash_is_shown_in_the_file_of_its_pass(command, unpack, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "p.hywar").write_text("1")
    (tmp_path / "faulty.py").write_text(FAULTY)
    command("gpu-opt", "p.hywar", "--load=faulty.py", "-p=widen", "--explore=out.html", status=1)
    page = unpack(tmp_path / "out.html")
    ((_, message, (file, line)),) = page.last.notes
    assert "StopIteration" in message
    assert "product = next(" in page.files[file][line - 1]


@pytest.mark.parametrize(
    "words",
    [
        "p.hywar --explore p.hywar",
        "--explore p.hywar",
        "--explore p.hywar out.html",
        "p.hywar --explore out.html -o out.html",
        "p.hywar --explore out.html --split-input-file",
        "p.hywar --explore=",
    ],
)
def test_wrong_usage_writes_nothing(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    Path("p.hywar").write_text(DOUBLE)
    with pytest.raises(registry.SpecError):
        GpuOpt(args=words.split()).execute()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"p.hywar": DOUBLE}


def test_a_page_that_cannot_be_written(tmp_path):
    with pytest.raises(gpuopt.Error, match=r"cannot write '.*out\.html'"):
        gpuopt.compile("1", "hywar", device="interp").explore(tmp_path / "absent" / "out.html")


def test_a_file_that_the_ir_only_names_is_not_published(explore, tmp_path):
    (secret := tmp_path / "private.txt").write_text("not for the page")
    page = explore("p.mlir", f'%0 = arith.constant 1 : i32 loc("{secret}":1:1)', "-p", "")
    assert page.files["private.txt"] is None


def test_no_program_text_reaches_the_html(hostile):
    html = hostile.path.read_text()
    assert "hacked" not in html
    assert (html.count("<script"), html.count("</script")) == (2, 2)
    (source,) = hostile.files.values()
    assert source[0] == f"// {hostile.text}"


def test_a_file_name_that_is_not_utf8(explore):
    name = os.fsdecode(b"caf\xe9.hywar")
    assert places_of(explore(name, DOUBLE, "-p", "optimize").last, "muli") == {(name, 1)}


def test_a_loaded_program_ends_in_the_code_of_its_device(unpack, tmp_path, device):
    program = gpuopt.compile(DOUBLE, "hywar", device=device)
    program.explore(tmp_path / "out.html")
    page = unpack(tmp_path / "out.html")
    assert page.last.name == {"cuda": "ptx", "opencl": "opencl-c"}.get(device, "llvm-ir")
    assert page.last.text == program.emit(page.last.name)
    assert page.files == {"<string>": [DOUBLE.strip()]}


def run_script(tmp_path, unpack, text):
    (tmp_path / "host.py").write_text(text)
    runpy.run_path(str(tmp_path / "host.py"))["program"].explore(tmp_path / "out.html")
    return unpack(tmp_path / "out.html")


def test_a_clop_fragment_lies_in_its_python_file(unpack, tmp_path):
    page = run_script(tmp_path, unpack, CLOP)
    assert page.files == {"host.py": CLOP.splitlines()}
    assert places_of(page.stages["front end"], "mulf") == {("host.py", 6)}
    products = [places for text, places in page.last.lines if "* 2.5f" in text]
    assert products
    assert all(("host.py", 6) in places for places in products)


def test_a_clop_fragment_that_is_no_literal_stands_for_itself(unpack, tmp_path):
    page = run_script(tmp_path, unpack, CLOP.replace('}"""', '}""".strip()'))
    assert page.files["<fragment>"][1] == "    ys[i] *= 2.5f;"
    assert places_of(page.stages["front end"], "mulf") == {("<fragment>", 2)}


def test_a_dfssl_program_has_its_python_and_its_kernels(unpack, tmp_path):
    (tmp_path / "scale.cl").write_text(SCALE)
    (tmp_path / FACTOR[0]).write_text(FACTOR[1])
    page = run_script(tmp_path, unpack, DFSSL)
    assert list(page.files) == ["host.py", "scale.cl", "factor.h"]
    assert page.files["host.py"] == DFSSL.splitlines()
    assert places_of(page.stages["front end"], "mulf") == {("factor.h", 2)}
    assert places_of(page.stages["front end"], "subf") == {("host.py", 8)}
