"""What must hold after every pass of every pipeline, on programs that use all of the compiler."""

import io
import re
import runpy
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from itertools import accumulate
from math import gcd
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pytest
from xdsl.dialects.builtin import FileLineColLoc

import gpuopt
from gpuopt import driver, registry
from gpuopt.dialects import llvmx
from gpuopt.passes.functions.select_entry import SelectEntry
from gpuopt.runtime.devices import open_device
from gpuopt.runtime.function import Function
from gpuopt.targets.executable import build_executable
from gpuopt.targets.kernels import kernels_for
from gpuopt.targets.llvm_text import export
from gpuopt.targets.mlir import MLIRTarget
from gpuopt.targets.ptx import emit_ptx

FILE = "échantillon"


class Sample(NamedTuple):
    """A program over one list. It faults at the `§` if the list is `[0]`."""

    marked: str
    reference: Callable[[list[int]], object]
    language: str = "hywar"
    output: str = ""
    """What it prints for `INPUT`."""

    @property
    def fault_position(self):
        lines = self.marked[: self.marked.index("§")].split("\n")
        return FILE, len(lines), len(lines[-1]) + 1


SAMPLES = {
    "closures": Sample(
        r"""let xs :: [Int], k = length xs,
                pick x = if x > 3 then (+ k) else \y -> y `§div` x
            in map (\x -> pick x 100) xs""",
        lambda xs: [100 + len(xs) if x > 3 else 100 // x for x in xs],
    ),
    "recursion": Sample(
        r"""let xs :: [Int], n = xs §!! 1,
                euclid a b = if b == 0 then a else euclid b (rem a b),
                deep k = if k == 0 then 0 else deep (k - 1) + k
            in (euclid n 36, deep (n * 1000))""",
        lambda xs: (gcd(xs[1], 36), sum(range(xs[1] * 1000 + 1))),
    ),
    "ragged": Sample(
        r"""let xs :: [Int]
            in map §last (reverse (filter (\row -> length row /= 2) (map (\n -> take n xs) xs)))""",
        lambda xs: [xs[:n][-1] for n in reversed(xs) if n != 2],
    ),
    "scan-and-filter": Sample(
        r"""let xs :: [Int], odds = filter odd xs
            in (odds, plow (+) (map (§div 100) xs))""",
        lambda xs: ([x for x in xs if x % 2], list(accumulate(100 // x for x in xs))),
    ),
    "reduce-and-histogram": Sample(
        r"""let xs :: [Int],
                products = filter odd (zipWith (*) xs (reverse xs))
            in (§reduce max (map fromIntegral products) :: Float, histogram 4 xs)""",
        lambda xs: (
            max(x * y for x, y in zip(xs, reversed(xs), strict=True) if x * y % 2),
            [Counter(xs)[key] for key in range(4)],
        ),
    ),
    "nests": Sample(
        r"""let xs :: [Int], ys = xs ++ xs ++ xs
            in map (\x -> let s = sum (map (`§div` x) ys) in map (+ s) ys) xs""",
        lambda xs: [[y + 3 * sum(z // x for z in xs) for y in xs * 3] for x in xs],
    ),
    "variables": Sample(
        """func rotate(mutable [Int] xs, mutable Int moves, Int64 i -> Void) {
            if i > 0 {
                let Int x = get(xs, i) { set(xs, i, get(xs, i - 1))  set(xs, i - 1, x) }
                rotate(xs, moves, i - 1)
                moves = moves + 1
            }
        }
        func sample([Int] xs -> [Int]) {
            let mutable [Int] ys = xs, mutable Int moves = 0 {
                §set(ys, 1, 0)
                rotate(ys, moves, length(ys) - 1)
                for(1, 2, func (Int64 i -> Void) { push(ys, moves + get(xs, 1)) })
                ys
            }
        }""",
        lambda xs: [xs[-1], xs[0], 0, *xs[2:-1], *[len(xs) - 1 + xs[1]] * 2],
        "fugl",
    ),
    "boxes": Sample(
        """func counter(Int start -> (Int -> Int)) {
            let mutable Int total = start { func (Int x -> Int) { total = total + x  total } }
        }
        func sample([Int] xs -> [Int]) {
            let [(Int -> Int)] counters = map(xs, counter) {
                map(xs, func (Int x -> Int) { §get(counters, 1)(x) })
            }
        }""",
        lambda xs: list(accumulate(xs, initial=xs[1]))[1:],
        "fugl",
    ),
    "kernel-and-output": Sample(
        """gpu func divide(Int n, mutable [Int] xs -> Void) {
            let mutable [Int] own = [n, n] {
                set(own, gpu.threadID % 2, n §/ get(xs, gpu.threadID))
                set(xs, gpu.threadID, get(own, 0))
            }
        }
        func sample([Int] xs -> [Int]) {
            let mutable [Int] ys = xs {
                gpu(length(ys)).divide(100, ys)
                print("«größe»\\t" ++ toString(length(ys)))
                ys
            }
        }""",
        lambda xs: [100 if i % 2 else 100 // x for i, x in enumerate(xs)],
        "fugl",
        "«größe»\t7\n",
    ),
    "tasks-and-locks": Sample(
        """int 32 [] sample(int 32 [] xs) {
            int 32 [] ys = xs;
            int 32 lock total;
            int 32 lock ref count = alloc(int 32 lock);
            sync for (int 32 i to length(ys)) spawn { ys[i] = 100 §/ xs[i]; total += xs[i]; }
            sync {
                spawn atomic deref count = deref count * 2 + total;
                ys[0] = xs[1];
            }
            print(deref count);
            return ys;
        }""",
        lambda xs: [xs[1], *(100 // x for x in xs[1:])],
        "polycute",
        "45\n",
    ),
    "dependent-tasks": Sample(
        """from gpuopt.dfssl import *
@program
def sample(xs: Buffer[i32]):
    n, ys = len(xs), Buffer.alloc(i32, len(xs) + 1)
    add = Kernel(KernelContainer("add.cl"), "add")(In, InOut(n)).using(Range1D(1, n))
    with Task(xs, ys + 1)(In, Out(n, 1, 1)):
        for i in range(n):
            ys[1 + i] = §xs[max(i, 1)]
        print("task", ys[n])
    add(xs, ys + 1)
    add(xs, ys + 1)
    for i in range(n):
        ys[0] += ys[i + 1]
    return ys""",
        lambda xs: [sum(ys := [xs[max(i, 1)] + 2 * x for i, x in enumerate(xs)]), *ys],
        "dfssl",
        "task 3\n",
    ),
}
ADD = """kernel void add(global const int *xs, global int *ys) {
    ys[get_global_id(0)] += xs[get_global_id(0)];
}"""
INPUT = [3, 24, 1, 2, 5, 7, 3]
SMALL_OPENCL = "lower-to-opencl{threads=4}"

pytestmark = [
    pytest.mark.parametrize("name", SAMPLES),
    pytest.mark.usefixtures("nothing_outlives_a_test"),
]


class Stage(NamedTuple):
    author: str
    text: str
    problems: list[str]


def parse(text, language="mlir", file="saved.mlir"):
    frontend = registry.find_frontend(language)
    return driver.parse(registry.new_context(), frontend, text.encode(), file)


def render(module):
    return driver.render(registry.new_context(), MLIRTarget(), module).decode()


def passes(pipeline):
    return driver.expand(registry.find_passes(pipeline))


def problems(module):
    module.verify()
    return sorted(
        {
            f"{op.name} has no location"
            for op in module.body.walk()
            if not isinstance(op.location, FileLineColLoc)
            or Path(op.location.filename.data).name not in (FILE, "add.cl")
        }
    )


def staged(source):
    """A DFSSL program is read from a file, and so is its kernel."""
    with TemporaryDirectory() as folder:
        Path(folder, "add.cl").write_text(ADD)
        (path := Path(folder, FILE)).write_text(source)
        build = runpy.run_path(str(path))["sample"].compile("interp").refresh()
        return parse(build.program._request.source.decode(), "dfssl")


@cache
def stages(name, pipeline):
    source, language = SAMPLES[name].marked.replace("§", ""), SAMPLES[name].language
    module = staged(source) if language == "dfssl" else parse(source, language, FILE)
    if language not in ("hywar", "dfssl"):
        SelectEntry("sample").apply(registry.new_context(), module)
    found = [Stage("the front end", render(module), problems(module))]
    for number, pass_ in enumerate(passes(pipeline), 1):
        pass_.apply(registry.new_context(), module)
        found.append(Stage(f"pass {number}, {pass_.name}", render(module), problems(module)))
    return found


def plain(result):
    return tuple(map(plain, result)) if isinstance(result, tuple) else np.asarray(result).tolist()


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["lower-to-cpu", "lower-to-cuda", SMALL_OPENCL])
def test_every_op_is_valid_and_has_a_source_location(name, pipeline):
    assert {s.author: s.problems for s in stages(name, pipeline) if s.problems} == {}


def distinct(name, pipeline):
    """The text of each stage that differs from those before, and its author."""
    authors = {}
    for stage in stages(name, pipeline):
        authors.setdefault(stage.text, stage.author)
    return authors


def resumed(name, pipeline):
    """For each distinct stage: its author, and its text read back and put through the pipeline."""
    for text, author in distinct(name, pipeline).items():
        module = parse(text)
        assert render(module) == text, author
        for pass_ in passes(pipeline):
            pass_.apply(registry.new_context(), module)
        yield author, module


def check(function, sample, author):
    with redirect_stdout(io.StringIO()) as output:
        assert plain(function(INPUT)) == sample.reference(INPUT), author
    assert output.getvalue() == sample.output, author
    with pytest.raises(gpuopt.RunError) as raised:
        function([0])
    file, *place = raised.value.position
    assert (Path(file).name, *place) == sample.fault_position, author
    return raised.value.message


@pytest.mark.thorough
def test_saved_ir_gives_the_same_results_and_faults(name):
    for author, module in resumed(name, "lower-to-cpu"):
        check(Function.load(build_executable(module), open_device("cpu")), SAMPLES[name], author)


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["lower-to-cpu", "lower-to-cuda", SMALL_OPENCL])
def test_every_stage_means_the_same_to_the_interpreter(name, pipeline):
    sample, texts = SAMPLES[name], distinct(name, pipeline)
    compiled = gpuopt.compile(stages(name, pipeline)[0].text, "mlir", device="cpu")
    message = check(compiled, sample, "the compiler")
    for text, author in texts.items():
        if author.endswith(("gpu-to-nvvm", "host-to-llvm")) and "llvm.func" in text:
            with pytest.raises(gpuopt.CompileError, match="before the conversion to LLVM"):
                gpuopt.compile(text, "mlir", device="interp")
            break
        assert check(gpuopt.compile(text, "mlir", device="interp"), sample, author) == message


@pytest.mark.thorough
def test_saved_ir_runs_on_opencl(name):
    for author, text in {s.author: s.text for s in stages(name, SMALL_OPENCL)}.items():
        if re.search("portable|legalize|spirv|llvm", author):
            check(gpuopt.compile(text, "mlir", device="opencl"), SAMPLES[name], author)


@pytest.mark.thorough
def test_saved_ir_gives_the_same_kernels(name):
    expected, compiled = stages(name, "lower-to-cuda")[-1].text.count(llvmx.THREADS), {}
    for author, module in resumed(name, "lower-to-cuda"):
        kernels = kernels_for(module, "sm_")
        code = export(kernels.body.ops if kernels else ())
        if code not in compiled:  # Most stages end in the same code, and LLVM is the slow part.
            compiled[code] = emit_ptx(module)
        assert compiled[code].count(".entry ") == expected, author
