import pytest

import gpuopt
from gpuopt import driver, registry
from gpuopt.targets.mlir import MLIRTarget


@pytest.fixture(params=["cpu", "opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(params=["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def accelerator(request):
    return request.param


@pytest.fixture(scope="session")
def cuda_kernels():
    """Gives a program's CUDA kernels, warps and all, to the interpreter."""

    def build(text, language="hywar"):
        ctx, frontend = registry.new_context(), registry.find_frontend(language)
        module = driver.parse(ctx, frontend, text.encode(), "test")
        for pass_ in driver.expand(registry.find_passes("lower-to-cuda")):
            if pass_.name == "gpu-to-nvvm":
                break
            pass_.apply(ctx, module)
            module.verify()
        return gpuopt.compile(driver.render(ctx, MLIRTarget(), module), "mlir", device="interp")

    return build


@pytest.fixture(scope="session")
def said():
    """Whether a remark of the program holds these words."""
    return lambda program, words: any(words in remark.message for remark in program.remarks)
