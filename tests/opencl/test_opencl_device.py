"""Choosing an OpenCL device and its format, and keeping within what it offers."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import gpuopt
from gpuopt.program import Program
from gpuopt.request import Request
from gpuopt.runtime import opencl
from gpuopt.runtime.devices import list_devices, open_device
from gpuopt.support.capabilities import Capabilities

EVERYTHING = """let xs :: [Int], ys :: [Double], both = zip xs ys
    in (map (* 3) xs, sum ys, reduce (\\a b -> b) xs, plow (+) ys, histogram 300 xs,
        map snd (filter (odd . fst) both), plow (+) (filter even xs))"""


def everything(xs, ys):
    histogram = np.bincount(xs, minlength=300)
    return (
        3 * xs,
        ys.sum(),
        xs[-1],
        ys.cumsum(),
        histogram,
        ys[xs % 2 == 1],
        xs[xs % 2 == 0].cumsum(),
    )


def build(text, **limits):
    """A program for a device that has less than ours."""
    device = open_device("opencl")
    capabilities = device.capabilities._replace(**limits)
    request = Request("p.hywar", text.encode(), None, None, None, capabilities, True, False)
    return Program(request, device)


@pytest.mark.thorough
@pytest.mark.parametrize(("threads", "local_bytes"), [(1, 1024), (24, 32768), (256, 1024)])
def test_small_work_groups_and_little_local_memory(threads, local_bytes):
    program = build(EVERYTHING, threads=threads, local_bytes=local_bytes)
    for n in (1, 257, 100_003):
        rng = np.random.default_rng(n)
        xs, ys = rng.integers(0, 300, n), rng.integers(-9, 9, n).astype(float)
        for got, expected in zip(program(xs, ys), everything(xs, ys), strict=True):
            np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("lacks", "body", "expected", "reason"),
    [
        ("doubles", "map (\\x -> truncate (fromIntegral x * 1.5) :: Int) xs", [1, 3, 3], "floats"),
        ("atomics64", "histogram 3 xs :: [Int64]", [0, 1, 2], "atomics"),
    ],
)
def test_what_a_device_lacks_runs_on_the_cpu_and_says_so(lacks, body, expected, reason):
    for present in (True, False):
        program = build(f"let xs :: [Int] in {body}", **{lacks: present})
        with gpuopt.profile() as p:
            assert program([1, 2, 2]).tolist() == expected
        said = f"runs on the CPU: the device has no 64-bit {reason}"
        assert any(remark.message == said for remark in program.remarks) != present
        assert (p.launches > 0) == present


@pytest.mark.parametrize(("count", "offloaded"), [(5, True), (6, False)])
def test_a_loop_with_too_many_parameters_runs_on_the_cpu_and_says_so(count, offloaded):
    names = [f"xs{n}" for n in range(count)]
    body = f"map (\\i -> {' + '.join(f'{name} !! i' for name in names)}) is"
    program = build(f"let is, {', '.join(names)} :: [Int] in {body}", parameter_bytes=272)
    with gpuopt.profile() as p:
        assert program([1, 0], *[[2, 3]] * count).tolist() == [3 * count, 2 * count]
    assert (p.launches > 0) == offloaded
    assert any("more values than a kernel" in str(r) for r in program.remarks) != offloaded


def test_a_driver_that_would_abort_for_want_of_a_linker(pretend, monkeypatch):
    pretend(platform=SimpleNamespace(name="PoCL", version="OpenCL 3.0 PoCL 3.0-rc2"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(gpuopt.DeviceError, match="install binutils"):
        opencl.connect(0)


@pytest.fixture
def pocl(command):
    """Runs Python with settings that only PoCL reads, and with `name` as its device."""

    def run(code, **settings):
        find = "name = next(d.name for d in list_devices() if 'Portable' in d.description)"
        head = f"import gpuopt\nfrom gpuopt.runtime.devices import list_devices\n{find}\n"
        return command(sys.executable, "-c", head + code, env=os.environ | settings).stdout

    return run


@pytest.mark.thorough
def test_the_work_group_size_comes_from_the_device(pocl):
    code = """p = gpuopt.compile("let xs :: [Int] in plow (+) xs", "hywar", device=name)
print(p(range(1000))[-1], "reqd_work_group_size(8, 1, 1)" in p.emit("opencl-c"))"""
    assert pocl(code, POCL_MAX_WORK_GROUP_SIZE="12") == "499500 True\n"


def test_the_largest_allocation_comes_from_the_device(pocl):
    code = """p = gpuopt.compile("let n :: Int in plow (+) (replicate n 1)", "hywar", device=name)
