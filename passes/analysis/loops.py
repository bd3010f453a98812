"""How long a loop is, and how much its body costs."""

from xdsl.dialects import func, scf
from xdsl.ir import Operation, Region

from gpuopt.dialects import check, ffi, par
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.induction import trip_count
from gpuopt.passes.rewriting import contains

_LONGEST_LIGHT_BODY = 250
_LONGEST_SHORT_LOOP = 256
LONGEST_NARROW = 16
"""One thread runs a loop this short as well as several would."""

LOOPS = (scf.ForOp, scf.WhileOp, par.Placed)
OPEN_ENDED = (func.CallOp, ffi.CallOp, par.SpawnOp, par.TaskOp, par.Scope, par.ChunksOp)
_MOST_UNROLLED = 16


def is_heavy(*regions: Region) -> bool:
    """Whether one run costs so much that it is worth a thread, and too much to unroll."""
    return any(
        len(nested_ops(region)) > _LONGEST_LIGHT_BODY or contains(region, *OPEN_ENDED, *LOOPS)
        for region in regions
    )


def is_short(loop: par.Loop) -> bool:
    """Whether the loop is over before a thread or a kernel could start."""
    length = constant_of(loop.length)
    return length is not None and length <= _LONGEST_SHORT_LOOP and not is_heavy(loop.body)


def is_wide(loop: par.Loop) -> bool:
    length = constant_of(loop.length)
    return length is None or length > LONGEST_NARROW


def can_fault(region: Region) -> bool:
    return contains(region, check.ThatOp, check.PollOp, func.CallOp)


def is_long_loop(op: Operation) -> bool:
    if isinstance(op, scf.ForOp):
        return (turns := trip_count(op)) is None or turns > _MOST_UNROLLED
    return isinstance(op, scf.WhileOp)
