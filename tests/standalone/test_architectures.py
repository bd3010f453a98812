"""Which GPUs a program refuses, and which of its cubins and PTX it gives to the others."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
QUOTIENTS = HERE / "quotients.hywar"


@pytest.fixture
def on_gpu(built, run, tmp_path):
    run("cc", "-shared", "-fPIC", HERE / "mock_cuda.c", "-o", "libcuda.so.1")

    def call(arch, *words, **options):
        program = built(QUOTIENTS, "--arch=sm_80", "--arch=sm_90a")
        environment = {"LD_LIBRARY_PATH": str(tmp_path), "MOCK_ARCH": str(arch)}
        return run(program, "[2]", 4, *words, env=environment, **options)

    return call


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("arch", "tried"),
    [
        (75, ["ptx 75"]),
        (86, ["cubin 80", "ptx 80", "ptx 75"]),
        (90, ["cubin 90", "ptx 90", "ptx 80", "ptx 75"]),
        (120, ["ptx 90", "ptx 80", "ptx 75"]),
    ],
)
def test_the_newest_that_suits_comes_first(on_gpu, arch, tried):
    done = on_gpu(arch, status=1)
    assert done.stdout.splitlines() == tried
    assert done.stderr == "error: cuda:0 failed: cannot load the kernels: refused\n"


def test_a_gpu_that_is_too_old_is_refused_and_never_chosen(on_gpu):
    assert "it lacks the architecture sm_75" in on_gpu(61, "--device=cuda", status=1).stderr
    assert on_gpu(61).stdout == "([2], 2)\n"


@pytest.fixture
def on_opencl(built, run, tmp_path):
    run("cc", "-shared", "-fPIC", HERE / "mock_opencl.c", "-o", "libOpenCL.so.1")

    def call(question, answer, *words, code="c", **options):
        program = built(QUOTIENTS, "--arch=sm_80", "--arch=sm_90a")
        mock = {"MOCK_QUESTION": str(question), "MOCK_ANSWER": str(answer)}
        environment = mock | {"LD_LIBRARY_PATH": str(tmp_path), "GPUOPT_OPENCL_FORMAT": code}
        return run(program, "[2]", 4, *words, env=environment, **options)

    return call


@pytest.mark.parametrize(
    ("question", "answer", "lack"),
    [
        (0x102F, "OpenCL 1.1 mock", "OpenCL 1.2"),
        (0x1028, 0, "a compiler"),
        (0x1026, 0, "little-endian numbers"),
        (0x102E, "EMBEDDED_PROFILE", "64-bit integers"),
        (0x1004, 64, "work-groups as large as a GPU's"),
        (0x1005, 64, "work-groups as large as a GPU's"),
        (0x1023, 1024, "as much local memory as a GPU's"),
        (0x1017, 256, "the room for a kernel's parameters"),
    ],
)
def test_an_unfit_opencl_device_is_refused_and_never_chosen(on_opencl, question, answer, lack):
    assert "cannot open opencl:0" in on_opencl(0, answer, "--device=opencl", status=1).stderr
    refusal = on_opencl(question, answer, "--device=opencl", status=1).stderr
    assert refusal == f"error: opencl:0 cannot run this program: it lacks {lack}\n"
    assert on_opencl(question, answer).stdout == "([2], 2)\n"


def test_a_device_that_lacks_the_format_asked_for_is_refused(on_opencl):
    refusal = on_opencl(0, 0, "--device=opencl", code="spirv", status=1).stderr
    assert "it lacks SPIR-V 1.2, as GPUOPT_OPENCL_FORMAT asks" in refusal


@pytest.mark.cuda
def test_a_cubin_needs_no_compiler_in_the_driver(built, run):
    from gpuopt.runtime.devices import open_device

    program = built(QUOTIENTS, "--device=cuda", f"--arch={open_device('cuda').arch}")
    without_jit = {"CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
    assert run(program, "[2]", 4, env=without_jit).stdout == "([2], 2)\n"
    run(built(QUOTIENTS, "--device=cuda"), "[2]", 4, env=without_jit, status=1)
