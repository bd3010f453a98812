from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.loops import LOOPS, is_short
from gpuopt.passes.memory.obstacles import Obstacles, memrefs_of, sink_windows
from gpuopt.passes.rewriting import (
    contains,
    defined_in,
    enclosing,
    erase,
    find,
    move_before,
    remark,
    replace,
    substitute,
    users,
)
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions, references
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.graphs import depth_first


@dataclass(frozen=True)
class Place(ModulePass):
    """Choose where each outermost parallel loop runs, and so where each buffer is acquired.

    With `offload`, a loop goes to the device unless it needs what only the host has: a heap, a
    call stack, or more than the other options allow. In a module marked `place.explicit` it must
    also have asked to. A lone read on the host then fetches just its element.

        %m = place.acquire write %ys
        par.for %n { %a = place.acquire read %xs ... }

    becomes

        %m = place.acquire write %ys in device
        par.for %n on device { %a = place.acquire read %xs in device ... }
    """

    name = "place"

    offload: bool = False
    """Whether there is a device to choose."""
    parameter_bytes: int = 4096
    """The room for one kernel's parameters."""
    doubles: bool = True
    """Whether the device has `f64`."""
    atomics64: bool = True
    """Whether the device has 64-bit atomics."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        device = Capabilities(
            parameter_bytes=self.parameter_bytes, doubles=self.doubles, atomics64=self.atomics64
        )
        chooser = Chooser(functions, device) if self.offload else None
        for name, function in functions.items():
            for loop in find(function, par.Placed):
                if enclosing(loop, par.Placed) is not None:
                    loop.space = None
                elif loop.space is None:
                    space = chooser.choose(loop, name) if chooser else Space.HOST
                    loop.space = place.SpaceAttr(space)
                    if space is Space.DEVICE:
                        _acquire_on_device(loop)
            for acquire in find(function, place.AcquireOp):
                if acquire.space is None:
                    _acquire_on_host(acquire, peek=self.offload)


class Chooser:
    def __init__(self, functions: Functions, device: Capabilities):
        self.module, self.obstacles = functions.module, Obstacles(functions, device)
        in_loops = [n for loop in find(functions.module, par.Placed) for n in references(loop)]
        self.inside_loops = set(depth_first(functions.call_graph(), in_loops)[0])

    def choose(self, loop: par.Placed, function: str) -> Space:
        if function in self.inside_loops:
            if place.ANYWHERE in loop.attributes:
                remark(loop, "runs on the CPU: its function is called from a parallel loop")
            return Space.HOST
        if not self.is_candidate(loop, function):
            return Space.HOST
        counts = find(loop, place.CountOp)
        move_before(loop, *(count for count in counts if not defined_in(count.buffer, loop)))
        sink_windows(loop)
        if (obstacle := self.obstacles.in_loop(loop)) is not None:
            remark(loop, f"runs on the CPU: {obstacle}")
            return Space.HOST
        remark(loop, "offloaded to the device")
        return Space.DEVICE

    def is_candidate(self, loop: par.Placed, function: str) -> bool:
        """Whether it goes to the device, unless something in it is in the way."""
        return function not in self.inside_loops and (wants_device(loop) or self._is_worth_it(loop))

    def _is_worth_it(self, loop: par.Placed) -> bool:
        """A short loop is not, unless it reads what the host might have to fetch."""
        if place.EXPLICIT in self.module.attributes:
            return False
        if place.ANYWHERE in loop.attributes or not isinstance(loop, par.Loop):
            return True
        return not is_short(loop) or contains(loop, memref.LoadOp)


def _acquire_on_device(loop: par.Placed) -> None:
    b, moved = Builder.before(loop), {}
    for value in memrefs_of(loop):
        old = value.owner
        assert isinstance(old, place.AcquireOp)
        new = b.insert(old.clone())
        new.space, moved[value] = place.SpaceAttr(Space.DEVICE), new.result
    loop.operands = [moved.get(operand, operand) for operand in loop.operands]
    substitute(loop, moved)
    for acquire in find(loop, place.AcquireOp):
        acquire.space = place.SpaceAttr(Space.DEVICE)


def _acquire_on_host(acquire: place.AcquireOp, *, peek: bool) -> None:
    acquire.space = place.SpaceAttr(Space.HOST)
    match users(acquire.result):
        case []:
            erase(acquire)
        case [memref.LoadOp() as load] if peek and not acquire.part and _is_lone(load):
            if acquire.access.data is Access.READ and is_scalar(load.res.type):
                b = Builder.before(load)
                buffer, position = b.values([acquire.buffer, load.indices[0]])
                replace(load, [b.peek(buffer, position, load.res.type).ssa])
                erase(acquire)


def _is_lone(load: memref.LoadOp) -> bool:
    """Whether it is made just once between kernels."""
    loop = enclosing(load, *LOOPS)
    return loop is None or any(inner.on_device for inner in find(loop, par.Placed))
