from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass

from gpuopt.dialects import entries
from gpuopt.passes.utils.symbols import Functions
from gpuopt.support.errors import CompileError


@dataclass(frozen=True)
class SelectEntry(ModulePass):
    """Keep one entry point, by default the module's own, and only what it needs.

    It carries out `--entry`.

        func.func @f() { ... }
        func.func @g() { func.call @f() ... }

    becomes, with `entry=g`,

        func.func private @f() { ... }
        func.func @g() { func.call @f() ... }
    """

    name = "select-entry"

    entry: str | None = None
    """The entry point's name."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        chosen = self.entry or entries.default_entry(op)
        if chosen not in entries.signatures(op):
            raise CompileError(f"there is no entry point called '{chosen}'")
        op.attributes[entries.DEFAULT_ENTRY] = StringAttr(chosen)
        for function in op.ops:
            signature = entries.declared_signature(function)
            if signature is None or signature.entry.data != chosen:
                function.attributes.pop(entries.SIGNATURE, None)
                if isinstance(function, func.FuncOp):
                    function.sym_visibility = StringAttr("private")
        Functions(op).remove_unused()
