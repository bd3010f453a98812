"""What the runtime is told about each task with dependences, to decide where it runs."""

from collections.abc import Callable, Iterator
from enum import IntFlag
from functools import cache

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from gpuopt.dialects import par, text
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.loops import LOOPS, OPEN_ENDED
from gpuopt.passes.rewriting import contains, find
from gpuopt.passes.utils.symbols import Functions, callee_of


class Traits(IntFlag):
    """Of `enum gpuopt_task_traits`."""

    BRIEF = 1
    LAUNCHES = 2
    PRINTS = 4
    LEAF = 8


def task_traits(module: ModuleOp) -> dict[Operation, tuple[int, Traits]]:
    """Each task's number, and its traits."""
    functions, own, every = Functions(module), cache(_outside_tasks), cache(nested_ops)

    def traits(task: par.TaskOp) -> Traits:
        found = Traits(0) if contains(task, *LOOPS, *OPEN_ENDED) else Traits.BRIEF
        if any(isinstance(op, gpu.LaunchFuncOp) for op in _reached(task, own, functions)):
            found |= Traits.LAUNCHES
        kinds = {type(op) for op in _reached(task, every, functions)}
        if any(kind.dialect_name() == text.Text.name for kind in kinds):
            found |= Traits.PRINTS
        if par.TaskOp not in kinds:
            found |= Traits.LEAF
        return found

    return {task: (number, traits(task)) for number, task in enumerate(find(module, par.TaskOp))}


def _outside_tasks(root: Operation) -> list[Operation]:
    ops = (op for op in direct_ops(*root.regions) if not isinstance(op, par.TaskOp))
    return [inner for op in ops for inner in (op, *_outside_tasks(op))]


def _reached(
    task: Operation, ops_of: Callable[[Operation], list[Operation]], functions: Functions
) -> Iterator[Operation]:
    """Its ops, and those of the functions that they call."""
    pending, seen = [task], set()
    while pending:
        for op in ops_of(pending.pop()):
            yield op
            if (name := callee_of(op) or "") in functions and name not in seen:
                seen.add(name)
                pending.append(functions[name])
