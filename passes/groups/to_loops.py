import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, llvmx, par, place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.locations import label_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, i64
from gpuopt.passes.analysis.accesses import bytes_of, origin, uses_of
from gpuopt.passes.cpu.chunks import chunks, share_of_threads, temporary
from gpuopt.passes.cpu.work import is_little, work_of_iteration
from gpuopt.passes.groups.item_loops import ItemLoops, linear
from gpuopt.passes.groups.stretches import Stretches
from gpuopt.passes.rewriting import erase, error, find, replace_memref, rewrite, splice, users
from gpuopt.passes.utils.extents import extents_of, points_in

STACK_BYTES = 64 << 10
"""The most that a group's arrays take of the stack, and likewise the private ones of an item."""
_ALIGNMENT = 8
_MOST_COLD_OPS = 400
"""A larger version that hardly ever runs is not worth the time that its lanes take to compile."""


@dataclass(frozen=True)
class GroupsToLoops(ModulePass):
    """Share work-groups among the host's threads, each as loops over its items between barriers.

    What is alike for all items runs once. Any other value that outlives a barrier is computed
    again if it is a position, and else saved in an array.

        par.groups(%n) of(%size) on host { ^bb0(%group, %item):
          %x = memref.load ...   par.barrier   memref.store %x ...
        }

    becomes

        par.chunks %count {
          %saved = ...
          scf.for %group ... {
            scf.for %item ... { %x = memref.load ...   memref.store %x, %saved[%item] }
            scf.for %item ... { %x = memref.load %saved[%item]   memref.store %x ... }
          }
        }
    """

    name = "groups-to-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, par.GroupsOp, _on_threads)


def _on_threads(b: Builder, groups: par.GroupsOp) -> Sequence[Value]:
    if groups.on_device:
        raise error(groups, "these groups were placed on a device, so they cannot run on threads")
    for user in (user for array in find(groups, par.LocalOp) for user in uses_of(array.result)):
        if isinstance(user, arith.SelectOp) or user.dialect_name() == "scf":
            raise error(user, f"on the CPU, work-group memory cannot pass through '{user.name}'")
    counts, sizes = extents_of(b, groups.counts), b.values(groups.sizes)
    total, items = points_in(b, counts), math.prod(sizes[1:], start=sizes[0])
    _spread_private_arrays(groups, items)
    for update in find(groups, par.UpdateOp):
        if isinstance(origin(update.memory).owner, (par.LocalOp, memref.AllocaOp)):
            update.attributes[llvmx.UNSHARED] = UnitAttr()
    arrays = _Arrays(b, items)
    with b.parallel_for(total) as number:
        ItemLoops(b, groups, arrays.promise).run(_coordinates(b, number, counts))
    loop = b.previous
    assert isinstance(loop, par.ForOp)
    if check.COLD in groups.attributes:
        _spare_compile_time(loop)
    size = _chunk_size(b, loop)
    with chunks(b, total, size, label_of(groups)) as (_, start, count), ExitStack() as stack:
        arrays.allocate(stack)
        with b.for_(start, start + count) as number:
            anchor = b.insert(par.YieldOp())
            splice(loop.body, [number.ssa], anchor)
            erase(anchor)
    erase(loop)
    return []


def _spare_compile_time(loop: Operation) -> None:
    is_large = len(nested_ops(loop)) > _MOST_COLD_OPS
    for row in (row for row in find(loop, scf.ForOp) if llvmx.ITEMS in row.attributes):
        row.attributes[check.COLD] = UnitAttr()
        if is_large:
            row.attributes[llvmx.LANES] = IntegerAttr(1, i64)


def _coordinates(b: Builder, number: Value, counts: Sequence[Value]) -> list[Value]:
    if all(count.constant == 1 for count in counts[1:]):
        return [number, *[b.index(0)] * len(counts[1:])]
    count = b.max(counts[0], 1)  # The work is estimated even if there are no groups.
    return [number % count, *_coordinates(b, number // count, counts[1:])]


def _chunk_size(b: Builder, loop: par.ForOp) -> Value:
    length, each = b.value(loop.length), work_of_iteration(b, loop)
    (size,) = b.if_else(
        is_little(b, length, each),
        lambda: [b.max(length, 1)],
        lambda: [share_of_threads(b, length, each)],
    )
    return size


class _Arrays:
    """Those of a group. They are used before there is a chunk to allocate them in."""

    def __init__(self, b: Builder, items: Value):
        self.b, self.items, self.promised = b, items, Block()
        self.lengths: list[Value] = []

    def promise(self, length: SSAValue | None, element: Attribute) -> Memory:
        self.lengths.append(self.items if length is None else self.b.value(length))
        type_ = MemRefType(element, [DYNAMIC_INDEX])
        return self.b.memory(self.promised.insert_arg(type_, len(self.promised.args)))

    def allocate(self, stack: ExitStack) -> None:
        b, room = self.b, STACK_BYTES
        for promised, length in zip(self.promised.args, self.lengths, strict=True):
            element, count = place.element_of(promised), length.constant
            if isinstance(count, int) and 0 <= (size := count * byte_width(element)) <= room:
                array, room = b.scratch(element, max(count, 1)), room - size
            else:
                known = length if count is None else b.index(count)
                array = stack.enter_context(temporary(b, known, element))
            replace_memref(promised, array.ssa)


def _spread_private_arrays(groups: par.GroupsOp, items: Value) -> None:
    """Make one local array of the items' copies of each that outlives a stretch or is large."""
    if not (arrays := find(groups, memref.AllocaOp)):
        return
    stretches, room = Stretches(groups), STACK_BYTES
    for array in (array for array in arrays if array.parent in stretches.of_block):
        if stretches.is_kept(array) or bytes_of(array) > room:
            _spread(array, groups, items)
        else:
            room -= bytes_of(array)


def _spread(array: memref.AllocaOp, groups: par.GroupsOp, items: Value) -> None:
    """Neighbouring items have their elements side by side, unless windows need them in a row."""
    b, element = Builder.before(array), place.element_of(array.memref)
    grain = max(_ALIGNMENT // byte_width(element), 1)
    length = -(-array.memref.type.element_count() // grain) * grain
    with b.at(InsertPoint.before(groups)):
        total = b.value(items.ssa) * length
    copies = Builder(InsertPoint.at_start(groups.body.block), array.location).local(element, total)
    item = linear(b.values(groups.item_ids), b.values(groups.sizes))
    accesses: list[Operation] = users(array.memref)
    if all(isinstance(op, (memref.LoadOp, memref.StoreOp)) for op in accesses):
        for access in accesses:
            near = Builder.before(access)
            position = near.value(access.operands[-1]) * near.value(items.ssa) + item
            access.operands = [*access.operands[:-2], copies.ssa, position.ssa]
            access.attributes.pop(llvmx.NARROW, None)
    else:
        replace_memref(
            array.memref, b.insert(place.WindowOp(copies.ssa, (item * length).ssa)).result
        )
    erase(array)
