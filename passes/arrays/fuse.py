from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import fa
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.analysis.footprints import Footprints
from gpuopt.passes.arrays.fences import Fences
from gpuopt.passes.arrays.fuse_choices import fuse_choices
from gpuopt.passes.arrays.fuse_filters import fuse_filter
from gpuopt.passes.arrays.fuse_producers import fuse_producer
from gpuopt.passes.arrays.fuse_reductions import fuse_reductions
from gpuopt.passes.arrays.traversals import ToTraversals
from gpuopt.passes.rewriting import contains, find
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class Fuse(ModulePass):
    """Merge producers and filters into their consumer, and reductions of equal length into one.

    Work is repeated only where it costs less than the memory traffic that it saves. Nothing
    moves past output or an update, or from the device to the host. It starts with `to-traversals`.

        %ys = fa.filter %xs { even }
        %zs = fa.map %ys { square }
        %s = fa.reduce associative %zs init(%zero) { add }

    becomes

        %s = fa.generate_reduce associative %n init(%zero) {
        ^bb0(%i):
          %x = fa.extract %xs[%i]
          fa.yield_if %even, %square
        } combine { add }
    """

    name = "fuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ToTraversals().apply(ctx, op)
        functions = Functions(op)
        footprints = Footprints(functions)
        for function in functions.values():
            fuse_function(function, footprints)


def fuse_function(function: func.FuncOp, footprints: Footprints) -> None:
    changed = contains(function, fa.Traversal)
    while changed:
        simplify(function)
        fences = Fences(function, footprints)
        # Going backwards, each body moves once: straight into the last consumer.
        producers = reversed(find(function, fa.GenerateOp))
        fused = [_fuse(p) for p in producers if p.parent is not None and fences.free(p)]
        changed = any(fused) or fuse_reductions(function, fences) or fuse_choices(function)


def _fuse(producer: fa.GenerateOp) -> bool:
    filters = keep_condition(producer.body) is not None
    return fuse_filter(producer) if filters else fuse_producer(producer)
