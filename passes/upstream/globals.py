from dataclasses import dataclass
from typing import Any

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FunctionType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.rewriting import erase, error, find, replace
from gpuopt.passes.upstream.entries import separate_entries
from gpuopt.passes.upstream.shapes import allocate, as_memref, constant_array, is_shared
from gpuopt.passes.upstream.stage import ImportPass, given
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import strong_components


@dataclass(frozen=True)
class ImportGlobals(ImportPass):
    """Let each call of an entry point make the globals that it needs, and pass them down.

    So each call is a run of the program, and calls from several threads do not meet. A global in
    work-group memory is made by each group.

        memref.global @g : memref<2xi32> = dense<[1, 2]>
        func.func @f() { %g = memref.get_global @g ... }

    becomes

        func.func @f() { %g = memref.alloc()  ...  func.call @f_1(%g) }
        func.func private @f_1(%g: memref<2xi32>) { ... }
    """

    name = "import-globals"

    def convert(self, module: ModuleOp) -> None:
        defined = {given(op, "sym_name").data: op for op in find(module, memref.GlobalOp)}
        for user in find(module, memref.GetGlobalOp):
            if (name := _name(user)) not in defined:
                raise error(user, f"there is no global '{name}'")
            if given(defined[name], "type") != user.memref.type:
                raise error(user, f"the global '{name}' has another type")
        for groups in find(module, par.GroupsOp):
            _share(groups, defined)
        if defined:
            _pass_down(Functions(module), defined)
        for op in defined.values():
            erase(op)


def _name(user: Operation) -> str:
    return str(given(user, "name").root_reference.data)


def _share(groups: par.GroupsOp, defined: dict[str, Any]) -> None:
    b, arrays = Builder(InsertPoint.at_start(groups.body.block)), dict[str, SSAValue]()
    for user in find(groups, memref.GetGlobalOp):
        if is_shared(user.memref.type):
            if isinstance(given(defined[_name(user)], "initial_value"), DenseIntOrFPElementsAttr):
                raise error(user, "a global in work-group memory cannot have an initial value")
            if _name(user) not in arrays:
                with b.located(user):
                    arrays[_name(user)] = _uninitialized(b, user.memref.type).ssa
            replace(user, [arrays[_name(user)]])


def _needs(functions: Functions) -> dict[str, list[str]]:
    """For each function, the globals that it or its callees use."""
    graph, needs = functions.call_graph(), dict[str, list[str]]()
    for cycle in strong_components(graph):
        own = (_name(op) for name in cycle for op in find(functions[name], memref.GetGlobalOp))
        called = (x for name in cycle for callee in graph[name] for x in needs.get(callee, ()))
        needs.update(dict.fromkeys(cycle, sorted({*own, *called})))
    return needs


def _pass_down(functions: Functions, defined: dict[str, Any]) -> None:
    needs = _needs(functions)
    entries = [name for name in functions.public() if needs[name]]
    needs.update(
        {inner: needs[name] for name, inner in separate_entries(functions, entries).items()}
    )
    for name in filter(needs.__getitem__, functions):
        function, arrays = functions[name], dict[str, SSAValue]()
        block: Block = function.body.block
        b = Builder(InsertPoint.at_start(block))
        for symbol in needs[name]:
            op = defined[symbol]
            if name in entries:
                with b.located(op):
                    arrays[symbol] = _initial(b, op).named(symbol).ssa
            else:
                arrays[symbol] = block.insert_arg(given(op, "type"), len(block.args))
                b.value(arrays[symbol]).named(symbol)
        outputs = function.function_type.outputs.data
        function.function_type = FunctionType.from_lists(block.arg_types, outputs)
        function.properties.pop("arg_attrs", None)
        for user in find(function, memref.GetGlobalOp):
            replace(user, [arrays[_name(user)]])
        for call in find(function, func.CallOp):
            call.operands = [*call.operands, *map(arrays.__getitem__, needs[callee_of(call) or ""])]


def _initial(b: Builder, op: Operation) -> Value:
    content, type_ = given(op, "initial_value"), as_memref(given(op, "type"))
    if isinstance(content, DenseIntOrFPElementsAttr):
        return constant_array(b, type_, content)
    if content is None:
        raise error(op, f"the global '{given(op, 'sym_name').data}' is external, and has no value")
    if content.name != "unit":
        raise error(op, f"an initial value of the kind '{content.name}' is not supported")
    return _uninitialized(b, type_)


def _uninitialized(b: Builder, type_: Any) -> Value:
    return allocate(b, type_, list(map(b.index, type_.get_shape())))
