from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import gpu, memref
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx
from gpuopt.dialects.kernels import threads_of
from gpuopt.dialects.place import WORKGROUP_SPACE
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i32
from gpuopt.passes.analysis.accesses import bytes_of
from gpuopt.passes.gpu.batch_accesses import BATCHED
from gpuopt.passes.rewriting import find

_RESIDENT_THREADS = {128: 1024, 224: 768}
"""By the most bytes of arrays that a thread holds. They leave it 64 and 80 registers."""
_MOST_OPS = 1000
"""A larger kernel may need more registers than that."""


@dataclass(frozen=True)
class BudgetRegisters(ModulePass):
    """Tell the assembler how many work-groups of a kernel with batched loops must be resident.

    Left alone, it either saves registers by making a batch's loads one at a time, or takes so many
    that too few warps run.

        gpu.func @map(...) { scf.for ... {gpu.batched} }

    becomes

        gpu.func @map(...) attributes {llvmx.resident = 4} { scf.for ... {gpu.batched} }
    """

    name = "budget-registers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in find(op, gpu.FuncOp):
            ops = nested_ops(kernel)
            if len(ops) > _MOST_OPS or not any(BATCHED in inner.attributes for inner in ops):
                continue
            arrays = find(kernel, memref.AllocaOp)
            held = sum(bytes_of(a) for a in arrays if a.memref.type.memory_space != WORKGROUP_SPACE)
            if fitting := [n for most, n in _RESIDENT_THREADS.items() if held <= most]:
                groups = max(max(fitting) // threads_of(kernel), 1)
                kernel.attributes[llvmx.RESIDENT] = IntegerAttr(groups, i32)
