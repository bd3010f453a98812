from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx
from gpuopt.dialects.kernels import name_of
from gpuopt.dialects.regions import are_equivalent
from gpuopt.passes.rewriting import erase, find


@dataclass(frozen=True)
class ShareKernels(ModulePass):
    """Keep one of the equal kernels that come of inlining a function in several places.

        gpu.launch_func @kernels::@map ...
        gpu.launch_func @kernels::@map_1 ...

    becomes

        gpu.launch_func @kernels::@map ...
        gpu.launch_func @kernels::@map ...
    """

    name = "share-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        twins: dict[SymbolRefAttr, SymbolRefAttr] = {}
        for module in op.ops:
            if isinstance(module, gpu.ModuleOp) and llvmx.ARCH not in module.attributes:
                for copy, first in _erase_copies(module).items():
                    home = name_of(module)
                    twins[SymbolRefAttr(home, [copy])] = SymbolRefAttr(home, [first])
        for launch in find(op, gpu.LaunchFuncOp) if twins else ():
            launch.kernel = twins.get(launch.kernel, launch.kernel)


def _erase_copies(module: gpu.ModuleOp) -> dict[str, str]:
    """Gives the name of the kernel that stands for each one that is gone."""
    kept: dict[Hashable, list[gpu.FuncOp]] = defaultdict(list)
    gone = {}
    for kernel in [op for op in module.body.ops if isinstance(op, gpu.FuncOp)]:
        settings = {**kernel.properties, **kernel.attributes, "sym_name": kernel.location}
        alike = kept[frozenset(settings.items())]
        if first := next((k for k in alike if are_equivalent(k.body, kernel.body)), None):
            gone[name_of(kernel)] = name_of(first)
            erase(kernel)
        else:
            alike.append(kernel)
    return gone
