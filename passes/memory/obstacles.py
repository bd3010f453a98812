"""What keeps a parallel loop from being a kernel."""

from collections.abc import Collection

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par, place, rec, text
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import free_values, inputs_of, nested_ops
from gpuopt.passes.analysis.needs import lacking, parameter_bytes
from gpuopt.passes.memory.keep_on_stack import MOST_STACK_BYTES, is_fixed
from gpuopt.passes.rewriting import CONSTANTS, defined_in, enclosing, find, terminator
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.passes.utils.updates import kind_of, needs_no_atomic
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.graphs import depth_first

_SKELETON_BYTES = 96
_HEAP = (
    place.AllocOp,
    place.ConstantOp,
    place.OwnOp,
    place.ResizeOp,
    place.LengthOp,
    place.PeekOp,
    place.NewOp,
    place.CopyOp,
    text.RenderOp,
)


class Obstacles:
    def __init__(self, functions: Functions, device: Capabilities):
        self.functions, self.device = functions, device
        callees_first, recursive = depth_first(functions.call_graph(), functions)
        self._in_calls = {name: f"it calls '{name}', which is recursive" for name in recursive}
        for name in callees_first:
            if name not in recursive and (obstacle := self._in_callee(name)):
                self._in_calls[name] = obstacle

    def in_loop(self, loop: par.Placed, apart_from: Collection[Operation] = ()) -> str | None:
        if not all(isinstance(value.owner, place.AcquireOp) for value in memrefs_of(loop)):
            return "it uses memory that is not in a buffer"
        if _most_parameter_bytes(loop) > self.device.parameter_bytes:
            return "it uses more values than a kernel on this device can be given"
        may_signal = isinstance(loop, par.GroupsOp)  # Their atomics are the device's own.
        return self._inside(loop, apart_from) or (None if may_signal else _needs_order(loop))

    def _in_callee(self, name: str) -> str | None:
        function = self.functions[name]
        if function.is_declaration:
            return f"it calls '{name}', which is external"
        if any(isinstance(arg.type, (place.BufferType, MemRefType)) for arg in function.args):
            too_large = f"it passes an array to '{name}', which is too large to inline"
            return _of_the_host(nested_ops(function)) or too_large
        if find(function, par.SpawnOp):
            return f"it calls '{name}', which spawns"
        return self._inside(function)

    def _inside(self, root: Operation, apart_from: Collection[Operation] = ()) -> str | None:
        ops = [op for op in nested_ops(root) if op not in apart_from]
        if found := _of_the_host(ops):
            return found
        for op in ops:
            if isinstance(op, func.CallOp) and (found := self._in_calls.get(callee_of(op) or "")):
                return found
        for op in ops:
            if isinstance(op, place.AllocOp) and is_fixed(op):
                return f"its arrays need more than the {MOST_STACK_BYTES >> 10} KiB of a thread"
            if isinstance(op, _HEAP):
                return "it makes a temporary array for each element"
            if rec.box in op.operand_types or rec.box in op.result_types:
                return "it uses a value that lives on the heap"
            if isinstance(op, place.AcquireOp):
                if defined_in(op.buffer, root):
                    return "it chooses among arrays for each element"
            elif place.records in op.operand_types:
                return "it follows a reference, or finds an array, for each element"
        atomic = (op for op in ops if not needs_no_atomic(op, root))
        return next(filter(None, (lacking(op, self.device) for op in (root, *atomic))), None)


def _of_the_host(ops: list[Operation]) -> str | None:
    for op in ops:
        if isinstance(op, (text.WriteOp, text.ShowOp, text.FlushOp, text.BeginOp)):
            return "it prints"
        if isinstance(op, (text.OpenOp, text.ReadOp)):
            return "it reads a file"
        if isinstance(op, (par.LockedOp, par.AtomicOp)):
            return "it takes a lock"
        if isinstance(op, par.TaskOp):
            return "it makes a task"
        if op.dialect_name() == "ffi":
            return "it calls C, or uses a pointer"
    return None


def _needs_order(loop: par.Placed) -> str | None:
    """A kernel's threads cannot wait for each other, and their updates order no other access."""
    updates = find(loop, par.UpdateOp)
    found = [op for op in updates if op.old.uses and not needs_no_atomic(op, loop)]
    loaded = {kind_of(op.memref) for op in find(loop, memref.LoadOp)}
    stored = {kind_of(op.memref) for op in find(loop, memref.StoreOp)}
    waits = any((inner := enclosing(op, scf.WhileOp)) and loop.is_ancestor(inner) for op in found)
    if waits or (found and loaded & stored - {None}):
        return "its iterations may signal to each other"
    return None


def _most_parameter_bytes(loop: par.Placed) -> int:
    """A skeleton adds parameters of its own, and perhaps an array for each value of the body."""
    used = dict.fromkeys(inputs_of(loop))
    passed = [value for value in used if not isinstance(value.owner, CONSTANTS)]
    return parameter_bytes(passed) + 16 * len(terminator(loop.body).operands) + _SKELETON_BYTES


def memrefs_of(loop: par.Placed) -> list[SSAValue]:
    used = dict.fromkeys(inputs_of(loop))
    memories = (value for value in used if isinstance(value.type, MemRefType))
    return [memory for memory in memories if not isinstance(memory.owner, place.TableOp)]


def sink_windows(loop: par.Placed) -> None:
    """Give the loop its own copies of windows, so that it captures only whole arrays."""
    block = loop.body.block
    while outer := [v.owner for v in free_values(loop.body) if isinstance(v.owner, place.WindowOp)]:
        copies: dict[SSAValue, SSAValue] = {}
        for window in outer:
            copy = Builder(InsertPoint.at_start(block)).insert(window.clone())
            copies[window.result] = copy.result
        for op in nested_ops(loop)[len(outer) :]:
            op.operands = [copies.get(operand, operand) for operand in op.operands]
