"""The ops that all ranks go through together, and the ways in which values pass among them."""

from collections import defaultdict
from collections.abc import Iterator

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from gpuopt.dialects import fa
from gpuopt.dialects.regions import direct_ops
from gpuopt.passes.analysis.channels import Channel, channels
from gpuopt.passes.rewriting import contains, terminator
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import is_cycle, strong_components

ARRAY_LOOPS = (fa.Traversal, fa.ForAllOp)
CONTROL = (scf.IfOp, scf.ForOp, scf.WhileOp)


def steps_in(root: Operation) -> Iterator[Operation]:
    """Each comes before those inside it. The body of any other op is one rank's own affair."""
    for op in direct_ops(*root.regions):
        yield op
        if isinstance(op, CONTROL):
            yield from steps_in(op)


class Steps:
    """Those of the entry points, and of a copy of each function with traversals that they call.

    A recursive function is no part of them. It tends to divide its arrays until they are tiny, and
    a collective for each of those would cost far more than the work.
    """

    def __init__(self, functions: Functions):
        self.entries = [functions[name] for name in functions.public()]
        self.calls: dict[func.FuncOp, list[func.CallOp]] = defaultdict(list)
        self.recursive: set[str] = set()
        self.ops: list[Operation] = []
        self._functions, self._copies = functions, dict[str, func.FuncOp]()
        self._worth_sharing = self._survey()
        for entry in self.entries:
            self._follow(entry)

    def channels(self) -> list[Channel]:
        found = [channel for op in self.ops if isinstance(op, CONTROL) for channel in channels(op)]
        selections = (op for op in self.ops if isinstance(op, arith.SelectOp))
        found += (Channel([(op, 1), (op, 2)], [op.result]) for op in selections)
        for callee, calls in self.calls.items():
            end = terminator(callee.body)
            found += (Channel([(call, arg.index) for call in calls], [arg]) for arg in callee.args)
            for k in range(len(end.operands)):
                found.append(Channel([(end, k)], [call.results[k] for call in calls]))
        return found

    def is_shared_call(self, op: Operation) -> bool:
        return (
            isinstance(op, func.CallOp) and self._functions.get(callee_of(op) or "") in self.calls
        )

    def _survey(self) -> set[str]:
        graph, found = self._functions.call_graph(), set[str]()
        for cycle in strong_components(graph):
            function = self._functions[name := cycle[0]]
            if is_cycle(cycle, graph):
                self.recursive.update(cycle)
            elif len(function.body.blocks) == 1 and (
                contains(function, *ARRAY_LOOPS) or found.intersection(graph[name])
            ):
                found.add(name)
        return found

    def _follow(self, function: func.FuncOp) -> None:
        steps = list(steps_in(function))
        self.ops += steps
        for op in steps:
            if isinstance(op, func.CallOp) and (name := callee_of(op)) in self._worth_sharing:
                copy = self._copy_of(name)
                op.callee = SymbolRefAttr(copy.sym_name)
                self.calls[copy].append(op)

    def _copy_of(self, name: str) -> func.FuncOp:
        """The original stays for the calls that one rank makes by itself."""
        if name not in self._copies:
            old, fresh = self._functions[name], self._functions.fresh_name(name)
            copy = self._functions.add(fresh, old.body.clone(), old.function_type.outputs.data, old)
            copy.attributes.update(old.attributes)
            self._copies[name] = copy
            self._follow(copy)
        return self._copies[name]
