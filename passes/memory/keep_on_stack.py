from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width, is_scalar
from gpuopt.passes.loops import LOOPS, is_short
from gpuopt.passes.rewriting import enclosing, erase, find, outermost, users
from gpuopt.passes.sides import wants_device
from gpuopt.passes.symbols import Functions
from gpuopt.support.graphs import is_cycle, strong_components

MOST_STACK_BYTES = 16 << 10
"""For each outermost loop. An OpenCL driver for CPUs puts a whole work-group's on one stack."""


@dataclass(frozen=True)
class KeepOnStack(ModulePass):
    """Give the small arrays of fixed size that a loop makes a thread's own memory, not the heap.

    A parallel loop that needs no other memory can be a kernel.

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
            memory = b.scratch(place.element_of(alloc.result), max(length, 1))
            if alloc.zeroed:
                with b.for_(0, length) as i:
                    memory[i] = 0
            for acquire in users(alloc.result):
                _replace_memref(acquire, memory.ssa)
            erase(alloc)


def is_fixed(alloc: place.AllocOp) -> bool:
    """Whether it has a known size, and is only read and written."""
    known = _bytes(alloc.result, alloc.length) is not None and not alloc.mapped
    return known and all(isinstance(op, place.AcquireOp) for op in users(alloc.result))


def _stays_here(alloc: place.AllocOp) -> bool:
    """Whether no loop that might go to the device uses it."""
    acquires = [op for op in users(alloc.result) if isinstance(op, place.AcquireOp)]
    if any(op.space is not None for op in acquires):
        return False
    if enclosing(alloc, par.Loop) is not None:
        return True
    for user in (user for acquire in acquires for user in users(acquire.results[0])):
        loop = user if isinstance(user, par.Loop) else enclosing(user, par.Loop)
        while isinstance(loop, par.Loop):
            if wants_device(loop) or not is_short(loop):
                return False
            loop = enclosing(loop, par.Loop)
    return True


def _replace_memref(op: Operation, memory: SSAValue) -> None:
    """Windows take the type of their source, so they are made again."""
    for window in users(op.results[0]):
        if isinstance(window, place.WindowOp):
            new = Builder.before(window).insert(place.WindowOp(memory, window.offset))
            _replace_memref(window, new.result)
    op.results[0].replace_all_uses_with(memory)
    erase(op)
