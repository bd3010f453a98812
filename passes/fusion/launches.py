"""A kernel's launch, and what keeps it from being fused whatever its neighbours are."""

from typing import NamedTuple

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.accesses import is_private, memory_of, origin
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.rewriting import contains, defined_in, find, move_before

FUSED = "par.fused"
"""Marks a kernel that was made of several."""
UNFUSED = "par.unfused"
"""Marks one that is to stay as it is, as for when the host finds that fusing would be wrong."""

ACCESSES = (memref.LoadOp, memref.StoreOp, par.UpdateOp)
_VIEWS = (place.AcquireOp, place.WindowOp)
_BOOKKEEPING = (check.ThatOp, scf.IfOp, scf.ForOp, scf.WhileOp, place.LengthOp)
_IN_ITEMS = (*ACCESSES, memref.AllocaOp, place.AcquireOp)


class Launch(NamedTuple):
    op: Operation
    """The task around the kernel, or else the kernel itself."""
    kernel: par.GroupsOp | par.ForOp

    @property
    def is_task(self) -> bool:
        return self.op is not self.kernel

    @property
    def ranges(self) -> list[par.Range]:
        return self.op.ranges if isinstance(self.op, par.TaskOp) else []

    @property
    def accesses(self) -> list[Operation]:
        return accesses_of_buffers(nested_ops(self.kernel))


def launch_of(op: Operation) -> Launch | None:
    """Work-groups, or a task that holds those or one parallel loop. It must not be placed yet."""
    inside = direct_ops(op.body) if isinstance(op, par.TaskOp) else [op]
    match [inner for inner in inside if isinstance(inner, par.Placed)]:
        case [par.GroupsOp() | par.ForOp() as kernel] if kernel.space is None:
            is_kernel = isinstance(kernel, par.GroupsOp) or kernel is not op
            if is_kernel and not {FUSED, UNFUSED} & kernel.attributes.keys():
                return Launch(op, kernel)
    return None


def keep_apart(kernel: par.Placed) -> None:
    kernel.attributes[UNFUSED] = UnitAttr()


def fused_kernels(module: ModuleOp) -> dict[Operation, list[par.Placed]]:
    """Those of each function that has any, unless they are placed."""
    found: dict[Operation, list[par.Placed]] = {}
    for function in module.ops:
        for kernel in find(function, par.Placed):
            if FUSED in kernel.attributes and kernel.space is None:
                found.setdefault(function, []).append(kernel)
    return found


def acquire_of(access: Operation) -> place.AcquireOp | None:
    source = origin(memory_of(access)).owner
    return source if isinstance(source, place.AcquireOp) else None


def buffer_of(access: Operation) -> SSAValue:
    acquire = acquire_of(access)
    assert acquire is not None
    return acquire.buffer


def accesses_of_buffers(ops: list[Operation]) -> list[Operation]:
    return [op for op in ops if isinstance(op, ACCESSES) and acquire_of(op)]


def writes(access: Operation) -> bool:
    return not isinstance(access, memref.LoadOp)


def only_computes(op: Operation) -> bool:
    """Whether its one possible effect is a fault. The ops inside it do not count."""
    kind: type[Operation] = type(op)
    return is_functional(kind) or is_terminator(kind) or isinstance(op, _BOOKKEEPING)


def hoist_preparations(launch: Launch) -> None:
    """Move before its task what that computes ahead of the kernel, such as the grid."""
    for op in direct_ops(*launch.op.regions) if launch.is_task else ():
        if isinstance(op, _VIEWS):
            continue
        operands = (v for inner in op.walk() for v in inner.operands if not defined_in(v, op))
        if not all(map(only_computes, op.walk())):
            break
        if not any(defined_in(value, launch.op) for value in operands):
            move_before(launch.op, op)


def obstacle_in(launch: Launch) -> str | None:
    """It completes a sentence that starts with the kernel."""
    ops = nested_ops(launch.kernel)
    if any(op.dialect_name() == "text" for op in nested_ops(launch.op)):
        return "prints"
    if contains(launch.kernel, par.LocalOp, *par.BARRIERS):
        return "has barriers or local memory"
    if contains(launch.kernel, func.CallOp):
        return "calls a function that is not inlined"
    if any(op.dialect_name() == "simt" or _signals(op) for op in ops):
        return "has items that may signal to each other"
    for op in ops:
        if not (only_computes(op) or isinstance(op, _IN_ITEMS)):
            return f"has a '{op.name}'"
    if not all(_is_plain(memory_of(op), launch) for op in ops if isinstance(op, ACCESSES)):
        return "uses memory that is not in a buffer of scalars"
    around = direct_ops(*launch.op.regions)[:-1] if launch.is_task else []
    if not all(op is launch.kernel or isinstance(op, _VIEWS) for op in around):
        return "shares its task with other work"
    return None


def _signals(op: Operation) -> bool:
    return isinstance(op, par.UpdateOp) and bool(op.old.uses)


def _is_plain(memory: SSAValue, launch: Launch) -> bool:
    source = origin(memory).owner
    if isinstance(source, place.AcquireOp):
        is_known = not defined_in(source.buffer, launch.op)
        return is_known and source.space is None and source.buffer.type != place.records
    is_row = isinstance(memory.type, MemRefType) and memory.type.get_num_dims() == 1
    is_own = is_row and is_private(memory) and defined_in(origin(memory), launch.kernel)
    return is_own or isinstance(source, place.TableOp)
