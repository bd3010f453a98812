"""The functions of a module, by name, and who calls whom."""

import re
from collections import Counter
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, Region

from gpuopt.dialects.entries import is_public
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import erase
from gpuopt.support.graphs import depth_first


def callee_of(op: Operation) -> str | None:
    """The function that a call or a closure names."""
    callee = op.properties.get("callee")
    return callee.root_reference.data if isinstance(callee, SymbolRefAttr) else None


def references(root: Operation | Region) -> list[str]:
    """The functions that `root` names, once for each mention."""
    return [name for op in nested_ops(root) if (name := callee_of(op)) is not None]


class Functions(dict[str, func.FuncOp]):
    """xDSL looks a symbol up in linear time, which this table avoids."""

    def __init__(self, module: ModuleOp):
        super().__init__((f.sym_name.data, f) for f in module.ops if isinstance(f, func.FuncOp))
        self.module = module
        symbols = (op.get_attr_or_prop("sym_name") for op in module.ops)
        self._taken = {name.data for name in symbols if isinstance(name, StringAttr)}
        self._suffixes: Counter[str] = Counter()

    def fresh_name(self, hint: str) -> str:
        """An unused name that resembles `hint`."""
        name = stem = re.sub(r"_\d+$", "", hint)
        while name in self._taken:
            self._suffixes[stem] += 1
            name = f"{stem}_{self._suffixes[stem]}"
        self._taken.add(name)
        return name

    def add(
        self, name: str, body: Region, results: Sequence[Attribute], origin: Operation
    ) -> func.FuncOp:
        """Append a private function, located at `origin`. Its name must be fresh."""
        function = func.FuncOp(name, (body.block.arg_types, results), body, "private")
        function.location = origin.location
        self.module.body.block.add_op(function)
        self[name] = function
        return function

    def public(self) -> list[str]:
        return [name for name, function in self.items() if is_public(function)]

    def call_graph(self) -> dict[str, list[str]]:
        return {name: [n for n in references(f) if n in self] for name, f in self.items()}

    def remove_unused(self) -> None:
        used = set(depth_first(self.call_graph(), self.public())[0])
        for name in [name for name in self if name not in used]:
            erase(self.pop(name))
