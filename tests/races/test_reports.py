"""What a report says, and that it always says the same."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import clop

from .marks import checked, error_of, marked, reported

SUM = """\
void main()
{
    int 32 [] v = {1, 2, 3};
    int 32 total = 0;
    sync for (int 32 i to 3) spawn {
        total += v[i];
        v[(i + 1) % 3] = 0;
    }
    print("done");
}
"""

REPORT = """\
sum.pc:6:15: error: data race: task 1 of the spawn on line 5 writes 'total'
        total += v[i];
              ^
sum.pc:6:15: note: task 2 of the spawn on line 5 writes 'total', and nothing orders the two
        total += v[i];
              ^
sum.pc:6:19: error: data race: task 2 of the spawn on line 5 reads element 1 of 'v'
        total += v[i];
                  ^
sum.pc:7:24: note: task 1 of the spawn on line 5 writes element 1 of 'v', and nothing orders the two
        v[(i + 1) % 3] = 0;
                       ^
"""


@pytest.mark.thorough
def test_the_command(tmp_path):
    (tmp_path / "sum.pc").write_text(SUM)
    command = [Path(sys.executable).with_name("gpu-run"), "--check-races", "sum.pc"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, "done\n", REPORT)


def messages(run, *arguments, **keywords):
    error = error_of(run, *arguments, **keywords)
    return [each.message for each in (error, *error.others)]


def test_each_call_starts_afresh():
    program = checked(SUM, "polycute")
    assert messages(program) == messages(program)


def test_the_plain_interpreter_does_not_look():
    assert error_of(gpuopt.compile(SUM, "polycute", device="interp")) is None


def test_a_fault_follows_the_races():
    source = "void main() { int 32 ref r = alloc(int 32); sync { spawn free(r); deref r = 1; } }"
    first, second, fault = messages(checked(source, "polycute"))
    assert first == "data race: task 1 of the spawn on line 1 frees what 'r' leads to"
    assert second.startswith("the main task reads what 'r' leads to")
    assert fault.startswith("use after free")


def test_a_fault_between_barriers():
    source = """kernel void k(global int *a) {
        a[0] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[get_global_id(0)] = 1; barrier(0); }"""
    kernel = checked(source, "cl")["k"]
    found = messages(kernel, np.zeros(1, np.int32), global_size=(4,), local_size=(2,))
    assert found[0] == "data race: work-item 0 of group 0 writes element 0 of 'a'"
    assert found[-1] == "index 1 is out of range for 'a', of length 1"


def test_a_fault_alone():
    (fault,) = messages(checked("int 32 x; void main() { spawn x = 1 / x; }", "polycute"))
    assert "division by zero" in fault


def test_only_so_many_are_shown():
    writes = "".join(f"x{n} = 1;\n" for n in range(23))
    names = ", ".join(f"x{n}" for n in range(23))
    source = f"int 32 {names}; void main() {{ for (int 32 i to 2) spawn {{\n{writes} }} }}"
    *shown, last = messages(checked(source, "polycute"))
    assert (len(shown), last) == (40, "3 more pairs of lines also race")


@pytest.mark.parametrize(
    ("statement", "what"),
    [
        ("g = 1", "'g'"),
        ("s.key = 1", "the field 'key' of 's'"),
        ("all[1].key = 1", "the field 'key' of element 1 of 'all'"),
        ("r->key = 1", "the field 'key' of what 'r' leads to"),
        ("p[1] = 1", "bytes 4 to 7 of what a pointer leads to"),
    ],
)
def test_what_polycute_touches(statement, what):
    source = f"""int 32 g; struct S {{ int 64 other; int 32 key; }} void main() {{
        struct S s; struct S [] all = struct S [2]; struct S ref r = alloc(struct S);
        int 32 [] v = {{1, 2}}; int 32 pointer p = data(v);
        sync for (int 32 i to 2) spawn {statement}; }}"""
    assert messages(checked(source, "polycute"))[0].endswith(f" writes {what}")


def test_who_touches():
    def first(source):
        return messages(clop.run, source, {"x": np.zeros(4, np.int32)}, check_races=True)

    items = first("NDRange(i : 0 .. 1, j : 0 .. 2 $ 2) { if (j) atomic_inc(x); else x[0] = 1; }")
    assert items[0].startswith("data race: work-item (0, 1) of group (0, 0) atomically updates ")
    points = first("Horizontal NDRange(r : 0 .. 2, c : 0 .. 2) { ((global char *)x)[r] = 1; }")
    assert points[0] == "data race: point (0, 0) writes byte 0 of 'x'"
    nest = first("NDRange(i : 0 .. 2, j : 0 .. 3) { x[j] = 1; }")
    above = sys._getframe().f_lineno - 1
    assert nest[1].startswith(f"iteration (1, 0) of the loop on line {above} ")


def test_loops_of_the_shared_dialects():
    source = """func.func @main() {
        %zero = arith.constant 0 : index
        %n = arith.constant 3 : index
        %m = memref.alloca() : memref<3xindex>
        par.for %n { ^bb0(%i: index):
            memref.store %i, %m[%i] : memref<3xindex>
            par.yield
        }
        %sum = par.reduce %n neutral(%zero : index) -> index { ^bb0(%i: index):
            %x = memref.load %m[%zero] : memref<3xindex> //! r
            memref.store %i, %m[%i] : memref<3xindex> //! r
            par.yield %x : index
        } combine { ^bb0(%x: index, %y: index):
            %z = arith.addi %x, %y : index
            par.yield %z : index
        }
        par.for %n { ^bb0(%i: index):
            %count = par.compact %n into(%m : memref<3xindex>) { ^bb0(%k: index): //! c
                %keep = arith.cmpi eq, %i, %k : index
                par.yield_if %keep, %k : index
            }
            par.yield
        }
        %row = fa.literal[%n, %n, %n : index, index, index] : !fa.array<index>
        %new = fa.forall %n carrying(%row : !fa.array<index>) -> !fa.array<index> {
        ^bb0(%i: index, %old: !fa.array<index>):
            %x = fa.extract %old[%zero] : !fa.array<index> -> index //! s
            %y = fa.update %old[%i] = %x : !fa.array<index>, index -> !fa.array<index> //! s
            fa.yield %y : !fa.array<index>
        }
        func.return
    }"""
    assert reported(checked(source, "mlir")) == marked(source)


def test_upstream_loops_and_launches():
    source = """func.func @main(%m: memref<?xindex>) {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
            memref.store %i, %m[%i] : memref<?xindex>
            scf.reduce
        }
        scf.parallel (%i, %j) = (%c0, %c0) to (%c2, %c2) step (%c1, %c1) {
            memref.store %j, %m[%i] : memref<?xindex> //! r
            scf.reduce
        }
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                   threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
            memref.store %tx, %m[%tx] : memref<?xindex>
            gpu.barrier
            %x = memref.load %m[%c0] : memref<?xindex> //! s
            memref.store %x, %m[%tx] : memref<?xindex> //! s
            gpu.terminator
        }
        func.return
    }"""
    assert reported(checked(source, "mlir"), np.zeros(2, np.int64)) == marked(source)


def test_a_loop_that_has_to_run_in_order_can_race_too():
    source = """func.func @main(%m: memref<?xindex>) -> index {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
            memref.store %i, %m[%i] : memref<?xindex>
            memref.store %i, %m[%c2] : memref<?xindex> //! r
            vector.print %i : index
        }
        %r = scf.parallel (%i) = (%c0) to (%c2) step (%c1) init (%c0) -> index {
            memref.store %i, %m[%c0] : memref<?xindex> //! s
            scf.reduce(%i : index) {
            ^bb0(%x: index, %y: index):
                %difference = arith.subi %x, %y : index
                scf.reduce.return %difference : index
            }
        }
        func.return %r : index
    }"""
    assert reported(checked(source, "mlir"), np.zeros(3, np.int64)) == marked(source)


def test_lowered_loops_are_refused():
    source = """func.func @main() {
        %n = arith.constant 3 : index
        par.chunks %n { ^bb0(%i: index): par.yield }
        func.return
    }"""
    with pytest.raises(gpuopt.CompileError, match=r":3:\d+: error: cannot look for races"):
        checked(source, "mlir")
