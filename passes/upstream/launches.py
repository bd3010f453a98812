from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.rewriting import detach, erase, error, take_region, terminator
from gpuopt.passes.upstream.shapes import as_memref, fill, is_shared
from gpuopt.passes.upstream.stage import ImportPass, Rule, given, rewrite_by_name, segments
from gpuopt.passes.upstream.structured import move_body
from gpuopt.passes.utils.symbols import Functions

_QUERIES = 12
"""How many arguments of a launch's block are ids and sizes. Its arrays follow."""


@dataclass(frozen=True)
class ImportLaunches(ImportPass):
    """Make work-groups of each `gpu.launch` and `gpu.launch_func`, and dissolve the `gpu.module`s.

    Device memory is memory like any other, since `place` moves it. Everything runs in order, so
    tokens mean nothing.

        gpu.launch blocks(%bx, ...) in (%n, %c1, %c1) threads(%tx, ...) in (%c64, %c1, %c1) { ... }

    becomes

        par.groups(%n) of(%c64) { ^bb0(%bx, %tx): ... }
    """

    name = "import-launches"

    def convert(self, module: ModuleOp) -> None:
        functions, kernels = Functions(module), dict[tuple[str, ...], func.FuncOp]()
        for inner in [op for op in module.ops if op.name == "gpu.module"]:
            for name, kernel in _dissolve(inner, functions).items():
                kernels[_symbol(inner), name] = kernel

        def launch_function(b: Builder, op: Operation) -> list[Value]:
            path = given(op, "kernel")
            kernel = kernels.get(
                tuple(x.data for x in (path.root_reference, *path.nested_references))
            )
            if kernel is None:
                raise error(op, f"there is no kernel {path}")
            arguments = b.values(segments(op)[11])
            if [argument.type for argument in arguments] != list(kernel.function_type.inputs):
                raise error(op, f"the arguments do not have the types that {path} takes")
            name = kernel.sym_name.data
            return _launch(b, op, lambda queries: b.call(name, arguments, []), name)

        rewrite_by_name(module, {**_RULES, "gpu.launch_func": launch_function})


def _symbol(op: Operation) -> str:
    return str(given(op, "sym_name").data)


def _dissolve(inner: Operation, functions: Functions) -> dict[str, func.FuncOp]:
    """Move its symbols out, under fresh names. Gives what were `gpu.func`s, by their old ones."""
    symbols = [op for op in direct_ops(*inner.regions) if given(op, "sym_name") is not None]
    kernels, names = {}, {}
    for op in symbols:
        is_external = isinstance(op, func.FuncOp) and op.is_declaration
        names[_symbol(op)] = _symbol(op) if is_external else functions.fresh_name(_symbol(op))
    for user in nested_ops(inner):
        key = {"func.call": "callee", "memref.get_global": "name"}.get(user.name)
        if key and (name := names.get(given(user, key).root_reference.data)):
            user.properties[key] = SymbolRefAttr(name)
    for op in symbols:
        old, name = _symbol(op), names[_symbol(op)]
        if op.name == "gpu.func":
            kernels[old] = _as_function(op, name, functions)
        elif name not in functions:
            op.properties.update(sym_name=StringAttr(name), sym_visibility=StringAttr("private"))
            functions.module.body.block.add_op(detach(op))
            functions.update({name: op} if isinstance(op, func.FuncOp) else {})
    erase(inner)
    return kernels


def _as_function(op: Operation, name: str, functions: Functions) -> func.FuncOp:
    block, end = op.regions[0].block, terminator(op.regions[0])
    b = Builder(InsertPoint.at_start(block), op.location)
    attributions = block.args[len(given(op, "function_type").inputs) :]
    for old, new in zip(attributions, _arrays(b, op, attributions), strict=True):
        old.replace_all_uses_with(new.ssa)
        block.erase_arg(old)
    results = Builder.before(end).insert(func.ReturnOp(*end.operands)).operand_types
    erase(end)
    return functions.add(name, take_region(op, op.regions[0]), results, op)


def _arrays(b: Builder, op: Operation, attributions: Sequence[SSAValue]) -> list[Value]:
    """The items of a group share the first few, whatever memory space their types name."""
    count = given(op, "workgroup_attributions")
    shared = 0 if count is None else count.value.data
    return [_array(b, as_memref(x.type), shared=k < shared) for k, x in enumerate(attributions)]


def _array(b: Builder, type_: MemRefType, *, shared: bool) -> Value:
    if is_shared(type_) == shared:
        return b.emit(memref.AllocaOp.build(operands=[[], []], result_types=[type_]))
    space = place.WORKGROUP_SPACE if shared else NoneAttr()
    placed = MemRefType(type_.element_type, type_.shape, type_.layout, space)
    return b.emit(memref.MemorySpaceCastOp(_array(b, placed, shared=shared).ssa, type_))


def _launch(
    b: Builder, op: Operation, body: Callable[[Sequence[Value]], object], label: str = ""
) -> list[Value]:
    """`body` is given the ids of the group and the item, and the counts of groups and items."""
    operands = segments(op)
    if any(operands[7:10]):
        raise error(op, "clusters of work-groups are not supported")
    shape = [b.index(b.value(operand)) for (operand,) in operands[1:7]]
    counts, sizes = shape[:3], shape[3:]
    for count, size in zip(counts, sizes, strict=True):
        b.check(count >= 0, "a launch cannot have {0} blocks", count)
        b.check(b.in_range(size - 1, 2**20), "a block cannot have {0} threads", size)
    rank = 1 + max(d for d in range(3) if d == 0 or {counts[d].constant, sizes[d].constant} != {1})
    zeros = [b.index(0)] * (3 - rank)
    with b.groups(counts[:rank], sizes[:rank], label) as (groups, items):
        body([*groups, *zeros, *items, *zeros, *shape])
    return _tokens(b, op)


def _launch_region(b: Builder, op: Operation) -> list[Value]:
    block: Block = op.regions[0].block

    def body(queries: Sequence[Value]) -> None:
        move_body(b, op.regions[0], *queries, *_arrays(b, op, block.args[_QUERIES:]))

    return _launch(b, op, body)


def _tokens(b: Builder, op: Operation, first: int = 0) -> list[Value]:
    return list(map(b.undefined, op.result_types[first:]))


def _allocate(b: Builder, op: Operation) -> list[Value]:
    _, sizes, symbols = segments(op)
    return [b.emit(memref.AllocOp(sizes, symbols, op.result_types[0])), *_tokens(b, op, 1)]


def _copy(b: Builder, op: Operation) -> list[Value]:
    *_, target, source = op.operands
    b.insert(memref.CopyOp(source, target))
    return _tokens(b, op)


def _set(b: Builder, op: Operation) -> list[Value]:
    *_, target, value = op.operands
    fill(b, target, lambda point: b.value(value))
    return _tokens(b, op)


_RULES: dict[str, Rule] = {
    "gpu.launch": _launch_region,
    "gpu.alloc": _allocate,
    "gpu.memcpy": _copy,
    "gpu.memset": _set,
    **dict.fromkeys(
        ("gpu.dealloc", "gpu.wait", "gpu.host_register", "gpu.host_unregister"), _tokens
    ),
}
