"""Whether a loop gains by running its iterations in lockstep, and with how many lanes."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, llvmx, par, place
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.regions import direct_ops, free_values, nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import bit_width, byte_width, is_float
from gpuopt.passes.analysis.accesses import ACCESSES, place_of
from gpuopt.passes.analysis.arithmetic import relation_of
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import Induction, counts_by_one, trip_count
from gpuopt.passes.analysis.influence import steering
from gpuopt.passes.analysis.lanes import MOST_BITS_DIVIDED, Lanes, is_narrow
from gpuopt.passes.analysis.loops import is_long_loop
from gpuopt.passes.analysis.ranges import Ranges
from gpuopt.passes.analysis.termination import may_be_endless
from gpuopt.passes.cpu.expand_math import is_expanded, wants_lanes
from gpuopt.passes.cpu.work import calls_library, divides, is_cold, work_alone
from gpuopt.passes.rewriting import contains, users

FEWEST_LANES, MOST_LANES = 16, 64
_REGISTER_BYTES = 768
"""What the values that live through a loop may take: enough vectors to hide their latency."""
_TURNS = 256
"""Assumed of a loop whose length is not known."""
_VECTOR_GAIN = 8
_LEAST_GAIN = 1.5
_FEWEST_PACKED = 3
_MOST_OPS, _MOST_OPS_OF_ITEM = 1000, 8000


def lanes_for(loop: Operation) -> int | None:
    """For a loop whose iterations are independent, unless LLVM does as well by itself."""
    body, of_items = loop.regions[0], llvmx.ITEMS in loop.attributes
    if len(nested_ops(body)) > (_MOST_OPS_OF_ITEM if of_items else _MOST_OPS):
        return None
    lanes = Lanes(loop)
    if not (of_items or needs_lanes(list(body.ops)) or _clamps(lanes) or _strays(lanes)):
        return None
    # Work-items have no order, so none has a right to fault before another one hangs.
    if lanes.obstacle() is not None or (not of_items and _may_hide_fault(lanes.ops)):
        return None
    alone, together = _times(list(body.ops), lanes, _packing(lanes))
    if alone < _LEAST_GAIN * together:
        return None
    return min(_most_in_registers(lanes), _most_filled(loop) if of_items else MOST_LANES)


def _most_filled(loop: Operation) -> int:
    """For a row of a work-group, which is taken to be short if its length is not known."""
    length = Ranges().most(loop.operands[1])
    return 1 << max(length - 1, 1).bit_length() if length < 2**31 else FEWEST_LANES


def _most_in_registers(lanes: Lanes) -> int:
    live = [_live_bytes(op, lanes) for op in lanes.ops if is_long_loop(op)]
    if not live:
        return FEWEST_LANES
    room = _REGISTER_BYTES // max(*live, 1)
    return next((count for count in (MOST_LANES, 32) if count <= room), FEWEST_LANES)


def needs_lanes(ops: Sequence[Operation]) -> bool:
    """Whether they hold what LLVM's vectoriser gives up on: a loop, an exit or a call."""
    every = [inner for op in ops for inner in op.walk()]
    return any(is_long_loop(op) or isinstance(op, check.ThatOp) or wants_lanes(op) for op in every)


def _clamps(lanes: Lanes) -> bool:
    """Whether LLVM would gather elements that mostly lie side by side, as those of a stencil do."""
    positions = (place_of(op)[1] for op in lanes.ops if type(op) in ACCESSES)
    return any(lanes.strides.likely.get(at) == 1 and lanes.strides.is_guess(at) for at in positions)


def _strays(lanes: Lanes) -> bool:
    """Whether LLVM would leave costly maths scalar, because its operands have to be gathered."""
    accesses = (op for op in lanes.ops if type(op) in ACCESSES)
    return any(map(is_expanded, lanes.ops)) and any(map(lanes.scatters, accesses))


def _packing(lanes: Lanes) -> dict[Operation, int]:
    """How many ops LLVM will make one of: those that do the same to the fields of bundles."""
    parts: dict[SSAValue, Operation] = {}
    firsts: dict[Hashable, Operation] = {}
    packs: dict[Operation, Operation] = {}
    for op in lanes.ops:
        if (bundle := lanes.bundles.get(op)) and byte_width(place.element_of(bundle.memory)) >= 4:
            packs[op] = bundle.leader
        elif op.dialect_name() in ARITHMETIC and not parts.keys().isdisjoint(op.operands):
            packs[op] = firsts.setdefault((op.name, op.parent, *map(parts.get, op.operands)), op)
        if op in packs:
            parts.update(dict.fromkeys(op.results, packs[op]))
    sizes = Counter(packs.values())
    found = {op: sizes[pack] for op, pack in packs.items() if sizes[pack] >= _FEWEST_PACKED}
    for op in filter(found.__contains__, reversed(lanes.ops)):
        # So are the other loads and the positions that they take.
        for source in (operand.owner for operand in op.operands):
            if isinstance(source, (memref.LoadOp, arith.AddiOp)):
                found.setdefault(source, found[op])
    return found


