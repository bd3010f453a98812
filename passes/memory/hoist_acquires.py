from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.place import Access, BufferType
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.aliases import may_alias
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.memory.moves import Moves
from gpuopt.passes.memory.parts import grow_around, grow_over, is_fixed_in, may_grow, neighbourhood
from gpuopt.passes.rewriting import defined_in, enclosing, erase, find, move_before
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.symbols import Functions

_TASKS = (par.SpawnOp, par.TaskOp)
_HOST = place.SpaceAttr(place.Space.HOST)


@dataclass(frozen=True)
class HoistAcquires(ModulePass):
    """Acquire a buffer once before a loop, unless the loop could make that copy stale or move it.

    An acquire never leaves a task, which keeps a buffer alive, but not a `memref`. One of a part on
    the host grows to what all iterations need: a range if it moves in even steps, else the whole
    buffer. In straight code, it shares an earlier one of the same part.

        par.for %n { %a = place.acquire read %xs in host  %b = place.acquire read %xs in host ... }
        scf.for %i = %c5 to %c9 { %c = place.acquire read %ys[%i, %c1] in host ... }

    becomes

        %a = place.acquire read %xs in host
        par.for %n { ... }
        %c = place.acquire read %ys[%c5, %c4] in host
        scf.for %i = %c5 to %c9 { ... }
    """

    name = "hoist-acquires"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        hoister = _Hoister(op)
        for function in Functions(op).values():
            acquires = find(function, place.AcquireOp)
            has_parts = any(acquire.part for acquire in acquires)
            for acquire in acquires:
                hoister.hoist(acquire)
            if has_parts and place.COUNTED not in op.attributes and len(function.body.blocks) == 1:
                simplify(function)
                for block in {a.parent for a in acquires if a.part and a.parent is not None}:
                    _share_parts(block)
        for acquire in find(op, place.AcquireOp):
            if not acquire.result.uses:
                erase(acquire)


class _Hoister:
    def __init__(self, module: ModuleOp):
        self.module, self.moves = module, Moves(Functions(module))
        self.hoisted: dict[Hashable, place.AcquireOp] = {}
        self.disturbed = cache(_disturbed_in)

    def hoist(self, acquire: place.AcquireOp) -> None:
        near = neighbourhood(acquire)
        target, loop = None, enclosing(acquire, *LOOPS, *_TASKS)
        while loop is not None and not self._must_stay(acquire, loop):
            grow_over(acquire, loop)
            target, loop = loop, enclosing(loop, *LOOPS, *_TASKS)
        if target is None:
            return
        part = near if acquire.part else None
        key = target, acquire.buffer, acquire.space, acquire.kind, acquire.result.type, part
        first = self.hoisted.setdefault(key, acquire)
        if first is acquire or acquire.part:
            move_before(target, first)
        if first is not acquire:
            grow_around(first, acquire)
            _absorb(first, acquire)

    def _must_stay(self, acquire: place.AcquireOp, loop: Operation) -> bool:
        if isinstance(loop, _TASKS) or defined_in(acquire.buffer, loop):
            return True
        if not (may_grow(acquire) or is_fixed_in(acquire, loop)):
            return True
        if acquire.buffer.type == place.records:
            return place.COUNTED in self.module.attributes or self.moves.disturb(acquire, loop)
        hazards = self.disturbed(loop, acquire.space, acquire.access.data)
        return any(may_alias(buffer, acquire.buffer, loop) for buffer in hazards)


def _absorb(first: place.AcquireOp, later: place.AcquireOp) -> None:
    if first.access != later.access:
        first.access = place.AccessAttr(Access.READWRITE)
    later.result.replace_all_uses_with(first.result)


def _share_parts(block: Block) -> None:
    good: dict[Hashable, place.AcquireOp] = {}
    for op in block.ops:
        if isinstance(op, place.AcquireOp) and op.part and may_grow(op):
            if (first := good.setdefault(tuple(op.operands), op)) is not op:
                _absorb(first, op)
        elif good and any(_spoils(inner, _HOST, Access.READWRITE) for inner in op.walk()):
            good.clear()


def _disturbed_in(loop: Operation, space: Attribute | None, access: Access) -> set[SSAValue]:
    # The iterations of a parallel loop are independent, and its callees stay on its side.
    harmless = (func.CallOp,) if isinstance(loop, par.Placed) else ()
    ops = (op for op in nested_ops(loop) if not isinstance(op, harmless))
    return {buffer for op in ops for buffer in _spoils(op, space, access)}


def _spoils(op: Operation, space: Attribute | None, access: Access) -> list[SSAValue]:
    """The buffers of which `op` may spoil such a copy."""
    match op:
        case par.TaskOp():
            return [r.buffer for r in op.ranges if r.writes or access is not Access.READ]
        case place.AcquireOp():
            spoils = op.space != space and not (op.access.data is access is Access.READ)
        case place.PeekOp() | place.CollectOp():
            spoils = access is not Access.READ
        case _:
            spoils = isinstance(op, (func.CallOp, place.ResizeOp, place.ReleaseOp))
    return [v for v in op.operands if isinstance(v.type, BufferType)] if spoils else []
