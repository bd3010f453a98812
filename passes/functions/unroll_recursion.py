from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu, memref
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.builder.control import NO_INLINE
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import contains, find, replace
from gpuopt.passes.symbols import Functions, callee_of

_MOST_OPS = 256
_MOST_LEVELS = 3


@dataclass(frozen=True)
class UnrollRecursion(ModulePass):
    """Inline a small function into itself, so that one call does the work of several levels.

        func.func @f(%n) { ... func.call @f(%m) ... }

    becomes

        func.func @f(%n) attributes {no_inline} { ... ... func.call @f(%k) ... ... }
    """

    name = "unroll-recursion"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            if _own_calls(function) and _is_light(function):
                _unroll(function)


def _own_calls(function: func.FuncOp) -> list[func.CallOp]:
    return [c for c in find(function, func.CallOp) if callee_of(c) == function.sym_name.data]


def _is_light(function: func.FuncOp) -> bool:
    """Whether the cost of calling it matters, and copies of it would leave its frame small."""
    plain = len(function.body.blocks) == 1 and NO_INLINE not in function.attributes
    return plain and not contains(function, memref.AllocaOp, par.Loop, gpu.LaunchFuncOp)


def _unroll(function: func.FuncOp) -> None:
    original, size = function.body.clone(), len(nested_ops(function))
    for _ in range(_MOST_LEVELS):
        calls = _own_calls(function)
        if len(nested_ops(function)) + len(calls) * size > _MOST_OPS:
            break
        for call in calls:
            b = Builder.before(call)
            replace(call, unwrap(b.inline(original, *b.values(call.arguments))))
        function.attributes[NO_INLINE] = UnitAttr()
