from dataclasses import dataclass
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.passes.rewriting import find
from gpuopt.passes.tasks.scopes import dissolve

_Lock: TypeAlias = tuple[str, SSAValue | None, SSAValue]

_KEEPS_LOCKS = (scf.IfOp, scf.ForOp, scf.WhileOp, par.AtomicOp, par.LockedOp, par.ReleaseOp)
"""A sync or a parallel loop lends them instead."""


@dataclass(frozen=True)
class PruneLocks(ModulePass):
    """Access without asking what a lock guards, if an `atomic` is sure to hold that lock by then.

    It comes late, since other passes learn from `locked` that an access is shared.

        par.atomic { par.take { par.want "n" %b[%i] }  par.locked "n" %b[%i] { ... } }

    becomes

        par.atomic { par.take { par.want "n" %b[%i] }  ... }
    """

    name = "prune-locks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for atomic in find(op, par.AtomicOp):
            _prune(atomic.body.block, frozenset())


def _lock_of(op: par.WantOp | par.LockedOp) -> _Lock:
    return op.kind.data, op.buffer, op.offset


def _prune(block: Block, held: frozenset[_Lock]) -> None:
    for op in list(block.ops):
        if isinstance(op, _KEEPS_LOCKS):
            for inner in (inner for region in op.regions for inner in region.blocks):
                _prune(inner, held)
        if isinstance(op, par.TakeOp):
            held |= {_lock_of(want) for want in op.body.ops if isinstance(want, par.WantOp)}
        elif isinstance(op, par.LockedOp):
            if (lock := _lock_of(op)) in held:
                dissolve(op)
            held |= {lock}
