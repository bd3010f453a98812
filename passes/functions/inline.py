from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Attribute, Operation, Region
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, llvmx, par, place
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.builder.control import NO_INLINE
from gpuopt.dialects.place import ON_DEVICE
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.rewriting import enclosing, find, replace
from gpuopt.passes.utils.symbols import Functions, callee_of, references
from gpuopt.support.graphs import depth_first, is_cycle, strong_components

_SMALL = 60
_SMALL_WITH_RECORDS = 150
_SMALL_WITH_ARRAYS = 500
"""Inlining array code or a launch lets it fuse with its neighbours, which is worth more room."""
_SMALL_FOR_KERNELS = 20_000
"""A kernel cannot pass arrays or variables to a function at all."""
_DEEPEST = 64
_LARGEST = 3000
"""A function this large takes in no more than it must: LLVM's time grows faster than its size."""
_PARALLEL = (fa.Primitive, fa.Traversal, fa.ForAllOp, par.Placed, par.SpawnOp, par.TaskOp)


@dataclass(frozen=True)
class Inline(ModulePass):
    """Inline the functions that are small or called once, except for one in each cycle.

    Sizes count what will have been inlined, so the module grows at most linearly. Once a caller
    is very large, calls of more than a few ops stay, unless they are in parallel code.

        %y = func.call @double(%x)

    becomes

        %y = arith.addi %x, %x
    """

    name = "inline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        graph = functions.call_graph()
        reached, recursive = depth_first(graph, functions.public())
        mentions = Counter(callee for name in reached for callee in graph[name])
        kernels = filter(_may_be_kernel, nested_ops(op))
        in_kernels = set(depth_first(graph, [n for k in kernels for n in references(k)])[0])
        chosen: dict[str, _Extent] = {}
        for name in reached:
            function = functions[name]
            if (
                name in recursive
                or len(function.body.blocks) != 1
                or function.attributes.keys() & {NO_INLINE, llvmx.OUT_OF_LINE}
            ):
                continue
            extent = _measure(function.body, chosen)
            small = extent.size <= extent.small
            if name in in_kernels and (extent.small > _SMALL or not _takes_scalars(function)):
                small = extent.size <= _SMALL_FOR_KERNELS
            if (small or mentions[name] == 1) and extent.depth <= _DEEPEST:
                chosen[name] = extent
        cycles = (names for names in strong_components(graph) if is_cycle(names, graph))
        needed = in_kernels.union(*cycles)
        optional = {name for name, e in chosen.items() if e.size > _SMALL and name not in needed}
        public = set(functions.public())
        pending = [name for name in reached if name in public or name not in chosen]
        for name in pending:
            for callee in _inline_calls(functions[name], functions, chosen, optional):
                functions[callee].attributes[llvmx.OUT_OF_LINE] = UnitAttr()
                if callee not in pending:
                    pending.append(callee)
        functions.remove_unused()


def _may_be_kernel(op: Operation) -> bool:
    if isinstance(op, par.SpawnOp):
        return enclosing(op, scf.ForOp, scf.WhileOp) is not None
    return ON_DEVICE in op.attributes


def _takes_scalars(function: func.FuncOp) -> bool:
    return all(map(is_scalar, function.function_type.inputs))


class _Extent(NamedTuple):
    size: int
    depth: int
    small: int
    """Up to which size such code counts as small."""


def _measure(region: Region, inlined: dict[str, _Extent]) -> _Extent:
    parts = [_Extent(0, 0, _SMALL)]
    for op in (op for block in region.blocks for op in block.ops):
        if isinstance(op, func.CallOp) and (extent := inlined.get(callee_of(op) or "")):
            parts.append(extent)
            continue
        small = max(map(_small_with, (*op.operand_types, *op.result_types)), default=_SMALL)
        small = _SMALL_WITH_ARRAYS if isinstance(op, par.GroupsOp) else small
        parts.append(_Extent(not isinstance(op, func.ReturnOp), 0, small))
        for inner in (_measure(inner, inlined) for inner in op.regions):
            parts.append(inner._replace(depth=inner.depth + 1))
    sizes, depths, smalls = zip(*parts, strict=True)
    return _Extent(sum(sizes), max(depths), max(smalls))


def _small_with(type_: Attribute) -> int:
    if isinstance(type_, fa.ArrayType):
        return _SMALL_WITH_ARRAYS
    return _SMALL_WITH_RECORDS if type_ == place.records else _SMALL


def _inline_calls(
    function: func.FuncOp, functions: Functions, chosen: dict[str, _Extent], optional: set[str]
) -> list[str]:
    """Work from the outside in, so that each op is copied once, straight to where it ends up.

    Gives the `optional` callees for which there was no room.
    """
    calls, size, left = find(function, func.CallOp), len(nested_ops(function)), []
    while calls:
        call = calls.pop()
        if (name := callee_of(call)) is None or name not in chosen:
            continue
        if size > _LARGEST and name in optional and not enclosing(call, *_PARALLEL):
            left.append(name)
            continue
        size += len(nested_ops(functions[name]))
        b, before = Builder.before(call), call.prev_op
        results = b.inline(functions[name].body, *b.values(call.arguments))
        copied = call.prev_op
        while copied is not None and copied is not before:
            calls += [copied] if isinstance(copied, func.CallOp) else find(copied, func.CallOp)
            copied = copied.prev_op
        replace(call, unwrap(results))
    return left
