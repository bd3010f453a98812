"""Following a handle to records through its uses, and through the functions that it is given to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from xdsl.dialects import func
from xdsl.ir import BlockArgument, Operation, SSAValue, Use

from gpuopt.dialects import par, place
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.aliases import is_fresh, passes_on
from gpuopt.passes.analysis.footprints import Does, Footprints
from gpuopt.passes.rewriting import find
from gpuopt.passes.tasks.scopes import may_come_during, open_spawn, task_around
from gpuopt.passes.utils.symbols import Functions, callee_of

_READERS = (place.LoadOp, place.CountOp, place.CopyOp)


def deep_uses(handle: SSAValue) -> Iterator[Use]:
    """Those of the handle, and of the handles that are loaded through it."""
    for use in handle.uses:
        yield use
        if isinstance(load := use.operation, place.LoadOp) and load.result.type == place.records:
            yield from deep_uses(load.result)


def is_unshared(handle: SSAValue, last: Operation) -> bool:
    """Whether nothing else refers to its buffer, or to one within it, at its last use."""
    return is_fresh(handle) and not any(
        passes_on(use)
        or _stores_shared(use.operation)
        or isinstance(use.operation, par.WantOp)
        or open_spawn(use.operation, handle, at=last)
        for use in deep_uses(handle)
    )


def _stores_shared(op: Operation) -> bool:
    if not (isinstance(op, place.StoreOp) and op.field_type == place.records):
        return False
    return not (
        isinstance(op.value.owner, place.NullOp) or (is_fresh(op.value) and op.value.has_one_use())
    )


class Handles:
    def __init__(self, functions: Functions, footprints: Footprints):
        self.functions, self.footprints = functions, footprints
        self._order = {op: number for number, op in enumerate(nested_ops(functions.module))}
        self._calls: dict[Operation, list[func.CallOp]] = defaultdict(list)
        for call in find(functions.module, func.CallOp):
            self._calls[functions[callee_of(call) or ""]].append(call)

    def only_reads(self, handle: SSAValue, *, promptly: bool = False) -> bool:
        """Here and in callees. If `promptly`, not by a task that outlasts the handle's scope."""
        pending = [handle]
        for value in pending:
            for use in deep_uses(value):
                if promptly and open_spawn(use.operation, value) is not None:
                    return False
                if (parameter := self._receiver(use)) is not None:
                    pending += [parameter] * (parameter not in pending)
                elif not isinstance(use.operation, _READERS):
                    return False
        return True

    def _receiver(self, use: Use) -> SSAValue | None:
        if not isinstance(use.operation, func.CallOp):
            return None
        callee = self.functions[callee_of(use.operation) or ""]
        return None if callee.is_declaration else callee.args[use.index]

    def is_frozen(self, handle: SSAValue, during: Sequence[Operation]) -> bool:
        """Whether all who could change the records are in sight, and none does during the ops.

        For a parameter, that goes for the argument of each call. Callers from outside change none.
        """
        pending, seen = [(handle, during)], set()
        for value, ops in pending:
            function = value.owner.parent_op() if isinstance(value, BlockArgument) else None
            if not (is_fresh(value) or isinstance(function, func.FuncOp)):
                return False
            if not self._is_unchanged(value, ops):
                return False
            if isinstance(value, BlockArgument) and function is not None and value not in seen:
                seen.add(value)
                pending += [(call.operands[value.index], [call]) for call in self._calls[function]]
        return True

    def _is_unchanged(self, handle: SSAValue, ops: Sequence[Operation]) -> bool:
        for use in deep_uses(handle):
            op = use.operation
            if isinstance(op, place.StoreOp) and use.index == 0 and is_fresh(handle):
                if _stores_shared(op) or any(open_spawn(op, handle, at=other) for other in ops):
                    return False
                if any(self._may_overlap(op, other, handle) for other in ops):
                    return False
            elif (parameter := self._receiver(use)) is not None:
                if not self.only_reads(parameter):
                    return False
            elif not isinstance(op, _READERS):
                return False
        return True

    def _may_overlap(self, store: Operation, op: Operation, handle: SSAValue) -> bool:
        """Whether the store may come while `op`, or a task of it, runs."""
        start = task_around(op, handle) or op
        if Does.SPAWN in self.footprints.of(start).does:
            return may_come_during(store, start, handle, self._order)
        return start.is_ancestor(store)
