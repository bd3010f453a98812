"""Which `ref` parameters are only read through, so that a caller's array need not be writable."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from gpuopt.frontends.polycute import core
from gpuopt.frontends.polycute.core import Variable
from gpuopt.frontends.polycute.types import BOOL, Ref
from gpuopt.support.graphs import depth_first


def only_read(program: core.Program) -> set[Variable]:
    """Those that are never named but to read their target, to test them, or to pass them so on."""
    refs = {p for f in program.functions for p in f.parameters if isinstance(p.type, Ref)}
    other_uses: Counter[Variable | None] = Counter()
    passed_from: dict[Variable, list[Variable]] = defaultdict(list)
    for function in program.functions:
        if function.body is None or refs.isdisjoint(function.parameters):
            continue
        for node in core.walk(function.body):
            if isinstance(node, core.Named):
                other_uses[node.variable] += 1
            other_uses.subtract(map(_variable_of, _only_looked_at(node)))
            if isinstance(node, core.Call) and isinstance(node.callee, core.Function):
                for parameter, given in zip(node.callee.parameters, node.arguments, strict=False):
                    if parameter in refs and (variable := _variable_of(given)):
                        other_uses[variable] -= 1
                        passed_from[parameter].append(variable)
    return refs - set(depth_first(passed_from, (ref for ref in refs if other_uses[ref]))[0])


def _only_looked_at(node: core.Node) -> Iterator[core.Expression]:
    match node:
        case core.Read(_, _, place) | core.Primitive(_, _, "length", [core.Place() as place]):
            if isinstance(root := core.path_of(place)[0], core.Target):
                yield root.handle
        case core.Convert() if node.type == BOOL:
            yield node.operand
        case core.Chain():
            yield from (node.first, *(step.right for step in node.steps))


def _variable_of(node: core.Expression) -> Variable | None:
    place = node.place if isinstance(node, core.Read) else None
    return place.variable if isinstance(place, core.Named) else None
