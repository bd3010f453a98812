"""`--load`, `--before` and `--after`, and the same in Python."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from xdsl.passes import ModulePass

import gpuopt
from gpuopt import after, before, clop, dfssl, registry, schedule

REPLACE = """
from xdsl.dialects.builtin import IntegerAttr
from xdsl.passes import ModulePass
from neighbour_of_the_pass import OLD

class Replace(ModulePass):
    name = "mine"

    def apply(self, ctx, module):
        for op in module.walk():
            if op.name == "arith.constant" and op.value.value.data == OLD:
                op.properties["value"] = IntegerAttr({}, op.result.type)
"""

UNIVERSE = "from xdsl.universe import Universe\nUNIVERSE = Universe"

LANGUAGE = """
from dataclasses import dataclass
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, result_def
from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64
from gpuopt.frontends.kit import TextFrontend, after, before

@irdl_op_definition
class AnswerOp(IRDLOperation):
    name = "oracle.answer"
    result = result_def(i64)

ORACLE = Dialect("oracle", [AnswerOp])

class Consult(ModulePass):
    name = "consult"

    def apply(self, ctx, module):
        for op in [op for op in module.walk() if isinstance(op, AnswerOp)]:
            Rewriter.replace_op(op, arith.ConstantOp.from_int_and_width(42, i64))

@dataclass(frozen=True)
class Oracle(TextFrontend):
    name = "oracle"
    passes = before("optimize", Consult()), after("par-to-kernels", "cse")

    def translate(self, text, file):
        b = Builder.for_module(module := ModuleOp([]))
        with b.function("ask", []):
            b.return_(Value(b, b.insert(AnswerOp(result_types=[i64])).result))
        return module
