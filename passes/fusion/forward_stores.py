from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias, TypeVar

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.passes import ModulePass

from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.places import Place, Places
from gpuopt.passes.fusion.launches import ACCESSES, fused_kernels, writes
from gpuopt.passes.rewriting import erase, replace, terminator
from gpuopt.passes.scalar.simplify import simplify

T = TypeVar("T")

_MOST_PLACES = 128


class _Content(NamedTuple):
    """What an element holds, if the condition is true or missing. It is fetched on demand."""

    fetch: Callable[[], SSAValue]
    condition: SSAValue | None = None


_Known: TypeAlias = dict[Place, _Content]


@dataclass(frozen=True)
class ForwardStores(ModulePass):
    """Spare an item of a fused kernel the loads of what it has, and the stores that it repeats.

        memref.store %x, %t[%i]
        scf.if %c { memref.store (arith.addf (memref.load %t[%i]), %one), %u[%i] }
        memref.store (memref.load %u[%i]), %t[%i]

    becomes

        %y = scf.if %c { %z = arith.addf %x, %one  memref.store %z, %u[%i]  scf.yield %z } ...
        memref.store (scf.if %c { scf.yield %y } else { scf.yield (memref.load %u[%i]) }), %t[%i]
    """

    name = "forward-stores"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function, kernels in fused_kernels(op).items():
            for kernel in kernels:
                item = _Item(kernel)
                item.forward(kernel.body.block, {})
                item.drop_overwritten(kernel.body.block, {})
            simplify(function)


class _Item:
    def __init__(self, kernel: Operation):
        self.places = Places(kernel)

    def forward(self, block: Block, known: _Known) -> _Known:
        """Returns what is known at the end of the block."""
        for op in list(block.ops):
            if isinstance(op, memref.LoadOp):
                place = self.places.of(op)
                known[place] = _holding(self._load(op, known.get(place)))
            elif isinstance(op, scf.IfOp):
                ends = [self.forward(b, dict(known)) for r in op.regions for b in r.blocks]
                known = _join(op, known, ends[0], ends[1] if ends[1:] else known)
            else:
                known = self._apart(known, (each for each in _accesses(op) if writes(each)))
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self.forward(inner, dict(known))
                if isinstance(op, memref.StoreOp):
                    known[self.places.of(op)] = _holding(op.value)
        return known

    def _load(self, load: memref.LoadOp, content: _Content | None) -> SSAValue:
        if content is None:
            return load.res
        b = Builder.before(load)
        value = b.value(content.fetch())
        if content.condition is not None:
            held = value
            (value,) = b.if_else(
                b.value(content.condition), lambda: [held], lambda: b.emit_all(load.clone())
            )
        replace(load, [value.ssa])
        return value.ssa

    def drop_overwritten(self, block: Block, later: dict[Place, None]) -> dict[Place, None]:
        """Given what is stored after the block before anything reads it, returns that before it."""
        for op in reversed(list(block.ops)):
            if isinstance(op, memref.StoreOp):
                if (place := self.places.of(op)) in later:
                    erase(op)
                later = self._apart(later, ()) | {place: None}
            elif isinstance(op, scf.IfOp):
                starts = [self.drop_overwritten(b, later) for r in op.regions for b in r.blocks]
                otherwise = starts[1] if starts[1:] else later
                later = {place: None for place in starts[0] if place in otherwise}
            else:
                reads = (each for each in _accesses(op) if not isinstance(each, memref.StoreOp))
                later = self._apart(later, reads)
                for inner in (inner for region in op.regions for inner in region.blocks):
                    self.drop_overwritten(inner, {})
        return later

    def _apart(self, table: dict[Place, T], accesses: Iterable[Operation]) -> dict[Place, T]:
        """Without the places that the accesses may reach."""
        for reached in map(self.places.of, accesses):
            table = {p: v for p, v in table.items() if not self.places.may_meet(p, reached)}
        return dict(list(table.items())[-_MOST_PLACES:]) if len(table) > _MOST_PLACES else table


def _accesses(op: Operation) -> list[Operation]:
    return [inner for inner in op.walk() if isinstance(inner, ACCESSES)]


def _holding(value: SSAValue) -> _Content:
    return _Content(lambda: value)


def _join(choice: scf.IfOp, before: _Known, then: _Known, otherwise: _Known) -> _Known:
    after: _Known = {}
    for place, first in then.items():
        second = otherwise.get(place)
        if first is before.get(place) and first is second:
            after[place] = first
        elif first.condition is None and second is not None and second.condition is None:
            after[place] = _Content(_result(choice, first, second))
        elif first.condition is None:
            after[place] = _Content(_result(choice, first, None), choice.cond)
    return after


def _result(choice: scf.IfOp, first: _Content, second: _Content | None) -> Callable[[], SSAValue]:
    @cache
    def add() -> SSAValue:
        if not choice.false_region.blocks:
            choice.false_region.add_block(Block([scf.YieldOp()]))
            terminator(choice.false_region).location = choice.location
        value, (then, otherwise) = first.fetch(), map(terminator, choice.regions)
        other = second.fetch() if second else Builder.before(choice).constant(0, value.type).ssa
        then.operands, otherwise.operands = [*then.operands, value], [*otherwise.operands, other]
        result = OpResult(value.type, choice, len(choice.results))
        choice.results = SSAValues([*choice.results, result])
        return result

    return add
