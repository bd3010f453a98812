"""Directed graphs, given as each node's successors. Nothing here recurses."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def depth_first(
    graph: Mapping[Node, Iterable[Node]], roots: Iterable[Node], seen: set[Node] | None = None
) -> tuple[list[Node], set[Node]]:
    """The nodes that `roots` reach, in post-order, and a set of them that cuts every cycle.

    Nodes in `seen` are left out, and the others are added to it.
    """
    seen = set() if seen is None else seen
    order: list[Node] = []
    open_nodes: set[Node] = set()
    cuts: set[Node] = set()
    path: list[Node] = []
    pending = [iter(roots)]
    while pending:
        for node in pending[-1]:
            if node in open_nodes:
                cuts.add(node)
            elif node not in seen:
                seen.add(node)
                open_nodes.add(node)
                path.append(node)
                pending.append(iter(graph[node]))
                break
        else:
            pending.pop()
            if path:
                order.append(path.pop())
                open_nodes.remove(order[-1])
    return order, cuts


def strong_components(graph: Mapping[Node, Iterable[Node]]) -> list[list[Node]]:
    """The strongly connected components, each after those that it reaches (Kosaraju)."""
    predecessors: dict[Node, list[Node]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            predecessors[successor].append(node)
    rank = {node: number for number, node in enumerate(graph)}
    seen: set[Node] = set()
    finished, _ = depth_first(graph, graph)
    found = (depth_first(predecessors, [node], seen)[0] for node in reversed(finished))
    return [sorted(nodes, key=rank.__getitem__) for nodes in found if nodes][::-1]


def is_cycle(component: Sequence[Node], graph: Mapping[Node, Iterable[Node]]) -> bool:
    """Whether the nodes of a strong component reach themselves. A lone one need not."""
    return len(component) > 1 or component[0] in graph[component[0]]
