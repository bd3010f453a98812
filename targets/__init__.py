"""From a lowered module to LLVM IR, object code, PTX, SPIR-V and OpenCL C.

The files, in reading order:

    target        what `gpu-opt -t` can write
    kernels       finding a module's kernels
    llvm_text     the `llvm` dialect as LLVM's text, with `line_tables` and `errors`
    llvm_modules  LLVM's parser and optimiser
    host          object code, for one of the `processors`
    ptx           PTX, with `ptx_text`; `cubins` assembles it
    spirv         SPIR-V
    opencl_c/     OpenCL C
    mlir          IR that `mlir-opt` reads
    executable    what the runtime loads
    standalone/   the C and C++ around compiled code
"""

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
