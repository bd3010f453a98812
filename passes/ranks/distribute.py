from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, TupleType, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from gpuopt.dialects import fa, ffi, place, text
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.channels import value_in
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.arrays.fuse_producers import loops_between
from gpuopt.passes.arrays.traversals import ToTraversals
from gpuopt.passes.functions.seal_entries import SealEntries
from gpuopt.passes.pipelines import Optimize
from gpuopt.passes.ranks.blocks import SplitArrays, exchange
from gpuopt.passes.ranks.boundary import Boundary
from gpuopt.passes.ranks.plan import Plan
from gpuopt.passes.ranks.steps import Steps
from gpuopt.passes.ranks.tidying import merge_exchanges, settle_gathers
from gpuopt.passes.ranks.traversals import share_out
from gpuopt.passes.rewriting import contains, erase, error, find, remark, replace, terminator
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class Distribute(ModulePass):
    """Make the program that each of several ranks runs: its share of the work, and collectives.

    Entry points then take and return this rank's block of each array but text. A traversal is cut
    where its input is, and fetches what it reads of other blocks. An array that is needed whole is
    gathered, with a remark. Everything else runs on every rank. It follows `optimize`, which it
    runs if that has not been done, so a fused traversal stays one loop.

        %n = fa.length %xs
        %sum = fa.generate_reduce associative %n init(%zero) { ... } combine { add }

    becomes

        %count = fa.length %xs
        %mine = fa.generate_reduce associative %count init(%zero) { ... } combine { add }
        %all = place.exchange(%mine)
        %sum = scf.for %r = %c0 to %ranks iter_args(%a = %zero) { %x = place.peek %all[%r]  add }
    """

    name = "distribute"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.DISTRIBUTED in op.attributes:
            return
        for prerequisite in [Optimize()] if _is_raw(op) else [SealEntries(), ToTraversals()]:
            prerequisite.apply(ctx, op)
        functions = Functions(op)
        boundaries = [Boundary(functions[name]) for name in functions.public()]
        _refuse_outside_effects(op)
        op.attributes[place.DISTRIBUTED] = UnitAttr()
        steps = Steps(functions)
        plan = Plan(steps, [array for boundary in boundaries for array in boundary.arguments])
        if not plan.shared and steps.entries:
            remark(steps.entries[0], "no work is split: every rank runs the whole program")
        _split(steps, plan, boundaries, prints=contains(op, text.PrintOp, text.ShowOp))
        for function in (*steps.entries, *steps.calls):
            settle_gathers(function, steps)
            simplify(function)
            merge_exchanges(function)
        functions.remove_unused()


def _is_raw(module: ModuleOp) -> bool:
    """Whether it still has what only a front end writes."""
    ops = nested_ops(module)
    types = {type_ for f in find(module, func.FuncOp) for type_ in f.function_type.inputs}
    types.update(type_ for op in ops for type_ in op.result_types)
    return any(isinstance(fa.rank_and_leaf(type_)[1], TupleType) for type_ in types) or any(
        op.dialect_name() == "fn" or isinstance(op, fa.Primitive) for op in ops
    )


def _refuse_outside_effects(module: ModuleOp) -> None:
    for op in nested_ops(module):
        if isinstance(op, (ffi.CallOp, text.OpenOp)):
            what = "calls C" if isinstance(op, ffi.CallOp) else "reads a file"
            raise error(op, f"a program that {what} cannot be distributed: every rank would do so")


def _split(steps: Steps, plan: Plan, boundaries: list[Boundary], *, prints: bool) -> None:
    arrays = SplitArrays()
    for boundary in boundaries:
        boundary.join_arguments(arrays)
    for target in (target for channel in plan.channels for target in channel.targets):
        split = Rewriter.replace_value_with_new_type(target, place.split_of(target.type))
        arrays.receive(_after(split), split)
    for op in steps.ops:
        if op not in plan.shared:
            _read_blocks(op, arrays)
            continue
        afterwards = Builder.after(op)
        share_out(plan.shared[op], arrays)
        if prints and any(map(can_fault, op.regions)):
            exchange(afterwards, [])  # Else a rank might print past another's fault.
    for slot in (slot for channel in plan.channels for slot in channel.sources):
        op, position = slot
        op.operands[position] = arrays.blocks(Builder.before(op), value_in(slot)).split
    for boundary in boundaries:
        boundary.return_blocks(arrays)
    for callee in steps.calls:
        results = terminator(callee.body).operand_types
        callee.function_type = FunctionType.from_lists(callee.body.block.arg_types, results)


def _after(value: SSAValue) -> Builder:
    if not isinstance(block := value.owner, Block):
        return Builder.after(block)
    parent = block.parent_op()
    return Builder(InsertPoint.at_start(block), parent.location if parent else None)


def _read_blocks(op: Operation, arrays: SplitArrays) -> None:
    """A slice stays split. One element is fetched, unless a loop would come back for more."""
    if not isinstance(op, (fa.SliceOp, fa.ExtractOp)) or op.array not in arrays:
        return
    b, gather = Builder.before(op), op.array.owner
    assert isinstance(gather, Operation)
    if isinstance(op, fa.SliceOp):
        arrays.add(b, arrays.slice(b, op), list(op.result.uses), op.result.name_hint)
        erase(op)
    elif not loops_between(op, gather.parent):
        one = arrays.part(b, op.array, op.index, b.index(1).ssa)
        replace(op, [b.element(one, 0, checked=False).ssa])
