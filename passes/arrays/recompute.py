from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, place
from gpuopt.dialects.terminators import keep_condition, yielded
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.footprints import Footprints
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.arrays.fences import Fences
from gpuopt.passes.arrays.fuse import fuse_function
from gpuopt.passes.arrays.fuse_producers import fuse_producer
from gpuopt.passes.rewriting import contains, enclosing, find
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions

_MOST_READERS = 4


@dataclass(frozen=True)
class RecomputeTemporaries(ModulePass):
    """Compute an array that a parallel loop makes for each element again in each of its readers.

    On a device that is cheaper than a trip through memory, even with an exponential or a division.
    The array's elements must need no loop, and each reader must go through them once.

        fa.generate %m { %es = fa.generate %n { exp }  sum of %es ...  %es[j] / sum ... }

    becomes

        fa.generate %m { sum of exp ...  exp / sum ... }
    """

    name = "recompute-temporaries"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        footprints, anywhere = Footprints(functions), place.EXPLICIT not in op.attributes
        for function in functions.values():
            inner = [p for p in find(function, fa.GenerateOp) if _is_temporary(p)]
            fences, fused = Fences(function, footprints), False
            for producer in reversed(inner):
                if (anywhere or wants_device(producer)) and fences.free(producer):
                    fused |= not is_heavy(producer.body) and fuse_producer(producer, _MOST_READERS)
            if fused:
                fuse_function(function, footprints)


def _is_temporary(producer: fa.GenerateOp) -> bool:
    return (
        enclosing(producer, fa.Traversal, fa.ForAllOp) is not None
        and keep_condition(producer.body) is None
        and all(is_scalar(value.type) for value in yielded(producer.body))
        and not contains(producer, fa.Traversal, fa.ForAllOp)
    )
