"""xDSL's verifier, with located errors."""

from traceback import walk_tb

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import CompileError


def verify(module: ModuleOp) -> None:
    """Raise a `CompileError` at the first op that is not valid."""
    _verify_symbols(module)
    try:
        module.verify()
    except Exception as error:
        # xDSL's exceptions do not hold the op, but it is the innermost one being verified.
        frames = (frame for frame, _ in walk_tb(error.__traceback__))
        ops = [f.f_locals["self"] for f in frames if f.f_code is Operation.verify.__code__]
        # What a custom form leaves unsaid has no place of its own.
        position = next(filter(None, map(position_of, reversed(ops))), None)
        raise CompileError(f"'{ops[-1].name}' op {describe(error)}", position) from error
    _verify_order(module, set())


def _verify_symbols(module: ModuleOp) -> None:
    """xDSL would blame the module."""
    seen = set[str]()
    for op in (op for block in module.body.blocks for op in block.ops):
        if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr):
            if name.data in seen:
                raise CompileError(f"the symbol '{name.data}' is defined twice", position_of(op))
            seen.add(name.data)


def _verify_order(parent: Operation, visible: set[SSAValue]) -> None:
    """xDSL lets an op use a value that is defined later, which no pass could make sense of."""
    for region in parent.regions:
        defined: list[SSAValue] = [arg for block in region.blocks for arg in block.args]
        if len(region.blocks) > 1:  # Only the branches between the blocks give their order.
            defined += (
                value for block in region.blocks for op in block.ops for value in op.results
            )
        visible.update(defined)
        for op in (op for block in region.blocks for op in block.ops):
            if not visible.issuperset(op.operands):
                raise CompileError(
                    f"'{op.name}' op uses a value before its definition", position_of(op)
                )
            if isinstance(op, FuncOp) and not parent.has_trait(SymbolTable):
                raise CompileError(f"a function cannot lie in a '{parent.name}'", position_of(op))
            _verify_order(op, visible)
            visible.update(op.results)
            defined += op.results
        visible.difference_update(defined)


def describe(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the IR is nested too deeply"
    return str(error).strip() or f"malformed IR ({type(error).__name__})"
