from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, is_scalar
from gpuopt.passes.analysis.accesses import ATOMICS, uses_of
from gpuopt.passes.analysis.loops import LOOPS, is_short
from gpuopt.passes.rewriting import enclosing, erase, find, outermost, replace_memref, users
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions
from gpuopt.support.graphs import is_cycle, strong_components

MOST_STACK_BYTES = 16 << 10
"""For each outermost loop. An OpenCL driver for CPUs puts a whole work-group's on one stack."""
_MOST_RECURSIVE_BYTES = 256
"""For the records in a frame that recursion repeats."""

_Records = place.NewOp | place.CopyOp


@dataclass(frozen=True)
class KeepOnStack(ModulePass):
    """Give the small arrays of fixed size that a loop makes a thread's own memory, not the heap.

    A parallel loop that needs no other memory can be a kernel. Small records with no handles, and
    copies of them, move too, in a loop or not, if each task that uses them is waited for in time.

        par.for %n { %t = place.alloc %c16  %m = place.acquire write %t ... }

    becomes

        par.for %n { %m = memref.alloca() : memref<16xi32> ... }
    """

    name = "keep-on-stack"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        functions = Functions(op)
        graph = functions.call_graph()
        for cycle in strong_components(graph):
            recursive = is_cycle(cycle, graph)
            for name in cycle:
                # The body of a parallel loop is no part of a frame that recursion would repeat.
                for loop in outermost(functions[name], *([par.Loop] if recursive else LOOPS)):
                    _move_to_stack(loop)
                room = _MOST_RECURSIVE_BYTES if recursive else MOST_STACK_BYTES
                _move_records_to_stack(_made_in(functions[name], in_threads=False), room)


def _bytes(buffer: SSAValue, length: SSAValue) -> int | None:
    count, element = constant_of(length), place.element_of(buffer)
    known = isinstance(count, int) and count >= 0 and is_scalar(element)
    return int(count or 0) * byte_width(element) if known else None


def _move_to_stack(loop: Operation) -> None:
    room = MOST_STACK_BYTES
    for alloc in find(loop, place.AllocOp):
        size = _bytes(alloc.result, alloc.length) or 0
        if is_fixed(alloc) and size <= room and _stays_here(alloc):
            room -= size
            b, length = Builder.before(alloc), int(constant_of(alloc.length) or 0)
            memory = _scratch(b, place.element_of(alloc.result), length, zeroed=bool(alloc.zeroed))
            for acquire in users(alloc.result):
                _replace_memref(acquire, memory)
            erase(alloc)
    _move_records_to_stack(_made_in(loop, in_threads=True), room)


def _made_in(root: Operation, *, in_threads: bool) -> list[_Records]:
    """Last first, so that the use of an original by a copy has become an acquire in time."""
    made = (op for op in reversed(nested_ops(root)) if isinstance(op, _Records))
    return [op for op in made if (enclosing(op, par.Loop) is not None) == in_threads]


def _record_bytes(op: object) -> int | None:
    """If they are known, and there are no handles among them."""
    while isinstance(op, place.CopyOp):
        op = op.buffer.owner
    if not isinstance(op, place.NewOp) or op.layout.handles:
        return None
    count = constant_of(op.count)
    return count * op.layout.size.data if isinstance(count, int) and count >= 0 else None


def _move_records_to_stack(candidates: Iterable[_Records], room: int) -> None:
    """A field is only ever used at one type, so each type can have memory of its own."""
    for op in candidates:
        acquires, size = users(op.result), _record_bytes(op)
        is_only_acquired = all(isinstance(user, place.AcquireOp) for user in acquires)
        if size is None or not (is_only_acquired and _stays_here(op)):
            continue
        types = sorted({place.element_of(acquire.results[0]) for acquire in acquires}, key=str)
        if size * len(types) <= room:
            room -= size * len(types)
            memories = {type_: _fields(op, type_, size // byte_width(type_)) for type_ in types}
            for acquire in acquires:
                _replace_memref(acquire, memories[place.element_of(acquire.results[0])])
            erase(op)


def _fields(op: _Records, type_: Attribute, length: int) -> SSAValue:
    b = Builder.before(op)
    memory = _scratch(b, type_, length, zeroed=isinstance(op, place.NewOp))
    if isinstance(op, place.CopyOp):
        original = b.emit(place.AcquireOp(op.buffer, place.Access.READ, element=type_))
        with b.for_(0, length) as i:
            b.memory(memory)[i] = b.memory(original.ssa)[i]
    return memory


def _scratch(b: Builder, element: Attribute, length: int, *, zeroed: bool) -> SSAValue:
    memory = b.scratch(element, max(length, 1))
    if zeroed and length == 1:
        memory[0] = 0
    elif zeroed:
        with b.for_(0, length) as i:
            memory[i] = 0
    return memory.ssa


def is_fixed(alloc: place.AllocOp) -> bool:
    """Whether it has a known size, and is only read and written."""
    known = _bytes(alloc.result, alloc.length) is not None and not alloc.mapped
    return known and all(isinstance(op, place.AcquireOp) for op in users(alloc.result))


def _stays_here(alloc: place.AllocOp | _Records) -> bool:
    """Whether only code that ends in time, and that cannot go to the device without it, uses it."""
    acquires = [op for op in users(alloc.result) if isinstance(op, place.AcquireOp)]
    accesses = [user for acquire in acquires for user in users(acquire.result)]
    if any(op.space is not None for op in acquires):
        return False
    # A device has no atomic operations on a thread's own memory.
    if any(isinstance(op, ATOMICS) or _may_outlive(op, alloc) for op in uses_of(alloc.result)):
        return False
    if enclosing(alloc, par.Loop) is not None:
        return True
    for user in accesses:
        loop = user if isinstance(user, par.Loop) else enclosing(user, par.Loop)
        while isinstance(loop, par.Loop):
            if isinstance(alloc, _Records) or wants_device(loop) or not is_short(loop):
                return False
            loop = enclosing(loop, par.Loop)
    return True


def _may_outlive(access: Operation, alloc: Operation) -> bool:
    """Whether a task may make the access when the block of `alloc` has ended."""
    conditions: set[SSAValue | None] = set()
    op = access
    while op.parent is not alloc.parent and (outer := op.parent_op()) is not None:
        if isinstance(op := outer, par.TaskOp):
            return True
        if isinstance(op, par.SpawnOp):
            conditions.add(op.condition)
        elif isinstance(op, par.SyncOp):
            conditions = set() if op.condition is None else conditions - {op.condition}
    return bool(conditions)


def _replace_memref(op: Operation, memory: SSAValue) -> None:
    replace_memref(op.results[0], memory)
    erase(op)
