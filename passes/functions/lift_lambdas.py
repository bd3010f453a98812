from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import fn
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.regions import free_values
from gpuopt.dialects.terminators import yielded
from gpuopt.passes.rewriting import CONSTANTS, replace, substitute, take_region, terminator
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class LiftLambdas(ModulePass):
    """Turn each lambda into a function that takes what it captured as its first arguments.

    As in Johnsson's lambda lifting, a function that is known is not captured itself: its captures
    are, and it is put together again inside.

        %f = fn.lambda "add" { ^bb0(%x: i32): ... %x, %k ... }

    becomes

        %f = fn.closure @add(%k : i32)
        func.func private @add(%k: i32, %x: i32) { ... %x, %k ... }
    """

    name = "lift-lambdas"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        regions = [function.body for function in functions.values()]
        for region in regions:  # Outer lambdas come first, so inner ones find them known.
            for inner in [inner for block in region.blocks for inner in block.ops]:
                if isinstance(inner, (fn.LambdaOp, fn.LetRecOp)):
                    regions.extend(function.body for function in _lift(functions, inner))
                else:
                    regions.extend(inner.regions)


def _lift(functions: Functions, op: fn.LambdaOp | fn.LetRecOp) -> list[func.FuncOp]:
    labels = [op.label] if isinstance(op, fn.LambdaOp) else op.labels.data
    names = [functions.fresh_name(label.data) for label in labels]
    captures: dict[SSAValue, None] = {}
    copies: dict[Operation, None] = {}
    _sort_free_values(free_values(*op.regions), captures, copies)

    def closures(b: Builder, captured: Sequence[SSAValue]) -> list[SSAValue]:
        made = zip(names, op.result_types, strict=True)
        return unwrap(b.emit(fn.ClosureOp(name, captured, type_)) for name, type_ in made)

    def lift_one(name: str, body: Region) -> func.FuncOp:
        block = body.block
        group = block.args[: len(names)] if isinstance(op, fn.LetRecOp) else ()
        mapping: dict[SSAValue, SSAValue] = {}
        for position, value in enumerate(captures):
            mapping[value] = block.insert_arg(value.type, position)
            mapping[value].name_hint = value.name_hint
        b = Builder(InsertPoint.at_start(block), op.location)
        for copied in copies:
            b.copy(copied, mapping)
        if group:
            mapping.update(zip(group, closures(b, block.args[: len(captures)]), strict=True))
        substitute(body, mapping)
        for argument in group:
            block.erase_arg(argument)
        end, results = terminator(body), yielded(body)
        Builder.before(end).insert(func.ReturnOp(*results))
        replace(end, [])
        return functions.add(name, body, [result.type for result in results], op)

    lifted = [lift_one(n, take_region(op, r)) for n, r in zip(names, op.regions, strict=True)]
    replace(op, closures(Builder.before(op), list(captures)))
    return lifted


def _sort_free_values(
    values: Sequence[SSAValue], captures: dict[SSAValue, None], copies: dict[Operation, None]
) -> None:
    """Add each value to those that are captured, or its op to those that are copied."""
    for value in values:
        if not isinstance(value.owner, (fn.ClosureOp, *CONSTANTS)):
            captures[value] = None
        elif value.owner not in copies:
            _sort_free_values(value.owner.operands, captures, copies)
            copies[value.owner] = None
