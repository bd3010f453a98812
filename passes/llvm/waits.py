"""Waiting for the tasks with dependences, of which there usually are none."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.types import i1, i8, i32, i64
from gpuopt.passes.llvm.lowering import Function
from gpuopt.passes.llvm.task_traits import Traits
from gpuopt.passes.rewriting import enclosing

_PENDING_AT = 32
"""As in `gpuopt.h`."""
_ALL = 2**63 - 1


def await_tasks(f: Function, op: Operation, part: Sequence[SSAValue] = (), *, writes: bool) -> None:
    """Those that conflict with an access to this part of the op's buffer, or else to all of it."""
    tasks = f.lowering.tasks
    if not tasks or ((task := enclosing(op, par.TaskOp)) and Traits.LEAF in tasks[task][1]):
        return
    is_free = f.compare("eq", f.load(f.address(f.context, i8, _PENDING_AT), i64), 0)
    with f.unless(f.intrinsic("expect", i1, is_free, f.constant(1, i1))) as onward:
        bounds = part or (f.constant(0), f.constant(_ALL))
        arguments = f.context, f[op.operands[0]], *bounds, f.constant(writes, i32)
        f.require_success(*f.call("gpuopt_await", i32, *arguments))
        f.jump(onward)