largest = p.device.facts.largest_allocation
try:
    p(largest // 4 + 1)
except gpuopt.RunError as error:
    print(error)
held = []
try:
    while len(held) < 9:
        held.append(gpuopt.empty(2**27, "i1", name))
except gpuopt.RunError:
    print(len(held), p(3))"""
    first, *_, last = pocl(code, POCL_MEMORY_LIMIT="1").splitlines()
    assert first.startswith("<string>:1:17: error: out of memory on opencl:")
    assert "its largest allocation is" in first
    assert last == "7 [1 2 3]"  # An eighth would not fit 1 GiB beside the fault record.


@pytest.fixture
def pretend(monkeypatch):
    """Makes the only OpenCL device one with these properties, and otherwise modest ones."""
    modest = {
        "name": "Modest ",
        "platform": SimpleNamespace(name="Vendor"),
        "type": cl.device_type.GPU,
        "version": "OpenCL 1.2 vendor",
        "profile": "FULL_PROFILE",
        "extensions": "cl_khr_fp16 cl_khr_icd",
        "address_bits": 64,
        "compiler_available": True,
        "endian_little": True,
        "max_work_group_size": 512,
        "max_work_item_sizes": [128, 128, 128],
        "max_parameter_size": 1024,
        "local_mem_size": 16384,
        "global_mem_size": 2**31,
        "max_mem_alloc_size": 2**29,
        "single_fp_config": 0,
    }
    return lambda **more: monkeypatch.setattr(
        opencl, "_devices", lambda: [SimpleNamespace(**modest | more)]
    )


def test_a_device_says_what_it_lacks(pretend):
    pretend()
    facts = opencl.describe(0)
    assert facts.capabilities == Capabilities(128, 16384, 1024, False, False, False)
    assert facts.description == (
        "Modest (Vendor), 2 GiB; lacks 64-bit floats, 64-bit atomics, subnormal 32-bit floats, "
        "correctly rounded 32-bit division, SPIR-V"
    )


@pytest.mark.parametrize(("versions", "takes"), [("SPIR-V_1.0", False), ("SPIR-V_1.2 ", True)])
def test_spirv_must_be_recent_enough(pretend, versions, takes):
    pretend(version="OpenCL 3.0 vendor", il_version=versions)
    assert opencl.describe(0).capabilities.spirv == takes


def test_an_unfit_device_is_refused_and_never_chosen(pretend):
    pretend(profile="EMBEDDED_PROFILE")
    assert not opencl.describe(0).is_gpu
    with pytest.raises(gpuopt.DeviceError, match="lacks 64-bit integers"):
        opencl.connect(0)


def test_auto_takes_no_opencl_device_that_is_a_cpu():
    gpus = [device for device in list_devices() if device.facts.is_gpu]
    assert open_device("auto") is (gpus[0] if gpus else open_device("cpu"))


@pytest.mark.parametrize(
    ("chosen", "offered", "used"),
    [("", True, True), ("", False, False), ("c", True, False), ("spirv", True, True)],
)
def test_the_format(monkeypatch, chosen, offered, used):
    monkeypatch.setenv("GPUOPT_OPENCL_FORMAT", chosen)
    assert opencl.in_chosen_format("opencl:0", Capabilities(spirv=offered)).spirv == used


@pytest.mark.parametrize(("chosen", "message"), [("spirv", "takes no SPIR-V"), ("ptx", "must be")])
def test_a_format_that_cannot_be_had_is_an_error(monkeypatch, chosen, message):
    monkeypatch.setenv("GPUOPT_OPENCL_FORMAT", chosen)
    with pytest.raises(gpuopt.DeviceError, match=message):
        opencl.in_chosen_format("opencl:0", Capabilities(spirv=False))


def test_without_pyopencl_the_error_says_what_to_install(command, tmp_path):
    (tmp_path / "pyopencl.py").write_text("raise ImportError")
    (tmp_path / "p.hywar").write_text("let x :: Int in x")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    assert command("gpu-run", "p.hywar", "1", env=env).stdout == "1\n"
    done = command("gpu-run", "p.hywar", "1", "--device", "opencl", env=env, status=1)
    assert "pip install 'gpuopt[opencl]'" in done.stderr


def test_opencl_memory_is_not_passed_off_as_cuda_memory():
    array = gpuopt.to_device([1, 2], "opencl")
    assert not hasattr(array, "__cuda_array_interface__")
    with pytest.raises(BufferError, match="numpy"):
        array.__dlpack__()


@pytest.mark.parametrize("before", ["pass", "held = run()"])
def test_the_child_of_a_fork_gets_an_error_rather_than_hanging(pocl, before):
    code = f"""import os
def run():
    program = gpuopt.compile("let xs :: [Int] in plow (+) xs", "hywar", device=name)
    return program, program(gpuopt.to_device([1, 2], name))
{before}
if os.fork():
    print(os.wait()[1], run()[1].numpy())
else:
    try:
        held[0]([1]) if "held" in dir() else run()
    except gpuopt.DeviceError as error:
        print("forked" in error.message, flush=True)
    held = None
    os._exit(0)"""
    assert pocl(code) == "True\n0 [1 3]\n"
