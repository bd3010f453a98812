from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import entries
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import take_region
from gpuopt.passes.utils.symbols import Functions, callee_of


@dataclass(frozen=True)
class SealEntries(ModulePass):
    """Record each entry point's signature, and leave it no callers inside the module.

    Later passes may then give entry points and inner functions different calling conventions. A
    public function that no caller could use, such as one that takes a closure, becomes private.

        func.func @f(%n: i32) { func.call @f(%n) ... }

    becomes

        func.func @f(%n: i32) attributes {fn.signature = ...} { func.call @f_1(%n) ... }
        func.func private @f_1(%n: i32) { func.call @f_1(%n) ... }
    """

    name = "seal-entries"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        for function in map(functions.__getitem__, functions.public()):
            if (signature := entries.declared_signature(function)) is None:
                function.sym_visibility = StringAttr("private")
            else:
                function.attributes[entries.SIGNATURE] = signature
        public = set(functions.public())
        inner: dict[str, str] = {}
        for user in nested_ops(op):
            if (name := callee_of(user)) in public:
                if name not in inner:
                    inner[name] = _move_body(functions, functions[name])
                user.properties["callee"] = SymbolRefAttr(inner[name])


def _move_body(functions: Functions, entry: func.FuncOp) -> str:
    """Move the body to a new private function, which `entry` then calls."""
    name, type_ = functions.fresh_name(entry.sym_name.data), entry.function_type
    functions.add(name, take_region(entry, entry.body), type_.outputs.data, entry)
    entry.body.add_block(block := Block(arg_types=type_.inputs))
    b = Builder(InsertPoint.at_end(block), entry.location)
    b.return_(*b.call(name, b.values(block.args), type_.outputs.data))
    return name
