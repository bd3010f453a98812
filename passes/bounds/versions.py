"""Giving a parallel op a second version, for when the host finds that the first cannot run."""

from collections.abc import Callable

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.rewriting import detach, outermost


def awaiting_proof(root: Operation) -> list[par.Placed]:
    """The ops that are worth two versions, and have not been looked at yet."""

    def is_wanted(loop: par.Placed) -> bool:
        asks = isinstance(loop, par.ForOp) and check.FORESEE in loop.attributes
        is_kernel = isinstance(loop, (par.GroupsOp, par.WavefrontOp))
        return (asks or is_kernel) and check.FORESEEN not in loop.attributes

    return list(filter(is_wanted, outermost(root, par.Placed)))


def is_hot(op: Operation) -> bool:
    """Whether it is the version that `prove-ranges` expects to run."""
    return check.FORESEEN in op.attributes and check.COLD not in op.attributes


def only_if(op: Operation, test: Callable[[Builder], Value], original: Operation) -> None:
    """Run the op only where a test holds. Elsewhere its cold version runs, or else `original`."""
    if choice := choice_of(op):
        b = Builder.before(choice)
        choice.operands = [(b.value(choice.cond) & test(b)).ssa]
    elif (holds := test(Builder.before(op))).constant != 1:
        original.attributes[check.COLD] = UnitAttr()
        b = Builder.after(op)
        with b.if_(holds):
            b.insert(detach(op))
        with b.else_():
            b.insert(original)
        return
    original.drop_all_references()


def choice_of(op: Operation) -> scf.IfOp | None:
    """The conditional that does nothing but run either this op or its other version."""
    choice = op.parent_op()
    if not isinstance(choice, scf.IfOp) or not choice.false_region.blocks:
        return None
    (_, *ends), (other, *more) = (region.ops for region in choice.regions)
    return choice if check.COLD in other.attributes and len(ends) == len(more) == 1 else None
