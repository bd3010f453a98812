"""The order in which passes run, once named pipelines are opened and further passes put in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.passes import ModulePass
from xdsl.utils.frontend import Frontend

from gpuopt.passes.named_pipeline import Pipeline
from gpuopt.registry import SpecError, find_passes, multiverse
from gpuopt.support.insertions import Insertion
from gpuopt.support.spelling import did_you_mean

_FIRST = "before", "optimize"
"""Where a front end puts the passes that take its IR to the shared dialects."""


class Step(NamedTuple):
    pass_: ModulePass
    label: str
    """The pass's name, with a number if it runs more than once, as in "simplify:2"."""
    begins: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()
    """The names and labels of what begins and ends here: the pass, and pipelines around it."""
    inserted: bool = False
    """Whether a user asked for it."""


@dataclass
class _Node:
    pass_: ModulePass
    inserted: bool = False
    children: list[_Node] = field(init=False)

    def __post_init__(self) -> None:
        inner = self.pass_.passes() if isinstance(self.pass_, Pipeline) else ()
        self.children = [_Node(pass_, self.inserted) for pass_ in inner]


def arrange(
    passes: Iterable[ModulePass],
    own: Sequence[Insertion] = (),
    given: Sequence[Insertion] = (),
    without: Container[str] = (),
) -> list[Step]:
    """The steps of `passes`, with a front end's `own` insertions and those that a user has `given`.

    A front end's go only into named pipelines, so that a plain list of passes runs as it stands.
    One whose place is in another device's pipeline is left out. So are the named pipelines' passes
    that are named in `without`, but not what is put next to them.
    """
    nodes: list[_Node] = []
    for node in map(_Node, passes):
        nodes += _insert([node], own, inserted=False) if node.children else [node]
    names = _names(nodes)
    for insertion in given:
        _require(insertion.anchor, [name for known in names.values() for name in known])
    nodes = _insert(nodes, given, inserted=True)
    for node in _walk(nodes):
        node.children = [n for n in node.children if n.inserted or n.pass_.name not in without]
    return _steps(nodes, _names(nodes))


def insertions_of(frontend: Frontend) -> Sequence[Insertion]:
    own: Sequence[Insertion] = getattr(frontend, "passes", ())
    if not isinstance(own, tuple | list) or not all(isinstance(i, Insertion) for i in own):
        example = "(after('fuse', 'my-pass'),)"
        raise SpecError(f"the passes of the language '{frontend.name}' should be like {example}")
    later = [each for each in own if (each.side, each.anchor) != _FIRST]
    places = _places() if later else []
    for insertion in (each for each in later if each.anchor not in places):
        place = f"the language '{frontend.name}' puts a pass {insertion.side} '{insertion.anchor}'"
        hint = did_you_mean(insertion.anchor, places)
        raise SpecError(f"{place}, which no device's pipeline runs{hint}")
    return own


def first_and_later(own: Sequence[Insertion]) -> tuple[list[ModulePass], list[Insertion]]:
    """The passes that take a front end's IR to the shared dialects, and its other insertions."""
    first = [p for each in own if (each.side, each.anchor) == _FIRST for p in _resolve(each)]
    return first, [each for each in own if (each.side, each.anchor) != _FIRST]


def divide(
    insertions: Sequence[Insertion], passes: Iterable[ModulePass]
) -> tuple[list[Insertion], list[Insertion]]:
    """Those whose place is among `passes`, and the others."""
    names = {name for step in arrange(passes) for name in step.ends}
    inside = [each for each in insertions if each.anchor in names]
    return inside, [each for each in insertions if each.anchor not in names]


def require_runs(name: str, steps: Sequence[Step]) -> None:
    _require(name, [known for step in steps for known in step.ends])


def through(name: str, steps: Sequence[Step]) -> Sequence[Step]:
    """The steps up to the end of the first pass or named pipeline that is called `name`."""
    require_runs(name, steps)
    return steps[: next(count for count, step in enumerate(steps, 1) if name in step.ends)]


def _places() -> list[str]:
    """The names and labels in any device's pipeline."""
    pipelines = find_passes("lower-to-cpu,lower-to-cuda,lower-to-opencl")
    return [name for each in pipelines for step in arrange([each]) for name in step.ends]


def _require(name: str, known: Sequence[str]) -> None:
    if name in known:
        return
    if not known:
        raise SpecError(f"no pass '{name}' runs, nor any other; name a pipeline or a target")
    bare = list(dict.fromkeys(each.partition(":")[0] for each in known))
    if (stem := name.partition(":")[0]) in bare:
        runs = known.count(stem)
        hint = f": its runs are numbered from 1 to {runs}" if runs > 1 else f": '{stem}' runs once"
    else:
        hint = (stem not in multiverse().all_passes and did_you_mean(name, bare)) or (
            f"; these do: {', '.join(bare)}"
        )
    raise SpecError(f"no pass '{name}' runs on this program{hint}")


def _walk(nodes: Iterable[_Node]) -> Iterator[_Node]:
    for node in nodes:
        yield node
        yield from _walk(node.children)


def _names(nodes: Sequence[_Node]) -> dict[int, tuple[str, str]]:
    """For each node, by its `id`: the name of its pass, without and with the number of its run."""
    runs, names = Counter[str](), {}
    for node in _walk(nodes):
        runs[name := node.pass_.name] += 1
        names[id(node)] = name, f"{name}:{runs[name]}"
    return names


def _insert(nodes: list[_Node], insertions: Sequence[Insertion], inserted: bool) -> list[_Node]:
    names = _names(nodes)

    def beside(node: _Node, side: str) -> list[_Node]:
        here = (i for i in insertions if i.side == side and i.anchor in names[id(node)])
        return [_Node(pass_, inserted) for insertion in here for pass_ in _resolve(insertion)]

    def visit(level: list[_Node]) -> list[_Node]:
        for node in level:
            node.children = visit(node.children)
        return [new for n in level for new in (*beside(n, "before"), n, *beside(n, "after"))]

    return visit(nodes)


def _resolve(insertion: Insertion) -> Iterator[ModulePass]:
    for given in insertion.passes:
        if isinstance(given, str):
            yield from find_passes(given)
        elif not isinstance(given, ModulePass):
            hint = f"; write {given.__name__}()" if isinstance(given, type) else ""
            raise SpecError(f"expected a pass or its name, not {given!r}{hint}")
        elif not hasattr(given, "name"):
            raise SpecError(f"the pass {type(given).__name__} needs a name, as in name = 'my-pass'")
        else:
            yield given


def _steps(nodes: Sequence[_Node], names: dict[int, tuple[str, str]]) -> list[Step]:
    steps: list[Step] = []
    for node in nodes:
        name, numbered = own = names[id(node)]
        if isinstance(node.pass_, Pipeline):
            inner = _steps(node.children, names)
        else:
            repeats = (name, f"{name}:2") in names.values()
            inner = [Step(node.pass_, numbered if repeats else name, inserted=node.inserted)]
        if inner:
            inner[0] = inner[0]._replace(begins=own + inner[0].begins)
            inner[-1] = inner[-1]._replace(ends=inner[-1].ends + own)
        steps += inner
    return steps
