"""`profile(trace=...)` and `gpu-run --trace`."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt.runtime import _native

from .programs import TASK, follow
from .timelines import of, read

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
DIVIDE = "let xs :: [Int]\nin map (div 100) xs"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "timeline.json"


@pytest.mark.compiled
@pytest.mark.parametrize("length", [100, 3 << 20], ids=["small", "in pieces"])
def test_a_timeline_agrees_with_the_profile(device, path, length):
    program, xs = gpuopt.compile(DIVIDE, "hywar", device=device), np.arange(1, length + 1)
    with gpuopt.profile(trace=path) as counts:
        result = program(xs)
    np.testing.assert_array_equal(result, 100 // xs)
    slices = read(path)
    (call,) = of("call", slices)
    assert (call.process, call.track) == ("host", "caller")
    work = of("loop" if device == "cpu" else "kernel", slices)
    assert {each.name for each in work} == {f"{work[0].cat} <string>:2"}
    assert len(of("kernel", slices)) == counts.launches
    for way in ("to device", "to host"):
        copies = [copy for copy in of("copy", slices) if copy.args["direction"] == way]
        total = sum(copy.args["bytes"] for copy in copies)
        assert total == counts.as_dict()[f"bytes_{way.replace(' ', '_')}"]
        assert bool(total) == (device != "cpu")
    assert all(call.start <= each.start <= call.end for each in slices)
    assert {each.process for each in work} == {"host" if device == "cpu" else f"{device}:0"}


@pytest.mark.compiled
def test_a_kernel_has_its_own_name(device, path):
    fill = gpuopt.load(HERE / "steps.cl", device=device)["fill"]
    ys = np.zeros(8, np.uint32)
    with gpuopt.profile(trace=path):
        fill(ys, 5, global_size=(8,))
    (kernel,) = of("loop" if device == "cpu" else "kernel", read(path))
    assert (kernel.name, kernel.args["source"]) == ("fill", f"{HERE / 'steps.cl'}:7")


def test_traces_nest_and_outlive_their_programs_and_threads(tmp_path, path):
    def run():
        gpuopt.compile(DIVIDE, "hywar", device="cpu")([1])

    with gpuopt.profile(trace=tmp_path / "outer.json"):
        run()
        with gpuopt.profile(trace=path):
            thread = threading.Thread(target=run)
            thread.start()
            thread.join()
    assert [loop.name for loop in of("loop", read(path))] == ["loop <string>:2"]
    assert len(of("call", read(tmp_path / "outer.json"))) == 2
    tracks = json.loads((tmp_path / "outer.json").read_text())["traceEvents"]
    assert sum(event["name"] == "thread_name" for event in tracks) == 2


def test_a_full_timeline_says_what_it_dropped(path):
    """Another trace fills it, so that a million events need not be written out."""
    program, data = follow.compile(device="cpu"), np.zeros(2, np.uint32)
    other = _native.start_tracing()
    try:
        program(data, np.tile([TASK, 0, 1, 1], (1 << 20) - 4))
        with pytest.warns(match="8 later events were dropped"), gpuopt.profile(trace=path):
            program(data, np.tile([TASK, 0, 1, 1], 10))
    finally:
        _native.stop_tracing(other)
    assert len(of("task", read(path))) == 3
    assert json.loads(path.read_text())["otherData"] == {"dropped_events": 8}


@pytest.mark.parametrize("bad", ["missing/t.json", ".", "a\0b", "\ud800", 3, True])
def test_a_bad_path_fails_before_the_work(tmp_path, monkeypatch, bad):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gpuopt.InputError, match=r"cannot write|path"), gpuopt.profile(trace=bad):
        pytest.fail("the block ran")


@pytest.mark.thorough
def test_the_command_shows_spawned_tasks(command, path, monkeypatch):
    monkeypatch.setenv("GPUOPT_THREADS", "2")
    source = EXAMPLES / "fibonacci.pc"
    assert command("gpu-run", source, "--device", "cpu", "--trace", path).stdout == "6765\n"
    line = next(
        n for n, text in enumerate(source.read_text().split("\n"), 1) if "spawn a =" in text
    )
    assert {task.name for task in of("task", read(path))} == {f"task fibonacci.pc:{line}"}
    done = command("gpu-run", source, "--trace", "missing/t.json", status=1)
    assert not done.stdout
    assert done.stderr == "error: cannot write 'missing/t.json': No such file or directory\n"


@pytest.mark.thorough
def test_the_command_traces_a_fault_in_a_file_with_any_name(command, tmp_path, path):
    name = 'größe "1"\\.hywar'
    (tmp_path / name).write_text(DIVIDE)
    done = command("gpu-run", name, "[0]", "--device", "opencl", "--trace", path, status=1)
    assert "division by zero" in done.stderr
    assert [kernel.name for kernel in of("kernel", read(path))] == [f"kernel {name}:2"]
