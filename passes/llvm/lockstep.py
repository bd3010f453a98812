"""A loop whose iterations run in lockstep, a batch at a time."""

from collections.abc import Sequence

from xdsl.dialects import llvm, scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, SSAValue

from gpuopt.dialects import check, llvmx
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import f64, i32, i64
from gpuopt.passes.analysis.accesses import ACCESSES
from gpuopt.passes.analysis.induction import counts_by_one, trip_count
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.llvm.lowering import Function
from gpuopt.passes.llvm.masked_code import MaskedCode
from gpuopt.passes.llvm.vectors import Vectors
from gpuopt.passes.rewriting import error

_WIDTHS = (2, 4, 8, 16, 32, 64)
_MOST_OPS_COPIED, _MOST_OPS_IF_MASKS_COST = 40, 250
"""A small body is mostly loads and stores, which are faster with no mask."""
_MOST_ACCESSES_ANALYSED = 64
"""LLVM takes cubic time over the addresses that it can derive from a counter."""


def counter_of(f: Function, loop: scf.ForOp, counter: SSAValue) -> SSAValue:
    """The body of a huge work-item gets one that LLVM cannot follow."""
    ops = nested_ops(loop) if llvmx.ITEMS in loop.attributes else ()
    is_huge = sum(type(op) in ACCESSES for op in ops) > _MOST_ACCESSES_ANALYSED
    return f.opaque(counter, f64) if is_huge and counter.type == i64 else counter


def in_lockstep(f: Function, loop: scf.ForOp) -> Sequence[SSAValue]:
    given, lanes = loop.attributes[llvmx.LANES], Lanes(loop)
    width = given.value.data if isinstance(given, IntegerAttr) else 0
    if width not in _WIDTHS or loop.results or not counts_by_one(loop):
        raise error(loop, "a loop in lockstep counts by one, carries nothing and has 2 to 64 lanes")
    if (obstacle := lanes.obstacle()) is not None:
        raise error(obstacle, f"'{obstacle.name}' cannot run in lockstep")
    v, (start, stop, _) = Vectors(f, width), f.operands(loop)
    test, batch, after = Block(arg_types=[i64]), Block(), Block()
    f.jump(test, start)
    f.start(test)
    (first,) = test.args
    f.known[loop.body.block.args[0]] = counter_of(f, loop, first)
    f.branch(f.compare("slt", first, stop), batch, after)
    f.start(batch)
    if (turns := trip_count(loop)) is not None and turns % width == 0:
        MaskedCode(v, lanes).run(v.all_lanes(), loop.body)
        f.jump(test, f.binary(llvm.AddOp, first, width))
        f.start(after)
        return []
    count = f.intrinsic("umin", i64, f.binary(llvm.SubOp, stop, first), f.constant(width))
    masks_cost = (lanes.bundles or not f.lowering.has_masks) and check.COLD not in loop.attributes
    if len(lanes.ops) <= (_MOST_OPS_IF_MASKS_COST if masks_cost else _MOST_OPS_COPIED):
        with f.unless(f.compare("ult", count, width)):
            MaskedCode(v, lanes).run(v.all_lanes(), loop.body)
            f.jump(test, f.binary(llvm.AddOp, first, width))
    mask = f.compare("ult", v.numbers(i32), v.splat(f.resize(count, i32)))
    MaskedCode(v, lanes).run(mask, loop.body)
    f.jump(test, f.binary(llvm.AddOp, first, count))
    f.start(after)
    return []
