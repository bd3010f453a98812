from dataclasses import dataclass
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, llvmx
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import direct_ops
from gpuopt.passes.analysis.accesses import place_of
from gpuopt.passes.analysis.effects import is_speculatable, only_reads
from gpuopt.passes.analysis.numbering import Numbering
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import defined_in, detach, erase, find, replace, terminator

_Known: TypeAlias = dict[tuple[SSAValue, ...], SSAValue]
"""What is in memory, by `memref` and position."""
_PLAIN = (scf.IfOp, scf.ForOp, scf.WhileOp, check.ThatOp, memref.AllocaOp)


@dataclass(frozen=True)
class ShareAccesses(ModulePass):
    """Spare a work-item the loads that it repeats, and store once what both branches store.

    LLVM does this for scalars, but not once the accesses have masks.

        %x = memref.load %xs[%i]
        scf.if %c { memref.store %a, %ys[%i] } else { memref.store (memref.load %xs[%i]), %ys[%i] }

    becomes

        %x = memref.load %xs[%i]
        memref.store (scf.if %c { scf.yield %a } else { scf.yield %x }), %ys[%i]
    """

    name = "share-accesses"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, scf.ForOp):
            if llvmx.ITEMS in loop.attributes:
                _forward(loop.body.block, {})
                for choice in reversed(find(loop, scf.IfOp)):
                    _sink_stores(choice)


def _forward(block: Block, known: _Known) -> None:
    for op in block.ops:
        if isinstance(op, memref.LoadOp):
            if (value := known.setdefault(tuple(op.operands), op.res)) is not op.res:
                replace(op, [value])
            continue
        before = dict(known) if isinstance(op, scf.IfOp) else known
        for inner in op.walk():
            _forget(known, inner)
        for inside in (inside for region in op.regions for inside in region.blocks):
            _forward(inside, dict(before))
        if isinstance(op, memref.StoreOp):
            known[tuple(place_of(op))] = op.value


def _forget(known: _Known, op: Operation) -> None:
    if isinstance(op, memref.StoreOp):
        for place in [place for place in known if may_overlap(place[0], op.memref, op)]:
            del known[place]
    elif not (only_reads(op) or isinstance(op, _PLAIN)):
        known.clear()


def _sink_stores(choice: scf.IfOp) -> None:
    while choice.false_region.blocks:
        one, other = (_last_effect(direct_ops(region)) for region in choice.regions)
        if not (isinstance(one, memref.StoreOp) and isinstance(other, memref.StoreOp)):
            return
        if not all(map(Numbering().are_equal, place_of(one), place_of(other))):
            return
        b = Builder.before(choice)
        for value in place_of(one):
            _hoist(b, value, choice)
        for store, region in zip((one, other), choice.regions, strict=True):
            terminator(region).operands = [*terminator(region).operands, store.value]
        then, otherwise = map(choice.detach_region, choice.regions)
        new = b.insert(
            scf.IfOp(choice.cond, [*choice.result_types, one.value.type], then, otherwise)
        )
        if one.attributes != other.attributes:
            one.attributes.clear()
        erase(other)
        b.insert(detach(one)).operands[0] = new.results[-1]
        replace(choice, new.results[:-1])
        choice = new


def _last_effect(ops: list[Operation]) -> Operation | None:
    return next((op for op in reversed(ops) if not is_speculatable(op)), None)


def _hoist(b: Builder, value: SSAValue, choice: Operation) -> None:
    if isinstance(op := value.owner, Operation) and defined_in(value, choice):
        for operand in op.operands:
            _hoist(b, operand, choice)
        b.insert(detach(op))
