from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp, StringAttr, UnrankedMemRefType

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import enclosing, find, replace
from gpuopt.passes.symbols import Functions, callee_of
from gpuopt.passes.upstream.stage import ImportPass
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
        functions, sizes = Functions(module), dict[str, int]()
        graph, dependent, unranked = functions.call_graph(), set[str](), set[str]()
        for cycle in strong_components(graph):
            name, function = cycle[0], functions[cycle[0]]
            if is_cycle(cycle, graph) or function.is_declaration:
                continue
            ops, type_ = nested_ops(function), function.function_type
            sizes[name] = len(ops) + sum(
                sizes[callee] for callee in graph[name] if callee in dependent
            )
            types = (*type_.inputs, *type_.outputs)
            if any(isinstance(t, UnrankedMemRefType) for t in types):
                unranked.add(name)
            uses_memory = any(op.dialect_name() in ("memref", "gpu") for op in ops)
            uses_memory |= any(isinstance(t, (MemRefType, UnrankedMemRefType)) for t in types)
            if sizes[name] <= _MOST_OPS and (uses_memory or dependent.intersection(graph[name])):
                dependent.add(name)
        calls = find(module, func.CallOp)
        while calls:
            name = callee_of(call := calls.pop()) or ""
            if name in dependent and (name in unranked or enclosing(call, par.Placed)):
                calls += _inline(call, functions[name])
                if name in unranked or _asks_for_ids(functions[name]):
                    functions[name].sym_visibility = StringAttr("private")
        functions.remove_unused()


def _asks_for_ids(function: func.FuncOp) -> bool:
    """Then it is no entry point."""
    asking = (op for op in nested_ops(function) if op.dialect_name() == "gpu")
    return any(op.name != "gpu.printf" and not enclosing(op, par.GroupsOp) for op in asking)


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
