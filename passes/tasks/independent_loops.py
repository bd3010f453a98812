from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.footprints import Fields, Footprints
from gpuopt.passes.analysis.induction import Induction, counts_by_one
from gpuopt.passes.rewriting import defined_in, erase, find, remark
from gpuopt.passes.tasks.scopes import shares_records
from gpuopt.passes.tasks.spawns_to_loops import as_parallel
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class FindIndependentLoops(ModulePass):
    """Within a parallel loop, make a loop parallel too if each iteration has fields of its own.

    So a nest has the same iterations to share out, whichever of its loops spawned.

        par.for %m { scf.for %j = %zero to %n { place.store "i8 []" %image[%row + %j] = %x } }

    becomes

        par.for %m { par.for %n { ^bb0(%j): place.store "i8 []" %image[%row + %j] = %x } }
    """

    name = "find-independent-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not shares_records(op):
            return
        footprints = Footprints(Functions(op))
        pending = find(op, par.ForOp)
        for outer in pending:
            for loop in [inner for inner in outer.body.ops if isinstance(inner, scf.ForOp)]:
                if _is_independent(loop, outer, footprints):
                    remark(loop, "its iterations are independent, and join the parallel loop")
                    pending.append(as_parallel(Builder.before(loop), loop))
                    erase(loop)


def _is_independent(loop: scf.ForOp, outer: par.ForOp, footprints: Footprints) -> bool:
    """One over the records that an iteration of the outer loop has to itself is left alone."""
    if loop.res or not counts_by_one(loop):
        return False
    own = {new.result for new in find(loop, place.NewOp)}
    fields = [field for field in find(loop, place.Field) if field.buffer not in own]
    stores = [field for field in fields if isinstance(field, place.StoreOp)]
    rest, induction = footprints.of(loop, without=set(fields)), Induction(loop)
    if not (stores and rest.only_reads) or rest.does:
        return False
    for store in stores:
        stored, slope = Fields.of(store), induction.slope(store.index)
        if not (isinstance(slope, int) and slope) or defined_in(store.buffer, outer):
            return False
        # At one index, it does not matter whether two handles are to the same buffer.
        elsewhere = (Fields.of(field) for field in fields if field.index is not store.index)
        if stored.overlap((*elsewhere, *rest.loads)):
            return False
    return True
