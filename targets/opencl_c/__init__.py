"""Legalised kernels as OpenCL C 1.2 that a person can read.

`syntax` spells types and literals, `arithmetic` the scalar ops, `scope` decides which values get a
variable, `memory` prints accesses, and `statements` control flow.
"""

from xdsl.dialects import gpu

from gpuopt.dialects.kernels import device_functions, name_of
from gpuopt.targets.line_tables import Traced
from gpuopt.targets.opencl_c.statements import FunctionPrinter

_HEAD = """\
// Every integer is declared unsigned, so that it wraps. A cast shows where its sign matters.
// The read after each barrier keeps drivers from taking the next branch to be uniform.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

typedef struct {
    uint site, padding;
    ulong details[2];
} fault_record;

// Keeps the first fault for the host.
void record_fault(global fault_record *fault, uint site, ulong first, ulong second) {
    if (atomic_cmpxchg(&fault->site, 0u, site) == 0) {
        fault->details[0] = first;
        fault->details[1] = second;
    }
}
"""


def print_kernels(module: gpu.ModuleOp | None) -> str:
    printers = _printers(module)
    texts = [printer.text() for printer in printers]
    declarations = {f"{text}\n": None for printer in printers for text in printer.file_scope}
    return "\n".join([_HEAD, *declarations, *texts])


def trace_kernels(module: gpu.ModuleOp | None) -> Traced:
    traced: Traced = []
    for printer in _printers(module):
        lines = printer.text().removesuffix("\n").split("\n")
        head = [()] * (len(lines) - len(printer.origins) - 1)
        traced += zip(lines, [*head, *printer.origins, ()], strict=True)
    return traced


def _printers(module: gpu.ModuleOp | None) -> list[FunctionPrinter]:
    functions = device_functions(module) if module else []
    taken = {name_of(function) for function in functions}
    return [FunctionPrinter(function, taken) for function in functions]
