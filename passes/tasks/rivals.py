"""What other tasks may be doing while an op runs."""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.ir import Operation

from gpuopt.dialects import par, place
from gpuopt.dialects.regions import direct_ops
from gpuopt.passes.footprints import Does, Footprints
from gpuopt.passes.rewriting import find
from gpuopt.passes.symbols import Functions, references
from gpuopt.passes.tasks.scopes import around
from gpuopt.support.graphs import depth_first


class Rivals:
    """All that lies within one parallel loop, or one `sync` with tasks, may run at once."""

    def __init__(self, functions: Functions, footprints: Footprints):
        self._module, graph = functions.module, functions.call_graph()
        self._stores: dict[Operation, set[str]] = defaultdict(set)
        self._stores_unnamed: set[Operation] = set()
        entries = map(functions.__getitem__, functions.public())
        for root in (*entries, *find(self._module, par.SyncOp), *find(self._module, par.Loop)):
            spawns = (Does.SPAWN in footprints.of(op).does for op in direct_ops(*root.regions))
            if isinstance(root, par.Loop) or any(spawns):
                parts = [root, *map(functions.__getitem__, depth_first(graph, references(root))[0])]
                kinds = {kind for part in parts for kind in _stored_kinds(part)}
                for part in parts:
                    self._stores[part] |= kinds
                if footprints.of(root).does & (Does.WRITE_RAW | Does.FREE):
                    self._stores_unnamed.update(parts)

    def may_store(self, kinds: Iterable[str], during: Operation) -> bool:
        homes = [during, *around(during, self._module)]
        stored = {kind for home in homes for kind in self._stores.get(home, ())}
        return not (stored.isdisjoint(kinds) and self._stores_unnamed.isdisjoint(homes))


def _stored_kinds(root: Operation) -> set[str]:
    """Unlike a footprint's, these count records that are made inside: tasks may share those too."""
    updated = {update.kind.data for update in find(root, par.UpdateOp) if update.kind}
    return updated | {store.kind.data for store in find(root, place.StoreOp)}
