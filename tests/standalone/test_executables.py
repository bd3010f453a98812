"""`gpu-build --emit exe`: every language on every device, faults, and the choice of a device."""

import json
import platform
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
QUOTIENTS = HERE / "quotients.hywar"

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it names processors of x86-64")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("rainfall.hywar", [f"@{EXAMPLES}/rainfall.csv"]),
        ("quicksort.hywar", ["[3,1,4,1,5,9,2,6]"]),
        ("radix_sort.fugl", []),
        ("mandelbrot.pc", []),
        ("matmul.mlir", ["[[1,2],[3,4]]", "[[5],[6]]", "zeros:2,1"]),
    ],
)
def test_an_example_prints_what_gpu_run_does(built, run, file, words, device):
    expected = run("gpu-run", EXAMPLES / file, *words, "--device=cpu").stdout
    assert run(built(EXAMPLES / file, f"--device={device}"), *words).stdout == expected != ""


@pytest.mark.thorough
def test_large_arrays_go_through_the_device(built, run, tmp_path, device):
    xs = np.random.default_rng(0).integers(1, 9, 3_000_017, np.int32)
    np.save(tmp_path / "xs.npy", xs)
    run(
        built(QUOTIENTS),
        "@xs.npy",
        "k=100",
        "-o",
        "out.npz",
        "--device",
        device,
        "--profile-json=p",
    )
    sums, total = np.load(tmp_path / "out.npz").values()
    assert np.array_equal(sums, np.cumsum(100 // xs[xs != 1])) and total == xs.sum()
    profile = json.loads((tmp_path / "p").read_text())
    assert profile["bytes_to_device"] == (0 if device == "cpu" else xs.nbytes)
    assert (profile["launches"] > 0) == (profile["kernel_seconds"] > 0) == (device != "cpu")


@pytest.mark.thorough
def test_a_fault_is_told_as_gpu_run_tells_it(built, run, tmp_path, device):
    (tmp_path / "out.npy").write_text("earlier")
    done = run(built(QUOTIENTS), "[2,0]", 1, "-oout.npy", "--device", device, status=1)
    assert done.stderr == run("gpu-run", QUOTIENTS, "[2,0]", 1, "--device=cpu", status=1).stderr
    assert "2:29: error: division by zero\nin (plow" in done.stderr
    assert (tmp_path / "out.npy").read_text() == "earlier"


FAULTS = """
extern int 32 abs(int 32 x);
int 64 Deep(int 64 n) { return Deep(n + 1) % 7 + 1; }
int 32 main() { print("bye", abs(-4)); return 259; }
void Fault(int 32 kind, int 64 n) {
    print("start");
    int 32 [] v = int 32 [n];
    if (kind == 0) print(v[n]);
    if (kind == 1) print(Deep(0));
    while (kind == 2) print(v[0]);
}
"""


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    (file := tmp_path_factory.mktemp("faults") / "faults.pc").write_text(FAULTS)
    return file


@pytest.mark.thorough
@pytest.mark.parametrize("words", [(0, 3), (1, 3), (0, 2**50)])
def test_each_kind_of_fault(built, run, faults, words):
    options = "--device=cpu", "--entry=Fault"
    done, expected = (
        run(built(faults, *options), *words, status=1),
        run("gpu-run", faults, *options, *words, status=1),
    )
    assert (done.stdout, done.stderr) == ("start\n", expected.stderr)


@pytest.mark.thorough
def test_main_gives_the_exit_status_and_calls_c(built, run, faults):
    assert run(built(faults, "--device=cpu"), status=3).stdout == "bye 4\n"
    assert run(built(faults, "--device=cpu", "--entry=main")).stdout == "bye 4\n259\n"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGPIPE])
