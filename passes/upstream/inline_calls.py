from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp, StringAttr, UnrankedMemRefType

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import enclosing, find, replace
from gpuopt.passes.upstream.stage import ImportPass
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import is_cycle, strong_components

_MOST_OPS = 20_000


@dataclass(frozen=True)
class InlineMemRefCalls(ImportPass):
    """Inline the calls that must see their caller: a kernel cannot pass memory to a function.

    Those are the calls, in a parallel op, of functions that use memory or a work-item's ids, and
    all calls that pass an unranked `memref`. Recursion stays.

        par.for %n { ^bb0(%i): func.call @clear(%a, %i) }

    becomes

        par.for %n { ^bb0(%i): memref.store %zero, %a[%i] }
    """

    name = "inline-memref-calls"

    def convert(self, module: ModuleOp) -> None:
        functions, needs = Functions(module), dict[str, _Needs]()
        graph = functions.call_graph()
        for cycle in strong_components(graph):
            if not (is_cycle(cycle, graph) or functions[cycle[0]].is_declaration):
                found = _needs_of(functions[cycle[0]], needs)
                needs.update({cycle[0]: found} if found and found.size <= _MOST_OPS else {})
        calls = find(module, func.CallOp)
        while calls:
            name = callee_of(call := calls.pop()) or ""
            if name in needs and (needs[name].ranks or enclosing(call, par.Placed)):
                calls += _inline(call, functions[name])
                if needs[name].ranks or needs[name].ids:  # Then it is no entry point.
                    functions[name].sym_visibility = StringAttr("private")
        functions.remove_unused()


class _Needs(NamedTuple):
    """What a function needs to see of its caller, besides memory."""

    ranks: bool
    ids: bool
    size: int


def _needs_of(function: func.FuncOp, others: Mapping[str, _Needs]) -> _Needs | None:
    ops, type_ = nested_ops(function), function.function_type
    types = {type(t) for t in (*type_.inputs, *type_.outputs)}
    callees = {op: others[name] for op in ops if (name := callee_of(op) or "") in others}
    dialects = {op.dialect_name() for op in ops}
    if not (callees or dialects & {"memref", "gpu"} or types & {MemRefType, UnrankedMemRefType}):
        return None
    asking = [op for op in ops if op.dialect_name() == "gpu" and op.name != "gpu.printf"]
    asking += (call for call, callee in callees.items() if callee.ids)
    ids = any(enclosing(op, par.GroupsOp) is None for op in asking)
    size = len(ops) + sum(callee.size for callee in callees.values())
    return _Needs(UnrankedMemRefType in types, ids, size)


def _inline(call: func.CallOp, callee: func.FuncOp) -> list[func.CallOp]:
    """Gives the calls in the copy."""
    b, before, calls = Builder.before(call), call.prev_op, []
    results = b.inline(callee.body, *b.values(call.arguments))
    copied = call.prev_op
    while copied is not None and copied is not before:
        calls += [op for op in copied.walk() if isinstance(op, func.CallOp)]
        copied = copied.prev_op
    replace(call, unwrap(results))
    return calls
