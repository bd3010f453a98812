from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp
from xdsl.ir import SSAValue

from gpuopt.dialects.types import i1, index
from gpuopt.passes.rewriting import erase, find, users
from gpuopt.passes.upstream.stage import ImportPass
from gpuopt.passes.utils.symbols import callee_of

_HELPER = "dealloc_helper"
_PARAMETERS = [MemRefType(element, [DYNAMIC_INDEX]) for element in (index, index, i1, i1, i1)]
"""The addresses to free and to keep, the conditions, and its two lists of answers."""


@dataclass(frozen=True)
class ImportDeallocation(ImportPass):
    """Drop the search among addresses with which MLIR's `--buffer-deallocation-pipeline` frees.

    Its answers stay false: free nothing, and own nothing. That is always safe, since memory is
    freed after its last use anyway, and what is not owned is cloned where it must be.

        memref.store %address, %list[%c0]
        func.call @dealloc_helper(%list, %kept, %conditions, %frees, %owns)

    becomes nothing.
    """

    name = "import-deallocation"

    def convert(self, module: ModuleOp) -> None:
        for call in find(module, func.CallOp):
            if callee_of(call) != _HELPER or list(call.operand_types) != _PARAMETERS:
                continue
            lists = list(map(_before_cast, call.operands))
            if all(isinstance(each.owner, memref.AllocOp) for each in lists):
                erase(call)
                for user in {*users(lists[0]), *users(lists[1])}:
                    if isinstance(user, memref.StoreOp):
                        erase(user)


def _before_cast(memory: SSAValue) -> SSAValue:
    return memory.owner.source if isinstance(memory.owner, memref.CastOp) else memory
