"""Ordering declarations that may come in any order."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def dependency_order(
    nodes: Iterable[Node], needs: Callable[[Node], Iterable[Node]]
) -> list[list[Node]]:
    """The strongly connected components, each after those that it needs and otherwise in order.

    This is Gabow's path-based algorithm, with a stack of its own, since a path can be as long as
    the program.
    """
    components: list[list[Node]] = []
    unfinished: list[Node] = []
    places: dict[
        Node, int | None
    ] = {}  # Where a node is in `unfinished`, or None once it has left.
    starts: list[int] = []  # Where in `unfinished` each component on the current path starts.
    path: list[tuple[int, Iterator[Node]]] = [(-1, iter(nodes))]
    while path:
        place, successors = path[-1]
        for node in successors:
            if node not in places:
                places[node] = len(unfinished)
                starts.append(len(unfinished))
                path.append((len(unfinished), iter(needs(node))))
                unfinished.append(node)
                break
            while (earlier := places[node]) is not None and starts[-1] > earlier:
                starts.pop()
        else:
            path.pop()
            if starts and starts[-1] == place:
                components.append(unfinished[starts.pop() :])
                places.update(dict.fromkeys(components[-1]))
                del unfinished[place:]
    return components
