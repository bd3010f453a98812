from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from gpuopt.dialects import place
from gpuopt.passes.memory.filling import Filling, touches
from gpuopt.passes.rewriting import find, remark


@dataclass(frozen=True)
class SkipZeroing(ModulePass):
    """Do not clear new records that a loop overwrites whole before anything else uses them.

    On a device, clearing a short buffer takes as long as the kernel that fills it.

        %v = place.new %n of #place.layout<4>
        par.for %n { ^bb0(%i): ...  memref.store %x, %elements_of_v[%i] }

    becomes

        %v = place.new unset %n of #place.layout<4>
        ...
    """

    name = "skip-zeroing"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for new in find(op, place.NewOp):
            if new.unset is None and _is_filled_first(new):
                new.unset = UnitAttr()
                remark(new, "not cleared, since a loop overwrites all of it")


def _is_filled_first(new: place.NewOp) -> bool:
    assert new.parent is not None
    by_place = defaultdict(list)
    for op in touches(new):
        by_place[new.parent.find_ancestor_op_in_block(op)].append(op)
    first = new.next_op
    while first is not None and first not in by_place:
        first = first.next_op
    filling = Filling.by(by_place[first][0]) if len(by_place[first]) == 1 else None
    return filling is not None and filling.loop is first
