"""From a lowered module to LLVM IR, object code, PTX, SPIR-V and OpenCL C."""

from gpuopt.support.registry import lazy_table

ALL_TARGETS = lazy_table(
    __name__,
    {
        "llvm-ir": "target:LLVMIR",
        "ptx": "target:PTX",
        "spirv": "target:SPIRV",
        "opencl-c": "target:OpenCLC",
    },
)