def _may_hide_fault(ops: Sequence[Operation]) -> bool:
    """One lane's endless loop would keep an earlier lane from its fault."""
    return any(map(may_be_endless, ops)) and any(isinstance(op, check.ThatOp) for op in ops)


def _times(
    ops: Sequence[Operation], lanes: Lanes, packing: Mapping[Operation, int]
) -> tuple[float, float]:
    """What the ops take for each iteration: as they are, and in lockstep."""
    alone = together = 0.0
    for op in (op for op in ops if not is_cold(op)):
        inner = direct_ops(*op.regions)
        inner_alone, inner_together = _times(inner, lanes, packing)
        if isinstance(op, scf.IfOp):
            inner_alone /= 2
        elif inner:
            turns = (trip_count(op) if isinstance(op, scf.ForOp) else None) or _TURNS
            inner_alone *= turns / (_VECTOR_GAIN if _vectorises(op) else 1)
            inner_together *= turns * _imbalance(op, lanes)
        alone += work_alone(op) / packing.get(op, 1) + inner_alone
        together += work_alone(op) * _share(op, lanes) + inner_together
    return alone, together


def _imbalance(loop: Operation, lanes: Lanes) -> int:
    """The most turns that a lane takes, over the mean. Those of a search differ widely."""
    if not lanes.diverges(loop):
        return 1
    exits = (way.owner for way in alternatives(steering(loop)[0]))
    is_search = any(isinstance(op, arith.CmpiOp) and relation_of(op) == "ne" for op in exits)
    return 4 if lanes.of_items and is_search else 2


def _share(op: Operation, lanes: Lanes) -> float:
    """Of its scalar time, what an op takes for each lane."""
    if bundle := lanes.bundles.get(op):
        return 1 / 3 + (1 / len(bundle.offsets) if lanes.scatters(op) else 0)
    if isinstance(op, ACCESSES) and lanes.scatters(op):
        return 1.5 if lanes.of_items and is_narrow(op) else 3
    if isinstance(op, ACCESSES) and abs(lanes.strides.of(place_of(op)[1]) or 0) > 1:
        return 1 / 2
    if isinstance(op, par.UpdateOp):
        return 4
    if not lanes.varies(*op.operands) or _stays_scalar(lanes, *op.results):
        return 1 / FEWEST_LANES
    if calls_library(op) or (divides(op) and bit_width(op.results[0].type) > MOST_BITS_DIVIDED):
        return 1.25
    is_in_doubles = lanes.of_items and divides(op) and op.results[0] not in lanes.strides.likely
    return 1 / 3 if is_in_doubles else 1 / _VECTOR_GAIN


def _stays_scalar(lanes: Lanes, *values: SSAValue) -> bool:
    return any(value in lanes.strides.exact or value in lanes.strides.derived for value in values)


def _vectorises(loop: Operation) -> bool:
    """Whether LLVM is likely to make vector code of this inner loop."""
    if not (isinstance(loop, scf.ForOp) and counts_by_one(loop)):
        return False
    if needs_lanes(list(loop.body.ops)) or contains(loop, scf.ForOp):
        return False
    induction, ops = Induction(loop), nested_ops(loop)
    if any(induction.slope(place_of(op)[1]) not in (0, 1) for op in ops if type(op) in ACCESSES):
        return False
    if llvmx.INDEPENDENT in loop.attributes:
        return True
    pairs = zip(loop.body.block.args[1:], yielded(loop.body), strict=True)
    return all(isinstance(op, scf.IfOp) or only_reads(op) for op in ops) and all(
        users(old) == [new.owner] and may_regroup(new) for old, new in pairs
    )


def may_regroup(total: SSAValue) -> bool:
    flags = total.owner.properties.get("fastmath") if isinstance(total.owner, Operation) else None
    allowed = isinstance(flags, arith.FastMathFlagsAttr) and FastMathFlag.REASSOC in flags.data
    return allowed or not is_float(total.type)


def _live_bytes(loop: Operation, lanes: Lanes) -> int:
    """Of one lane. Only innermost loops count, since the others can afford to spill."""
    if any(map(is_long_loop, nested_ops(loop))):
        return 0
    if any(type(op) in ACCESSES and lanes.scatters(op) for op in nested_ops(loop)):
        return _REGISTER_BYTES  # More lanes would only crowd the cache.
    kept = [result for result in loop.results if result.uses] if lanes.diverges(loop) else []
    live = [*loop.regions[0].block.args, *free_values(*loop.regions), *kept]
    return sum(byte_width(v.type) for v in live if lanes.varies(v) and not _stays_scalar(lanes, v))