def test_it_stops_when_told_or_no_longer_heard(built, faults, ending):
    program = built(faults, "--device=cpu", "--entry=Fault")
    with subprocess.Popen(
        [program, "2", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout.readline() == b"start\n"
        process.send_signal(ending) if ending == signal.SIGINT else process.stdout.close()
        assert process.wait(60) in (-ending, 1)


def test_a_full_disk_is_an_error(built, run):
    assert (
        "cannot write" in run("sh", "-c", '"$0" [] 1 >/dev/full', built(QUOTIENTS), status=1).stderr
    )


def test_it_needs_only_the_c_library(built, run):
    needed = [line.split()[0] for line in run("ldd", built(QUOTIENTS)).stdout.splitlines()]
    assert all(
        Path(name).name.startswith(("libc.", "libm.", "libdl.", "libpthread.", "ld-", "linux-"))
        for name in needed
    )
    assert run("env", "-i", built(QUOTIENTS), "[2]", 4).stdout == "([2], 2)\n"


@pytest.mark.thorough
def test_a_named_device_is_never_replaced(built, run):
    for_cpu, for_all = built(QUOTIENTS, "--device=cpu"), built(QUOTIENTS)
    assert run(for_cpu, "[]", 1, env={"GPUOPT_DEVICE": "cuda"}).stdout == "([], 0)\n"
    done = run(for_all, "[]", 1, env={"GPUOPT_DEVICE": "cuda:99"}, status=1)
    assert "device 'cuda:99' in GPUOPT_DEVICE is not available" in done.stderr
    assert "unknown device 'interp'" in run(for_all, "[]", 1, "--device=interp", status=1).stderr
    assert (
        "GPUOPT_THREADS must be"
        in run(for_all, "[]", 1, env={"GPUOPT_THREADS": "0"}, status=1).stderr
    )
    done = run(built(QUOTIENTS, "--device=opencl"), "[]", 1, "--device=cpu", status=1)
    assert "built for 'opencl', and has no code for cpu" in done.stderr


@pytest.mark.needs("libOpenCL.so.1")
def test_opencl_devices_are_described_as_gpu_run_describes_them(built, run):
    def lines(*command):
        return {
            line.split(None, 1)[1] for line in run(*command, "--list-devices").stdout.splitlines()
        }

    assert len(found := lines(built(QUOTIENTS))) > 1 and found <= lines("gpu-run")


@pytest.mark.needs("libOpenCL.so.1")
def test_opencl_in_the_other_format(built, run):
    command = built(QUOTIENTS), "[2]", 4, "--device=opencl"
    assert run(*command, env={"GPUOPT_OPENCL_FORMAT": "c"}).stdout == "([2], 2)\n"
    assert (
        "must be 'spirv' or 'c'"
        in run(*command, env={"GPUOPT_OPENCL_FORMAT": "x"}, status=1).stderr
    )


@pytest.mark.thorough
@on_x86
@pytest.mark.parametrize(
    ("cpu", "widest"), [("portable", "zmm"), ("x86-64", "xmm"), ("haswell", "ymm")]
)
def test_the_processor(run, tmp_path, cpu, widest):
    run("gpu-build", EXAMPLES / "matmul.hywar", "-o", "p", "--device=cpu", f"--cpu={cpu}")
    code = run("objdump", "-d", "p").stdout
    assert max(re.findall(r"(?:fmadd\d+|mul)p[sd] .*%(.mm)", code)) == widest
    a, b = np.random.default_rng(0).integers(0, 9, (2, 150, 150))
    np.save(tmp_path / "a.npy", a), np.save(tmp_path / "b.npy", b)
    run("./p", "@a.npy", "@b.npy", "-o", "c.npy")
    assert np.array_equal(np.load(tmp_path / "c.npy"), a @ b)


@pytest.mark.thorough
def test_a_plug_ins_language(run, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(plugin := EXAMPLES / "plugin"), prepend=":")
    run(
        "gpu-build",
        plugin / "distance.einsum",
        "-o",
        "p",
        "--load",
        plugin / "gpuopt_einsum/__init__.py",
        "--device=cpu",
        "--cpu=native",
    )
    assert run("./p", "[1,2]", "[3,4]").stdout == "2.0\n"


@pytest.mark.thorough
def test_a_c_function_of_the_users_own(run, tmp_path):
    run(
        "cc",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        "own.so",
        input="int twice(int x) { return 2 * x; }",
    )
    (tmp_path / "p.pc").write_text(
        "extern int 32 twice(int 32 x); void main() { print(twice(21)); }"
    )
    library = dict.fromkeys(("LD_PRELOAD", "LDFLAGS"), str(tmp_path / "own.so"))
    run("gpu-build", "p.pc", "-op", "--device=cpu", "--cpu=native", env=library)
    assert run("./p").stdout == "42\n"
