"""The code that reaches an OpenCL driver."""

import numpy as np
import pytest

import gpuopt
from gpuopt.targets import spirv

SCAN = "let xs :: [Int] in plow (+) xs"


def test_names_and_paths_never_clash_with_opencl(tmp_path):
    names = ["kernel", "float4", "get_local_id", "größe", "m_PI_2", "fault", "xs_1_buffer", "x'"]
    path = tmp_path / "a*" / "??" / "line\nend\\.hywar"
    path.parent.mkdir(parents=True)
    path.write_text(f"""let xs :: [Int], {", ".join(names)} :: Int,
                            record_fault a b = if b == 0 then a else record_fault b (rem a b)
                        in map (\\global -> record_fault global ({" + ".join(names)})) xs""")
    got = gpuopt.load(path, device="opencl")([6, 7, 24], *range(1, 9))
    assert got.tolist() == np.gcd([6, 7, 24], 36).tolist()


def test_work_groups_that_run_at_once_have_their_own_local_memory():
    program = gpuopt.compile(SCAN, "hywar", device="opencl")
    xs = np.random.default_rng(0).integers(-9, 9, 300_000, np.int32)
    resident, expected = gpuopt.to_device(xs, "opencl"), xs.cumsum()
    for _ in range(100):
        np.testing.assert_array_equal(program(resident), expected)


def test_a_costly_body_runs_once_though_the_input_is_read_twice():
    text = r"let xs :: [Int] in filter (\x -> gcd x 6 == 1) xs"
    assert gpuopt.compile(text, "hywar", device="opencl").emit("opencl-c").count("while") == 1


def test_emit_needs_no_such_device():
    program = gpuopt.compile(SCAN, "hywar", device="interp")
    assert "kernel void scan_spans" in program.emit("opencl-c")
    assert program.emit("spirv")[:4] == bytes.fromhex("03022307")


def test_a_crash_of_the_back_end_is_an_error(monkeypatch):
    monkeypatch.setattr(spirv, "_BACK_END", "import os; os.kill(os.getpid(), 9)")
    with pytest.raises(gpuopt.InternalError, match=r"back end failed.*GPUOPT_OPENCL_FORMAT=c"):
        gpuopt.compile(SCAN, "hywar", device="interp").emit("spirv")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("pipeline", "device", "message"),
    [
        ("lower-to-cuda", "opencl", "were lowered for sm_90"),
        ("lower-to-opencl", "cpu", "cannot run on CPU threads"),
    ],
)
def test_kernels_for_another_device_are_refused(command, pipeline, device, message):
    text = command("gpu-opt", "-f", "hywar", "-p", pipeline, input=SCAN).stdout
    with pytest.raises(gpuopt.CompileError, match=message):
        gpuopt.compile(text, "mlir", device=device)
