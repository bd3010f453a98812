"""What other tasks may be doing while an op runs."""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.ir import Operation

from gpuopt.dialects import par, place
from gpuopt.dialects.entries import is_public
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.accesses import targets_of
from gpuopt.passes.analysis.footprints import Does, Fields, Footprints
from gpuopt.passes.tasks.scopes import around
from gpuopt.passes.utils.symbols import Functions, callee_of, references
from gpuopt.support.graphs import strong_components

THROUGH_ADDRESSES, BY_FREEING = "<address>", "<free>"
"""These stand for the kinds of the scalars that raw stores may change, and of what `free` does."""


class Rivals:
    """All that lies within one parallel loop, or one `sync` with tasks, may run at once."""

    def __init__(self, functions: Functions, footprints: Footprints):
        self._functions, self._footprints = functions, footprints
        graph = functions.call_graph()
        callees_first = strong_components(graph)
        self._stored_by: dict[str, set[str]] = {}
        for cycle in callees_first:
            kinds = {kind for name in cycle for kind in self._stored_in(functions[name])}
            self._stored_by.update(dict.fromkeys(cycle, kinds))

        self._stored_during: dict[Operation, set[str]] = defaultdict(set)
        for function in functions.values():
            for root in self._roots(function, is_entry=is_public(function)):
                kinds = self._stored_in(root)
                self._stored_during[root] |= kinds
                for callee in set(references(root)):
                    self._stored_during[functions[callee]] |= kinds
        for cycle in reversed(callees_first):
            kinds = {kind for name in cycle for kind in self._stored_during[functions[name]]}
            for callee in {callee for name in cycle for callee in graph[name]}:
                self._stored_during[functions[callee]] |= kinds

    def may_store(self, kinds: Iterable[str], during: Operation) -> bool:
        asked, homes = set(kinds), (during, *around(during, self._functions.module))
        if not self._footprints.pins:
            asked.discard(THROUGH_ADDRESSES)
        return not all(asked.isdisjoint(self._stored_during.get(home, ())) for home in homes)

    def exist_for(self, op: Operation) -> bool:
        """Whether any task that the op does not start itself may be running."""
        return any(self._stored_during.get(home) for home in around(op, self._functions.module))

    def _roots(self, op: Operation, *, is_entry: bool = False) -> list[Operation]:
        """The outermost ops within which tasks run. A call as a whole is a `sync`."""
        inside = direct_ops(*op.regions)
        if isinstance(op, par.Loop) or (
            (is_entry or isinstance(op, par.SyncOp))
            and any(Does.SPAWN in self._footprints.of(inner).does for inner in inside)
        ):
            return [op]
        return [root for inner in inside if inner.regions for root in self._roots(inner)]

    def _stored_in(self, root: Operation) -> set[str]:
        """Unlike a footprint, this counts records that are made inside: tasks may share those."""
        kinds: set[str] = set()
        for op in nested_ops(root):
            if targets_of(op) and not isinstance(op, func.CallOp):
                kinds.add(THROUGH_ADDRESSES)
            if isinstance(op, (place.StoreOp, par.UpdateOp)):
                kinds.add(Fields.of(op).kind)
            elif isinstance(op, place.FreeOp):
                kinds.add(BY_FREEING)
            elif callee := callee_of(op):
                kinds.update(self._stored_by.get(callee, ()))
        return kinds
