from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnrankedMemRefType

from gpuopt.dialects import ffi, par, text
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import bit_width, f32, f64, i32, i64, index, is_scalar
from gpuopt.passes.rewriting import contains, erase, error, find, remark, replace, rewrite
from gpuopt.passes.upstream import printing
from gpuopt.passes.upstream.nests import run_in_order
from gpuopt.passes.upstream.stage import ImportPass, rewrite_by_name
from gpuopt.passes.utils.symbols import Functions, callee_of, references
from gpuopt.support.graphs import strong_components

_NUMBERS = {"printI64": i64, "printU64": index, "printF32": f32, "printF64": f64}
_MARKS = {f"print{name.title()}": mark for name, mark in printing.PUNCTUATION.items() if mark}
_ARRAYS = {f"printMemref{name}" for name in ("I16", "I32", "I64", "Ind", "F32", "F64")}
_MATHS = {
    **{
        name: (name, 1)
        for names in (
            "sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf erfc floor ceil trunc round",
            "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh tgamma roundeven",
        )
        for name in names.split()
    },
    **{name: (name, 2) for name in ("atan2", "hypot", "fmod", "copysign")},
    "fabs": ("absf", 1),
    "pow": ("powf", 2),
    "fma": ("fma", 3),
}
"""C's functions that kernels have too: the op of each, and how many operands it takes."""


@dataclass(frozen=True)
class ImportCalls(ImportPass):
    """Make output of MLIR's ways to print, and calls of C of the other external functions.

    The functions of C's `math.h` become ops. A parallel loop that prints runs in order.

        func.call @printF32(%x)  %y = func.call @sinf(%x)  %r = func.call @rand()

    becomes

        text.show "{:g}"(%x)  %y = math.sin %x  %r = ffi.call "rand"()
    """

    name = "import-calls"

    def convert(self, module: ModuleOp) -> None:
        rewrite_by_name(
            module, {"vector.print": printing.vector_print, "gpu.printf": printing.printf}
        )
        functions = Functions(module)
        external = {name for name, function in functions.items() if function.is_declaration}
        rewrite(
            module, func.CallOp, lambda b, op: _call(b, op) if callee_of(op) in external else None
        )
        for name in external:
            erase(functions.pop(name))
        _print_in_order(functions)


def _call(b: Builder, op: func.CallOp) -> Sequence[Value]:
    name, arguments = callee_of(op) or "", b.values(op.arguments)
    types, results = list(op.operand_types), list(op.result_types)
    if name in _MARKS and not (types or results):
        return printing.show(b, _MARKS[name])
    if name in _NUMBERS and len(types) == 1 and not results:
        wanted = _NUMBERS[name]
        if types[0] == wanted or {types[0], wanted} == {i64, index}:
            return printing.show_number(b, arguments[0].to(wanted))
    if name in _ARRAYS and not results and [type(t) for t in types] == [UnrankedMemRefType]:
        return printing.show_memref(b, op.arguments[0])
    for stem, type_ in ((name, f64), (name.removesuffix("f"), f32)):
        function, count = _MATHS.get(stem, ("", 0))
        if function and types == [type_] * count and results == [type_]:
            return [b.math(function, *arguments)]
    if len(results) > 1 or not all(map(is_scalar, (*types, *results))):
        why = "a C function can only take numbers and return one"
        raise error(op, f"the call of the external function '{name}' is not supported: {why}")
    widened = (x.to(i32) if bit_width(x.type) < 32 else x for x in arguments)
    return b.emit_all(ffi.CallOp(name, unwrap(widened), results[0] if results else None))


def _print_in_order(functions: Functions) -> None:
    graph, printers = functions.call_graph(), set[str]()
    for cycle in strong_components(graph):
        if any(contains(functions[n], text.ShowOp) or printers & {*graph[n]} for n in cycle):
            printers.update(cycle)
    for loop in (loop for name in graph if name in printers for loop in _loops(functions[name])):
        if contains(loop, text.ShowOp) or printers.intersection(references(loop)):
            remark(loop, "runs in sequence: it prints")
            replace(loop, unwrap(run_in_order(Builder.before(loop), loop)))


def _loops(function: func.FuncOp) -> list[par.Loop]:
    """Inner ones first."""
    return find(function, par.Loop)[::-1]
