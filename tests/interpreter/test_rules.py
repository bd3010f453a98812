"""What the interpreter knows, and the broken rules that it notices where other devices do not."""

import os
import signal
import sys
import threading
import time

import pytest

import gpuopt
from gpuopt import registry
from gpuopt.dialects import ALL_DIALECTS
from gpuopt.dialects.types import f32, i32
from gpuopt.interpreter.entry import MEANINGS
from gpuopt.interpreter.scalars import named

BUFFER = "!place.buffer<i32>"


def interpret(text, language="mlir", **options):
    return gpuopt.compile(text, language, device="interp", **options)


def test_every_op_has_a_meaning():
    known = {kind for make in MEANINGS for kind, _ in make()._impls()}
    dialects = [make() for make in ALL_DIALECTS.values()]
    others = [op.name for dialect in dialects for op in dialect.operations if op not in known]
    assert [name for name in others if not (named(name, f32, f32) or named(name, i32, i32))] == []


def test_an_unknown_op_is_refused_before_anything_runs():
    assert "vector" in registry.multiverse().all_dialects
    with pytest.raises(
        gpuopt.CompileError, match=r":2:\d+: error: .*cannot run 'vector.broadcast'"
    ):
        interpret("""func.func @f(%x: i32, %ours: !fa.array<i32>) -> i32 {
            %v = vector.broadcast %x : i32 to vector<4xi32>
            func.return %x : i32
        }""")


def test_branches_between_blocks():
    absolute = interpret("""func.func @f(%x: i32) -> i32 {
        %zero = arith.constant 0 : i32
        %negative = arith.cmpi slt, %x, %zero : i32
        cf.cond_br %negative, ^negate, ^done(%x : i32)
    ^negate:
        %y = arith.subi %zero, %x : i32
        cf.br ^done(%y : i32)
    ^done(%result: i32):
        func.return %result : i32
    }""")
    assert [absolute(-3), absolute(4)] == [3, 4]


def acquire(name, how):
    access, space = how.split()
    return f"%{name} = place.acquire {access} %b in {space} : {BUFFER} -> memref<?xi32>"


LOAD = "%x = memref.load %m[%zero] : memref<?xi32>"


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        (["%x = memref.load %m[%n] : memref<?xi32>"], "touches element 2 of 2"),
        ([f"place.release %b : {BUFFER}", LOAD], "has been freed"),
        ([f"place.release %b : {BUFFER}"] * 2, "has been freed"),
        ([f"place.resize %b to %zero : {BUFFER}", LOAD], "has been resized"),
        ([acquire("d", "write device"), LOAD], "the host's copy of a buffer, which is stale"),
        ([LOAD, "memref.store %x, %m[%zero] : memref<?xi32>"], "acquired only for reading"),
        (["%q = arith.divsi %n, %zero : index"], "divides by zero"),
        (["%c = rec.box(%n : index)", "%x = rec.unbox %c : f64"], r"but a box of \(index\)"),
        (["%c = rec.cell(%n : index)", "%x = rec.unbox %c : index"], "but a cell"),
        (["%c = rec.box(%n : index)", "rec.store %c(%n : index)"], "no cell"),
        (['%r = place.constant "1"', "%x = text.read %r : i32"], "no reader"),
    ],
)
def test_broken_rules(steps, complaint):
    lines = ["func.func @f(%n: index) {", "%zero = arith.constant 0 : index"]
    lines += [f"%b = place.alloc zeroed %n : {BUFFER}", acquire("m", "read host"), *steps]
    program = interpret("\n".join([*lines, "func.return }"]))
    with pytest.raises(gpuopt.RunError, match=rf":{len(lines)}:\d+: .*undefined.*{complaint}"):
        program(2)


def test_without_checks_a_bad_index_is_still_noticed():
    program = interpret("let xs :: [Int]\nin xs !! 3", "hywar", checks=False)
    with pytest.raises(gpuopt.RunError, match=r":2:7: error: undefined behaviour.* 3 of 2"):
        program([1, 2])


def test_a_fault_in_an_unused_value_is_reported():
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        interpret("let xs :: [Int] in length (map (div 1) xs)", "hywar")([1, 0])


def test_tail_calls_use_no_stack(monkeypatch):
    monkeypatch.setattr("gpuopt.interpreter.machine.MOST_NESTED_CALLS", 10)
    text = """let n :: Int, isEven k = k == 0 || isOdd (k - 1), isOdd k = k /= 0 && isEven (k - 1)
              in isEven n"""
    assert [interpret(text, "hywar")(n) for n in (1000, 1001)] == [True, False]


def test_ctrl_c_stops_the_work_and_restores_the_recursion_limit():
    forever = interpret("let n :: Int, f k = if k == 1 then k else f (k + 2) in f n", "hywar")
    limit, threads = sys.getrecursionlimit(), set(threading.enumerate())
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        forever(0)
    while set(threading.enumerate()) - threads or sys.getrecursionlimit() != limit:
        time.sleep(0.01)
    assert forever(-3) == 1


def test_a_part_before_the_buffer_discards_nothing():
    program = interpret(f"""func.func @f(%n: index, %start: index, %last: index) -> i32 {{
        %b = place.alloc zeroed %n : {BUFFER}
        place.discard %b[%start, %last] in host : {BUFFER}
        %x = place.peek %b[%last] : {BUFFER} -> i32
        func.return %x : i32
    }}""")
    assert program(2, -1, 1) == program(3, -2, 1) == 0
