from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import entries, fa, rec
from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.analysis.liveness import Liveness
from gpuopt.passes.arrays.order_effects import OrderEffects
from gpuopt.passes.memory.outline_changes import MOST_COPIES
from gpuopt.passes.rewriting import enclosing, find, replace, users
from gpuopt.passes.utils.sides import wants_device
from gpuopt.passes.utils.symbols import Functions

_LOOPS = (scf.ForOp, scf.WhileOp)
_KEEPERS = (*_LOOPS, scf.YieldOp, scf.ConditionOp, func.ReturnOp, func.CallOp, rec.StoreOp)


@dataclass(frozen=True)
class ExtendInPlace(ModulePass):
    """Let a concatenation onto an accumulator cost only what it adds.

    That is one whose first array comes from an earlier iteration or call and is not needed again,
    and whose result is passed on. Others are left to fuse. If many cannot, they become extensions
    too, since `outline-changes` lets those share their code.

        scf.for ... iter_args(%s = %empty) { %t = fa.concat %s, %word  scf.yield %t }

    becomes

        scf.for ... iter_args(%s = %empty) { %t = fa.extend %s, %word  scf.yield %t }
    """

    name = "extend-in-place"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        OrderEffects(heap=True).apply(ctx, op)
        chosen, stored = [], defaultdict[Attribute, list[fa.ConcatOp]](list)
        for function in Functions(op).values():
            if concats := [c for c in find(function, fa.ConcatOp) if not wants_device(c)]:
                liveness = Liveness(function)
                for concat in concats:
                    if _accumulates(concat, liveness):
                        chosen.append(concat)
                    elif _is_stored(concat):
                        stored[concat.result.type].append(concat)
        chosen += (c for alike in stored.values() if len(alike) > MOST_COPIES for c in alike)
        for concat in chosen:
            b, (array, *others) = Builder.before(concat), concat.arrays
            for other in others:
                array = b.emit(fa.ExtendOp(array, other)).ssa
            replace(concat, [array])


def _is_stored(concat: fa.ConcatOp) -> bool:
    whole = (fa.Change, fa.LiteralOp)
    needed = any(op.dialect_name() != "fa" or isinstance(op, whole) for op in users(concat.result))
    return needed and not enclosing(concat, fa.Primitive, fa.Traversal, fa.ForAllOp)


def _accumulates(concat: fa.ConcatOp, liveness: Liveness) -> bool:
    if not liveness.may_be_last((concat, 0)):
        return False
    return _is_handed_in(concat.arrays[0]) and _is_passed_on(concat.result)


def _is_handed_in(array: SSAValue) -> bool:
    pending, seen = [array], set[SSAValue]()
    while pending:
        if (array := pending.pop()) in seen:
            continue
        seen.add(array)
        if isinstance(array, BlockArgument):
            if _is_accumulator(array):
                return True
        elif isinstance(op := array.owner, (*_LOOPS, func.CallOp, rec.LoadOp)):
            return True
        elif isinstance(op, (fa.Change, fa.ConcatOp, fa.SliceOp)):
            pending.append(op.operands[0])
        elif isinstance(op, scf.IfOp):
            pending += alternatives(array)
    return False


def _is_accumulator(argument: BlockArgument) -> bool:
    match op := argument.block.parent_op():
        case func.FuncOp():
            return entries.SIGNATURE not in op.attributes
        case fa.ReduceOp():
            return argument.index < len(op.results)
    return isinstance(op, _LOOPS)


def _is_passed_on(array: SSAValue) -> bool:
    pending, seen = [array], set[SSAValue]()
    while pending:
        if (array := pending.pop()) in seen:
            continue
        seen.add(array)
        for use in array.uses:
            op = use.operation
            if isinstance(op, fa.YieldOp) and isinstance(op.parent_op(), fa.ReduceOp):
                return True
            if isinstance(op, scf.YieldOp) and isinstance(branching := op.parent_op(), scf.IfOp):
                pending.append(branching.results[use.index])
            elif isinstance(op, (fa.Change, fa.ConcatOp, fa.SliceOp)) and use.index == 0:
                pending.append(op.results[0])
            elif isinstance(op, _KEEPERS):
                return True
    return False
