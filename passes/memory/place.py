from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place, rec
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.regions import free_values, nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.loops import LOOPS, is_short
from gpuopt.passes.memory.keep_on_stack import MOST_STACK_BYTES, is_fixed
from gpuopt.passes.needs import lacking, parameter_bytes
from gpuopt.passes.rewriting import (
    CONSTANTS,
    contains,
    defined_in,
    enclosing,
    erase,
    find,
    remark,
    replace,
    substitute,
    terminator,
    users,
)
from gpuopt.passes.sides import wants_device
from gpuopt.passes.symbols import Functions, callee_of, references
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.graphs import depth_first

_SKELETON_BYTES = 96
_HEAP = (place.AllocOp, place.ConstantOp, place.OwnOp, place.ResizeOp, place.LengthOp, place.PeekOp)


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
    parameter_bytes: int = 4096
    doubles: bool = True
    atomics64: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        device = Capabilities(
            parameter_bytes=self.parameter_bytes, doubles=self.doubles, atomics64=self.atomics64
        )
        chooser = _Chooser(functions, device) if self.offload else None
        for name, function in functions.items():
            for loop in find(function, par.Loop):
                if enclosing(loop, par.Loop) is not None:
                    loop.space = None
                elif loop.space is None:
                    space = chooser.choose(loop, name) if chooser else Space.HOST
                    loop.space = place.SpaceAttr(space)
                    if space is Space.DEVICE:
                        _acquire_on_device(loop)
            for acquire in find(function, place.AcquireOp):
                if acquire.space is None:
                    _acquire_on_host(acquire, peek=self.offload)


class _Chooser:
    def __init__(self, functions: Functions, device: Capabilities):
        self.functions, self.device = functions, device
        graph = functions.call_graph()
        callees_first, recursive = depth_first(graph, functions)
        self.obstacles = {name: f"it calls '{name}', which is recursive" for name in recursive}
        for name in callees_first:
            if name not in recursive and (obstacle := self._obstacle_in_callee(name)):
                self.obstacles[name] = obstacle
        in_loops = [n for loop in find(functions.module, par.Loop) for n in references(loop)]
        self.inside_loops = set(depth_first(graph, in_loops)[0])

    def choose(self, loop: par.Loop, function: str) -> Space:
        if function in self.inside_loops or not (wants_device(loop) or self._is_worth_it(loop)):
            return Space.HOST
        if (obstacle := self._obstacle_in_loop(loop)) is not None:
            remark(loop, f"runs on the CPU: {obstacle}")
            return Space.HOST
        remark(loop, "offloaded to the device")
        return Space.DEVICE

    def _is_worth_it(self, loop: par.Loop) -> bool:
        """A short loop is not, unless it reads what the host might have to fetch."""
        if place.EXPLICIT in self.functions.module.attributes:
            return False
        return not is_short(loop) or contains(loop, memref.LoadOp)

    def _obstacle_in_callee(self, name: str) -> str | None:
        function = self.functions[name]
        if function.is_declaration:
            return f"it calls '{name}', which is external"
        if any(isinstance(arg.type, (place.BufferType, MemRefType)) for arg in function.args):
            return f"it passes an array to '{name}', which is too large to inline"
        return self._obstacle(function)

    def _obstacle_in_loop(self, loop: par.Loop) -> str | None:
        if not all(isinstance(value.owner, place.AcquireOp) for value in _memrefs(loop)):
            return "it uses memory that is not in a buffer"
        if _most_parameter_bytes(loop) > self.device.parameter_bytes:
            return "it uses more values than a kernel on this device can be given"
        return self._obstacle(loop)

    def _obstacle(self, root: Operation) -> str | None:
        ops = nested_ops(root)
        for op in ops:
            if isinstance(op, func.CallOp) and (found := self.obstacles.get(callee_of(op) or "")):
                return found
        for op in ops:
            if isinstance(op, place.AllocOp) and is_fixed(op):
                return f"its arrays need more than the {MOST_STACK_BYTES >> 10} KiB of a thread"
            if isinstance(op, _HEAP):
                return "it makes a temporary array for each element"
            if rec.box in op.operand_types or rec.box in op.result_types:
                return "it uses a value that lives on the heap"
            if isinstance(op, place.AcquireOp) and defined_in(op.buffer, root):
                return "it chooses among arrays for each element"
        return next(filter(None, (lacking(op, self.device) for op in (root, *ops))), None)


def _most_parameter_bytes(loop: par.Loop) -> int:
    """A skeleton adds parameters of its own, and perhaps an array for each value of the body."""
    used = dict.fromkeys([*loop.operands, *free_values(*loop.regions)])
    passed = [value for value in used if not isinstance(value.owner, CONSTANTS)]
    return parameter_bytes(passed) + 16 * len(terminator(loop.body).operands) + _SKELETON_BYTES


def _memrefs(loop: par.Loop) -> list[SSAValue]:
    used = dict.fromkeys([*loop.operands, *free_values(*loop.regions)])
    return [value for value in used if isinstance(value.type, MemRefType)]


def _acquire_on_device(loop: par.Loop) -> None:
    b, moved = Builder.before(loop), {}
    for value in _memrefs(loop):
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
        case [memref.LoadOp() as load] if peek and enclosing(load, *LOOPS) is None:
            if acquire.access.data is Access.READ and is_scalar(load.res.type):
                b = Builder.before(load)
                buffer, position = b.values([acquire.buffer, load.indices[0]])
                replace(load, [b.peek(buffer, position, load.res.type).ssa])
                erase(acquire)
