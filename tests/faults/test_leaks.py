"""A process does not grow with its calls and compilations. `benchmarks/soak.py` makes far more."""

import ast
import ctypes
import gc
import os
import sys
import weakref
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from xdsl.ir import Operation

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import i32, programs
from gpuopt.runtime import _native, loader


def census():
    gc.collect()
    objects = gc.get_objects()
    return {
        "ops": sum(Operation in type(each).__mro__ for each in objects),
        "libraries": sum(type(each) is llvm.ResourceTracker for each in objects),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "blocks": _native.counters()["live_blocks"],
    }


def allocated():
    """The bytes that malloc has handed out: the eighth field of what it tells."""

    class Figures(ctypes.Structure):
        _fields_ = (("all", ctypes.c_size_t * 10),)

    return ctypes.CFUNCTYPE(Figures)(("mallinfo2", ctypes.CDLL(None)))().all[7]


@pytest.mark.thorough
def test_calls_and_compilations_leave_nothing(in_child, own_cache):
    def use(k):
        run = gpuopt.compile(f"let xs :: [Int] in map (div {k}) xs", "hywar", device="cpu")
        for _ in range(100):
            assert run(xs)[-1] == k // 30_000
            with pytest.raises(gpuopt.RunError, match="zero"):
                run([0])

    def check():
        use(70_000)
        before, mappings = census(), Path("/proc/self/maps").read_text().count("\n")
        for k in range(70_001, 70_004):
            use(k)
        assert census() == before
        assert Path("/proc/self/maps").read_text().count("\n") < mappings + 20

    xs = np.arange(1, 30_001, dtype=np.int32)
    in_child(check)


@pytest.mark.thorough
def test_a_short_soak(command):
    script = Path(__file__).parents[2] / "benchmarks/soak.py"
    table = command(sys.executable, script, "--calls", 200, "--compilations", 30).stdout
    assert "| compilations, of each language in turn | 30 |" in table


def test_llvm_keeps_no_pipeline(times):
    """Each takes about 100 KB."""
    (program := times(2)).emit("llvm-ir")
    gc.collect()
    before = allocated()
    for _ in range(8):
        program.emit("llvm-ir")
    gc.collect()
    assert allocated() - before < 8 * 30_000


def test_a_linker_goes_with_its_last_library(monkeypatch, times):
    def create(**options):
        linkers.append(weakref.ref(linker := usual(**options)))
        return linker

    linkers, usual = [], llvm.create_lljit_compiler
    monkeypatch.setattr(llvm, "create_lljit_compiler", create)
    kept = [times(2) for _ in range(3 * loader._LIBRARIES_PER_LINKER)][loader._LIBRARIES_PER_LINKER]
    gc.collect()
    assert kept(5) == 10
    del kept
    gc.collect()
    assert [linker() is None for linker in linkers] == [True, True, False]


def test_no_syntax_tree_outlives_its_dfssl_program():
    def trees_after(k):
        assert dfssl.program(add := lambda: k + 1).compile("interp")() == add()
        gc.collect()
        return sum(type(each) is ast.BinOp for each in gc.get_objects())

    assert trees_after(1) >= trees_after(2) >= trees_after(3)


def test_a_dfssl_program_keeps_few_of_its_builds(monkeypatch):
    @dfssl.program
    def scale(x: i32):
        return x * factor

    monkeypatch.setattr(programs, "_MOST_BUILDS", 2)
    before, run = census()["libraries"], None
    for factor in range(2, 8):
        run = run or scale.compile("cpu")
        assert run(5) == 5 * factor
    assert census()["libraries"] <= before + 2
