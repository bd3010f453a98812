from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.place import Access
from gpuopt.passes.analysis.accesses import buffer_behind, is_own_element
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.fusion.fillers import others_follow, reads_own_elements
from gpuopt.passes.rewriting import (
    contains,
    defined_in,
    erase,
    find,
    move_before,
    remark,
    replace_memref,
    users,
)


@dataclass(frozen=True)
class ReuseBuffers(ModulePass):
    """Let a map overwrite a temporary array of which it is the last reader.

    If the map fills a row of a larger result, the temporary is made in that row in the first place.

        %ys = place.alloc %n  ...  %zs = place.alloc %n
        par.for %n { %y = memref.load %ys[%i]  ...  memref.store %z, %zs[%i] }

    becomes

        %ys = place.alloc %n  ...
        par.for %n { %y = memref.load %ys[%i]  ...  memref.store %z, %ys[%i] }
    """

    name = "reuse-buffers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        for loop in find(op, par.ForOp):
            # A loop that may fault stores in bulk only to a buffer that is all its own.
            if loop.space is None and _waits(loop) and not can_fault(loop.body):
                for store in [op for op in loop.body.ops if isinstance(op, memref.StoreOp)]:
                    if is_own_element(store, loop) and len(users(store.memref)) == 1:
                        _reuse_for(loop, store)


def _waits(loop: Operation) -> bool:
    """Whether all of its work is done when it ends."""
    return not contains(loop, par.SpawnOp, par.TaskOp)


def _is_over_by_then(access: Operation, top: Operation) -> bool:
    """Whether it is done when `top` ends, which is the access or an op around it."""
    is_lone_load = isinstance(access, memref.LoadOp) and isinstance(top, (memref.LoadOp, scf.IfOp))
    return (is_lone_load or isinstance(top, par.Loop)) and _waits(top)


def _reuse_for(loop: par.ForOp, store: memref.StoreOp) -> None:
    read = dict.fromkeys(buffer_behind(load.memref) for load in find(loop, memref.LoadOp))
    for buffer in filter(None, read):
        if _ends_at(buffer, loop, store) and (
            _overwrite(buffer, loop, store.memref) or _make_in_row(buffer, loop, store.memref)
        ):
            remark(loop, "overwrites a temporary array that it is the last to read")
            return


def _ends_at(buffer: SSAValue, loop: par.ForOp, store: memref.StoreOp) -> bool:
    """Whether it is a temporary like the output, no element of which is read after its store."""
    alloc, block = buffer.owner, loop.parent
    if not isinstance(alloc, place.AllocOp) or block is None or alloc.parent is not block:
        return False
    if alloc.length is not loop.length or place.element_of(buffer) != store.value.type:
        return False
    acquires = users(buffer)
    if not all(isinstance(op, place.AcquireOp) and not op.part for op in acquires):
        return False
    for access in (op for acquire in acquires for op in users(acquire.results[0])):
        top = block.find_ancestor_op_in_block(access)
        if top is loop:
            own = loop.body.block.find_ancestor_op_in_block(access)
            if own is None or not own.is_before_in_block(store):
                return False
        elif not (top and _is_over_by_then(access, top) and top.is_before_in_block(loop)):
            return False
    inside = [op for op in acquires if loop.is_ancestor(op)]
    used_inside = {op.memref.owner for op in find(loop, memref.LoadOp)}.intersection(acquires)
    return used_inside == set(inside) and reads_own_elements(loop, buffer)


def _overwrite(old: SSAValue, loop: par.ForOp, output: SSAValue) -> bool:
    acquire = output.owner
    if not isinstance(acquire, place.AcquireOp) or acquire.access.data is not Access.WRITE:
        return False
    alloc, block = acquire.buffer.owner, loop.parent
    if not (isinstance(alloc, place.AllocOp) and block and alloc.parent is acquire.parent is block):
        return False
    if alloc.length is not loop.length or not others_follow(acquire, loop):
        return False
    b = Builder.before(loop)
    both = b.acquire(b.value(old), Access.READWRITE).ssa
    for each in [acquire, *(op for op in users(old) if loop.is_ancestor(op))]:
        replace_memref(each.results[0], both)
        erase(each)
    alloc.result.replace_all_uses_with(old)
    erase(alloc)
    return True


def _make_in_row(old: SSAValue, loop: par.ForOp, output: SSAValue) -> bool:
    """The row must be of a new buffer, which the loop around this one touches in no other way."""
    window, alloc, outer = output.owner, old.owner, loop.parent_op()
    if not (isinstance(window, place.WindowOp) and isinstance(outer, par.ForOp)):
        return False
    whole, acquire = buffer_behind(window.source), window.source.owner
    assert isinstance(alloc, place.AllocOp)
    if whole is None or not isinstance(whole.owner, place.AllocOp) or alloc.zeroed:
        return False
    assert isinstance(acquire, place.AcquireOp)
    block = whole.owner.parent
    if block is None or defined_in(whole, outer) or users(window.source) != [window]:
        return False
    around = block.find_ancestor_op_in_block(outer)
    if around is None or not others_follow(acquire, around):
        return False
    if not _hoist(window, alloc):
        return False
    for each in users(old):
        replace_memref(each.results[0], output)
        erase(each)
    erase(alloc)
    return True


def _hoist(op: Operation, anchor: Operation) -> bool:
    """Try to have the op before the anchor, together with what it needs."""
    if op.parent is not anchor.parent or op.is_before_in_block(anchor):
        return True
    if op.regions or not (isinstance(op, place.AcquireOp) or is_speculatable(op)):
        return False
    if not all(_hoist(v.owner, anchor) for v in op.operands if isinstance(v.owner, Operation)):
        return False
    move_before(anchor, op)
    return True