"""


@dataclass(frozen=True)
class Spy(ModulePass):
    name = "spy"

    seen: list = field(default_factory=list)

    def apply(self, ctx, op):
        self.seen.append({each.dialect_name() for each in op.walk()})


def labels(pipeline, *given, own=()):
    return [step.label for step in schedule.arrange(registry.find_passes(pipeline), own, given)]


def test_passes_go_where_they_are_put_in_the_order_given():
    given = after("dce", "cse", "canonicalize"), after("dce", Spy()), before("inline", "fuse")
    expected = ["dce", "cse", "canonicalize", "spy", "fuse", "inline"]
    assert labels("dce,inline", *given) == expected


def test_a_bare_name_is_every_run_and_a_number_one():
    assert labels("dce,dce", after("dce", "cse")) == ["dce:1", "cse:1", "dce:2", "cse:2"]
    assert labels("dce,dce", before("dce:2", "cse")) == ["dce:1", "cse", "dce:2"]


def test_a_named_pipeline_is_a_place_too():
    steps = labels("lower-to-cpu", after("optimize", "cse"), before("lower-to-cpu", "dce"))
    assert steps[0] == "dce"
    assert steps.index("cse") == 1 + len(labels("optimize"))


@pytest.mark.parametrize("pipeline", ["lower-to-cpu", "lower-to-cuda", "lower-to-opencl"])
def test_every_pass_of_a_pipeline_is_a_place(pipeline):
    plain = labels(pipeline)
    steps = labels(pipeline, *(after(label, Spy()) for label in plain))
    assert steps[::2] == plain
    assert all(label.startswith("spy:") for label in steps[1::2])


def test_the_passes_of_a_front_end_go_only_into_named_pipelines():
    own = [after("fuse", "cse"), after("par-to-kernels", "dce")]
    assert labels("fuse", own=own) == ["fuse"]
    assert labels("optimize", own=own) == [*labels("optimize"), "cse"]


@pytest.mark.parametrize(
    ("passes", "cause"),
    [
        ([after("fuze", "cse")], "no pass 'fuze' runs on this program; did you mean 'fuse'?"),
        ([after("par-to-kernels", "cse")], "no pass 'par-to-kernels' runs .* these do: select"),
        ([after("fuse:2", "cse")], "'fuse' runs once"),
        ([after("inline:9", "cse")], "numbered from 1 to"),
        ([after("fuse", "cze")], "there is no pass 'cze'"),
        ([after("fuse", Spy)], r"write Spy\(\)"),
        (["cse"], "passes= is a list such as"),
    ],
)
def test_a_wrong_place_or_pass_is_an_error(triple, passes, cause):
    with pytest.raises(gpuopt.Error, match=cause):
        gpuopt.load(triple, device="cpu", passes=passes)


def test_a_pass_sees_the_ir_of_its_place_each_time(triple, device):
    early, late = Spy(), Spy()
    for _ in range(2):
        passes = [before("bufferize", early), after("bufferize", late)]
        assert gpuopt.load(triple, device=device, passes=passes)([1, 2]).tolist() == [3, 6]
    assert ["fa" in dialects for dialects in early.seen + late.seen] == [True, True, False, False]


def test_a_pass_reaches_every_way_of_compiling(faulty, triple, device):
    passes = [before("optimize", "replace{old=3 new=7}")]
    program = gpuopt.load(triple, device=device, passes=passes)
    assert program([1, 2]).tolist() == [7, 14]
    assert "constant 7" in program.ir(after="replace")
    assert gpuopt.load(triple, device=device)([1, 2]).tolist() == [3, 6]

    xs = np.ones(2, np.int32)
    clop.run("NDRange(i : 0 .. 2) { xs[i] *= 3; }", device=device, passes=passes)
    clop.run("NDRange(i : 0 .. 2) { xs[i] *= 3; }", device=device)
    assert xs.tolist() == [21, 21]

    @dfssl.program
    def thrice(x: dfssl.i64):
        return x * 3

    assert (thrice.compile(device, passes=passes)(2), thrice.compile(device)(2)) == (14, 6)


def test_a_changed_file_takes_effect_when_it_is_loaded_again(tmp_path):
    (tmp_path / "neighbour_of_the_pass.py").write_text("OLD = 3")
    for factor in (5, 7):
        (tmp_path / "mine.py").write_text(REPLACE.format(factor))
        gpuopt.load_plugin(tmp_path / "mine.py")
        xs = np.ones(1, np.int32)
        passes = before("optimize", "mine")
        clop.run("NDRange(i : 0 .. 1) { xs[i] *= 3; }", device="cpu", passes=passes)
        assert xs[0] == factor


def test_a_file_gets_its_own_neighbours_as_they_are_now(tmp_path):
    for folder, old, expected in ("a", "3", 7), ("a", "40", 3), ("b", "3", 7):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "neighbour_of_the_pass.py").write_text(f"OLD = {old}")
        (tmp_path / folder / "p.py").write_text(REPLACE.format(7).replace("mine", folder))
        gpuopt.load_plugin(tmp_path / folder / "p.py")
        passes = before("optimize", folder)
        program = gpuopt.compile("let x :: Int in x * 3", "hywar", device="interp", passes=passes)
        assert program(1) == expected


def test_a_universe_in_a_file_may_import_neighbours_lazily(tmp_path):
    (tmp_path / "upper_language.py").write_text(LANGUAGE.replace('= "oracle"', '= "Oracle"'))
    factory = "lambda: __import__('upper_language').Oracle"
    (tmp_path / "mine.py").write_text(f"{UNIVERSE}(all_frontends={{'Oracle': {factory}}})")
    gpuopt.load_plugin(tmp_path / "mine.py")
    (tmp_path / "p.Oracle").touch()
    assert gpuopt.load(tmp_path / "p.Oracle", device="interp")() == 42


@pytest.mark.parametrize("place", ["fuze", "cse", "fuse:2"])
def test_a_pass_of_a_language_that_could_never_run_is_an_error(tmp_path, place):
    (tmp_path / "oracle.py").write_text(LANGUAGE.replace("par-to-kernels", place))
    gpuopt.load_plugin(tmp_path / "oracle.py")
    with pytest.raises(gpuopt.CompileError, match=f"after '{place}', which no device's pipeline"):
        gpuopt.compile("", "oracle", device="interp")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def f(:", r"mine.py:1:7: error: cannot load .*SyntaxError"),
        ("\nimport no_such_module", r"mine.py:2:1: error: .*ModuleNotFoundError.*\nimport no_such"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("", "defines no pass"),
        ("class P(ModulePass):\n  def apply(self, ctx, op): pass", "P of .* needs a name"),
        ("class P(ModulePass):\n  name = 'p'", "needs the method apply"),
        ("class P(ModulePass):\n  name = 'fuse'\n  apply = print", "'fuse', but that name is"),
        ("class P(ModulePass):\n  name = 'p'\n  apply = print\nclass Q(P): name = 'p'", "twice"),
        (LANGUAGE.replace('= "oracle"', '= "pc"'), "'pc', but that name is"),
        (f"{UNIVERSE}(all_passes={{'p': lambda: 1 / 0}})", "mine.py' is broken: ZeroDivision"),
        (f"{UNIVERSE}(all_passes=[1])", "should be a dict"),
    ],
)
def test_a_faulty_file_is_an_error(tmp_path, code, cause):
    header = "from xdsl.passes import ModulePass\n" * ("ModulePass" in code)
    (tmp_path / "mine.py").write_text(header + code)
    with pytest.raises(gpuopt.CompileError) as raised:
        gpuopt.load_plugin(tmp_path / "mine.py")
    assert raised.match(cause)


@pytest.mark.thorough
def test_the_commands_load_and_place_a_pass(command, faulty, triple):
    flags = ["--load", faulty, "--after", "fuse=replace{old=3 new=4},times-to-plus"]
    assert command("gpu-run", triple, "[1, 2]", *flags).stdout == "[5, 6]\n"
    listed = command("gpu-opt", triple, "-p", "optimize", *flags, "--print-pipeline").stdout
    assert listed.endswith(",fuse,replace{old=3 new=4},times-to-plus\n")
    assert "arith.muli" not in command("gpu-opt", triple, *flags[:2], "-p", "times-to-plus").stdout
    assert "PASS=NEW" in command("gpu-run", triple, "--after", "fuse", status=2).stderr
    assert "name a pipeline" in command("gpu-opt", triple, *flags, status=2).stderr
    assert "cannot read 'none.py'" in command("gpu-opt", "--load", "none.py", status=1).stderr


@pytest.mark.thorough
def test_a_file_can_hold_a_language_with_its_own_dialect(command, tmp_path):
    (tmp_path / "oracle.py").write_text(LANGUAGE)
    (tmp_path / "p.oracle").write_text("?")
    load = "--load", "oracle.py"
    saved = command("gpu-opt", "p.oracle", "-f", "oracle", *load).stdout
    assert "oracle.answer" in saved
    assert (
        "ret "
        in command(
            "gpu-opt", *load, "-p", "consult,lower-to-cpu", "-t", "llvm-ir", input=saved
        ).stdout
    )
    assert command("gpu-run", "p.oracle", *load).stdout == "42\n"
    (tmp_path / "oracle.py").write_text(LANGUAGE.replace("42", "43"))
    assert command("gpu-run", "p.oracle", *load).stdout == "43\n"

    gpuopt.load_plugin(tmp_path / "oracle.py")
    program = gpuopt.load(tmp_path / "p.oracle", device="interp")
    assert program() == 43
    assert "oracle.answer" in program.ir()
    assert "oracle.answer" not in program.ir(after="consult")


@pytest.mark.thorough
def test_passes_are_listed_with_their_summaries_and_options(command, faulty):
    listed = command("gpu-opt", "--list-passes", "--load", faulty).stdout
    names = {line.split()[0] for line in listed.splitlines() if line[:2] == "  " != line[1:3]}
    assert names == set(registry.multiverse().all_passes)
    assert "Replaces one constant by another. {old=0 new=0}" in " ".join(listed.split())
